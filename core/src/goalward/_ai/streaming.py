"""A conversation whose replies are passed on as they arrive."""

import asyncio
import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.messages.tool import invalid_tool_call, tool_call
from langchain_core.messages.utils import count_tokens_approximately, message_chunk_to_message

from goalward._ai.conversation import Conversation
from goalward._ai.failures import ModelFailed
from goalward._ai.replies import ThoughtFilter, without_thoughts
from goalward._declarations.errors import GoalwardError
from goalward._journal.events import Data
from goalward._journal.payloads import ModelCalled, ModelOutcome
from goalward._tools.recorder import Transcript
from goalward._tools.tool import Tool


class StreamedConversation(Conversation):
    """A task of its own reads each reply, so the caller may wait for a person between pieces.

    The reply is then recorded before the action is suspended, and is the same when it restarts.
    """

    reply: AIMessage
    """The whole of the message that was streamed last."""

    _reading: "_Reading | None" = None

    async def stream(self, tools: Mapping[str, Tool]) -> AsyncGenerator[str]:
        """The text of the model's next message, in pieces."""
        self._pieces: asyncio.Queue[str | None] = asyncio.Queue()
        self._reading = None
        asking = asyncio.create_task(self.ask(tools=tools))
        leave = partial(self._leave, asking)
        self._recorder.open_streams |= {leave}

        def on_end(_: object) -> None:
            self._recorder.open_streams -= {leave}
            self._pieces.put_nowait(None)

        asking.add_done_callback(on_end)
        try:
            while (piece := await self._pieces.get()) is not None:
                yield piece
        except asyncio.CancelledError:
            await leave(is_cancelled=True)
            raise
        except GeneratorExit:
            await leave()
            raise
        self.reply = asking.result()

    async def _leave(self, asking: asyncio.Task[AIMessage], is_cancelled: bool = False) -> None:
        """Hang up, and return once what the request has cost so far is recorded."""
        if self._reading and self._reading.said:
            self._reading.stop(is_cancelled)
        else:
            asking.cancel()
        # The journal has any failure, which is in a part of the reply that the caller didn't want.
        await asyncio.gather(asking, return_exceptions=True)

    def _accept(self, record: ModelCalled) -> AIMessage:
        if self._reading is None and ("reply" in record or "partial" in record):
            for piece in _recorded_pieces(record):
                self._pieces.put_nowait(piece)
        if record.get("left_early"):
            raise ModelFailed(
                f"The journal has no more of the reply of {record['model']}, as the action left "
                "it here before. An action that starts again must leave a stream at the same point."
            )
        return super()._accept(record)

    async def _request(
        self, key: str, tools: Mapping[str, Tool] | None, schema: Data | None
    ) -> tuple[ModelOutcome, Exception | None]:
        transcript = self._recorder.transcript(key)
        reading = self._reading = _Reading(self._pieces, transcript)
        try:
            try:
                await reading.read(self._with_tools(tools).astream(list(self._messages)))
                outcome, error = await self._described_stream(reading, transcript), None
            except Exception as raised:
                outcome, error = await self._described_error(raised), raised
                if reading.said:
                    outcome["partial"] = transcript.cleared("".join(reading.said))
                    outcome |= await self._estimate(reading.message())
        finally:
            transcript.close()
        return outcome | {"pieces": list(map(len, reading.said))}, error

    async def _described_stream(self, reading: "_Reading", transcript: Transcript) -> ModelOutcome:
        message = reading.message()
        text = str(message.text)
        if reading.is_left:
            reply = {"content": transcript.cleared(text)}
            return {"reply": reply, "left_early": True, **await self._estimate(message)}
        if self._recorder.redact(text) != text:
            message.content = text  # In blocks, a secret might be split, and pass for none.
        outcome = await self._described(message)
        if not (outcome.get("cut_off") or outcome.get("withheld")):
            reading.finish()
        if message.usage_metadata is None and isinstance(reading.chunks[0], AIMessageChunk):
            outcome |= await self._estimate(message)
        return outcome

    async def _estimate(self, message: AIMessage) -> ModelOutcome:
        """Providers count tokens at the end of a stream. One that has no count is not free."""
        known: Mapping[str, Any] = message.usage_metadata or {}
        written = max(known.get("output_tokens", 0), count_tokens_approximately([message]))
        read = known.get("input_tokens") or count_tokens_approximately(self._messages)
        usage = {**known, "input_tokens": read, "output_tokens": written, "total_tokens": 0}
        return {**await self._charge(usage), "estimated": True}


class _Reading:
    """One request's chunks, and the pieces of text that they have given."""

    def __init__(self, pieces: "asyncio.Queue[str | None]", transcript: Transcript) -> None:
        self._pieces, self._transcript, self._thoughts = pieces, transcript, ThoughtFilter()
        self.chunks: list[Any] = []
        self.said: list[str] = []
        self.is_left = self._is_cancelled = False
        self._deadline = asyncio.timeout(None)

    async def read(self, stream: Any) -> None:
        try:
            async with self._deadline, aclosing(stream):
                async for chunk in stream:
                    self.chunks.append(chunk)
                    self._say(self._thoughts.feed(str(chunk.text)))
                    _renew_cancellation()
                await asyncio.sleep(0)  # for one that has been renewed
        except TimeoutError:
            if not self._deadline.expired():
                raise
            if self._is_cancelled:
                raise GoalwardError("The action stopped waiting for the reply.") from None
            self.is_left = True

    def stop(self, is_cancelled: bool) -> None:
        self._is_cancelled |= is_cancelled
        with suppress(RuntimeError):  # The reading is over, or is being stopped already.
            self._deadline.reschedule(0)

    def finish(self) -> None:
        self._say(self._thoughts.rest())

    def message(self) -> Any:
        first, *others = self.chunks
        whole: BaseMessage = add_ai_message_chunks(first, *others) if others else first
        if isinstance(whole, AIMessageChunk):
            _reject_unfinished_calls(whole)
        return message_chunk_to_message(whole)

    def _say(self, piece: str) -> None:
        if piece:
            self.said.append(piece)
            self._transcript.add(piece)
            self._pieces.put_nowait(piece)


def _reject_unfinished_calls(whole: AIMessageChunk) -> None:
    """LangChain completes broken JSON, so a tool would run on a part of its arguments."""
    if not whole.tool_call_chunks:
        return
    whole.tool_calls, whole.invalid_tool_calls = [], []
    for call in whole.tool_call_chunks:
        name, id, text, arguments = call["name"] or "", call["id"], call["args"], None
        with suppress(ValueError):
            arguments = json.loads(text or "{}", strict=False)
        if isinstance(arguments, dict):
            whole.tool_calls.append(tool_call(name=name, args=arguments, id=id))
        else:
            whole.invalid_tool_calls.append(invalid_tool_call(name=name, args=text, id=id))


def _renew_cancellation() -> None:
    """Clients use `wait_for`, which in Python 3.11 drops a cancellation if it has a result.

    It has to be raised within the client, whose nested generators close the connection only then.
    """
    if (task := asyncio.current_task()) and task.cancelling():
        task.uncancel()
        task.cancel()


def _recorded_pieces(record: ModelCalled) -> list[str]:
    """The same pieces as the first time, so that code which counts them does as it did."""
    text = record.get("partial") or without_thoughts(str(AIMessage(**record["reply"]).text))
    ends = accumulate(record.get("pieces", [len(text)]), initial=0)
    return [text[start:end] for start, end in pairwise(ends) if text[start:end]]
