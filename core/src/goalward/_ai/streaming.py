"""A conversation whose replies are passed on as they arrive."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.messages.tool import invalid_tool_call, tool_call
from langchain_core.messages.utils import message_chunk_to_message

from goalward._ai.conversation import Conversation
from goalward._ai.exchange import Answer, Exchange
from goalward._ai.failures import ModelFailed
from goalward._ai.messages import whole_arguments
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

    _is_streamed = True
    _reading: "_Reading | None" = None
    """That of the newest request, if its text goes to the caller as it comes."""

    async def stream(self, tools: Mapping[str, Tool]) -> AsyncGenerator[str]:
        """The text of the model's next message, in pieces."""
        self._pieces: asyncio.Queue[str | None] = asyncio.Queue()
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

    async def _ask_once(self, tools: Mapping[str, Tool], schema: Data | None) -> ModelCalled:
        self._reading = None
        return await super()._ask_once(tools, schema)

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

    async def _answer(
        self, key: str, exchange: Exchange
    ) -> tuple[Answer, list[BaseMessage] | None]:
        transcript, exchange = self._recorder.transcript(key), _StreamedExchange(**vars(exchange))
        try:
            if self._terms.chain.sees("model_call"):
                # Middleware passes a reply as a whole. The caller's pieces come from the record.
                answer, sent = await super()._answer(key, exchange)
                if isinstance(answer.result, AIMessage):
                    transcript.add(text := without_thoughts(str(answer.result.text)))
                    answer.outcome.setdefault("pieces", [len(text)])
                    self._join_any_secret(answer.outcome, answer.result)
                return answer, sent

            def say(piece: str) -> None:
                transcript.add(piece)
                self._pieces.put_nowait(piece)

            reading = self._reading = _Reading(say)
            answer = await replace(exchange, live=reading).send()
        finally:
            transcript.close()
        self._screen(answer, reading, transcript)
        return answer, exchange.messages

    def _screen(self, answer: Answer, reading: "_Reading", transcript: Transcript) -> None:
        """Keep what the caller has had of a reply that broke off, and no part of a secret."""
        outcome, result = answer.outcome, answer.result
        if isinstance(result, Exception):
            if reading.said:
                outcome["partial"] = transcript.cleared("".join(reading.said))
        elif reading.is_left:
            outcome["reply"] = {"content": transcript.cleared(str(result.text))}
        else:
            self._join_any_secret(outcome, result)

    def _join_any_secret(self, outcome: ModelOutcome, reply: AIMessage) -> None:
        """In blocks, a secret might be split, and the record would pass for having none."""
        if self._recorder.redact(text := str(reply.text)) != text:
            outcome["reply"]["content"] = text


@dataclass(frozen=True)
class _StreamedExchange(Exchange):
    """A request whose reply comes in chunks. They go to a `live` reading, or else to nobody."""

    live: "_Reading | None" = None

    async def send(self) -> Answer:
        if self.live is None:
            return await replace(self, live=_Reading(lambda _: None)).send()
        reading = self.live
        answer = await super().send()
        outcome = answer.outcome
        if reading.is_left:
            outcome["left_early"] = True
        elif outcome.keys().isdisjoint(("error", "cut_off", "withheld")):
            reading.finish()
        if reading.is_left or (reading.said and "error" in outcome):
            # Servers count tokens at the end of a stream, which this one didn't reach.
            outcome |= await self._charge(reading.message(), is_whole=False)
        outcome["pieces"] = list(map(len, reading.said))
        return answer

    async def _receive(self) -> AIMessage:
        assert self.live
        await self.live.read(self._runnable.astream(list(self.messages)))
        reply: AIMessage = self.live.message()
        return reply


class _Reading:
    """One request's chunks, and the pieces of text that they have given."""

    def __init__(self, on_piece: Callable[[str], None]) -> None:
        self._on_piece, self._thoughts = on_piece, ThoughtFilter()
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
            self._on_piece(piece)


def _reject_unfinished_calls(whole: AIMessageChunk) -> None:
    """LangChain completes broken JSON, so a tool would run on a part of its arguments."""
    if not whole.tool_call_chunks:
        return
    whole.tool_calls, whole.invalid_tool_calls = [], []
    for call in whole.tool_call_chunks:
        name, id, text = call["name"] or "", call["id"], call["args"]
        if (arguments := whole_arguments(text)) is not None:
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
