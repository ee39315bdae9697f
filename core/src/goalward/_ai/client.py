"""The `Ai` that actions are given: the tool loop first, then the typed reply."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic_core import to_json
from typing_extensions import TypeForm

from goalward._ai.failures import ModelFailed
from goalward._ai.models import Model, Models
from goalward._ai.replies import BadReply, ReplyFormat, reply_format, without_thoughts
from goalward._ai.terms import Terms
from goalward._declarations.interfaces import Ai, Prompt
from goalward._journal.events import Data
from goalward._tools.recorder import Recorder
from goalward._tools.results import Shown
from goalward._tools.tool import Tool
from goalward._tools.toolbox import toolbox

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage

    from goalward._ai.conversation import Conversation

_T = TypeVar("_T")

MAX_TOOL_TURNS = 20
REQUESTS_A_TURN = 3


class ModelClient(Ai):
    """`gather_tools` gives the action's own tools, with those of the sources that it is passed."""

    def __init__(
        self,
        models: Models,
        model: "str | BaseChatModel",
        recorder: Recorder,
        gather_tools: Callable[[Iterable[object]], Awaitable[list[Tool]]],
        call_tool: Callable[[Tool, Data], Awaitable[Shown]],
        terms: Terms,
    ) -> None:
        self._models, self._model, self._recorder = models, model, recorder
        self._gather_tools, self._call_tool, self._terms = gather_tools, call_tool, terms

    async def create(
        self,
        type: TypeForm[_T],
        prompt: Prompt,
        *,
        system: str | None = None,
        tools: Iterable[object] = (),
        only: Iterable[str] | None = None,
    ) -> _T:
        """Ask for a validated value of a type."""
        form: Any = type
        wanted = reply_format(form)
        conversation, box = await self._begin(prompt, system, tools, only)
        value: _T
        if box:
            text = (await self._use_tools(conversation, box)).text
            try:
                value = wanted.parse(text)
            except BadReply:
                conversation.add_request(text, "Give your answer in the required form.")
                conversation.requests_left += 1
            else:
                return value
        value = await _typed_reply(conversation, wanted)
        return value

    async def text(
        self,
        prompt: Prompt,
        *,
        system: str | None = None,
        tools: Iterable[object] = (),
        only: Iterable[str] | None = None,
    ) -> str:
        """Ask for plain text."""
        conversation, box = await self._begin(prompt, system, tools, only)
        reply = await self._use_tools(conversation, box)
        return without_thoughts(conversation.before_pauses + reply.text)

    async def stream(
        self,
        prompt: Prompt,
        *,
        system: str | None = None,
        tools: Iterable[object] = (),
        only: Iterable[str] | None = None,
    ) -> AsyncGenerator[str]:
        """Ask for plain text, and give it in pieces as it arrives."""
        models, box = await self._prepare(tools, only)
        from goalward._ai.streaming import StreamedConversation

        conversation = StreamedConversation(models, self._terms, self._recorder, prompt, system)
        has_spoken = False
        for _ in range(MAX_TOOL_TURNS):
            gap = "\n\n" if has_spoken else ""
            async with aclosing(conversation.stream(box)) as pieces:
                async for piece in pieces:
                    yield gap + piece
                    gap, has_spoken = "", True
            if not await self._call_tools(conversation, conversation.reply, box):
                return
        raise _endless(conversation)

    async def _begin(
        self,
        prompt: Prompt,
        system: str | None,
        tools: Iterable[object],
        only: Iterable[str] | None,
    ) -> tuple["Conversation", dict[str, Tool]]:
        models, box = await self._prepare(tools, only)
        from goalward._ai.conversation import Conversation

        return Conversation(models, self._terms, self._recorder, prompt, system), box

    async def _prepare(
        self, tools: Iterable[object], only: Iterable[str] | None
    ) -> tuple[list[Model], dict[str, Tool]]:
        with self._recorder.working():
            box = toolbox(await self._gather_tools(tools), only)
            return await self._models.find(self._model), box

    async def _use_tools(self, conversation: "Conversation", box: dict[str, Tool]) -> "AIMessage":
        for _ in range(MAX_TOOL_TURNS):
            reply = await conversation.ask(tools=box)
            if not await self._call_tools(conversation, reply, box):
                return reply
        raise _endless(conversation)

    async def _call_tools(
        self, conversation: "Conversation", reply: "AIMessage", box: dict[str, Tool]
    ) -> bool:
        """Whether the reply called any."""
        calls = [*reply.tool_calls, *reply.invalid_tool_calls]
        if calls:
            answers = [asyncio.create_task(self._answer(call, box)) for call in calls]
            try:
                conversation.add_results(reply, await asyncio.gather(*answers))
            except Exception:
                # The others would go on after the action, with nowhere to be recorded.
                for answer in answers:
                    answer.cancel()
                await asyncio.gather(*answers, return_exceptions=True)
                raise
        return bool(calls)

    async def _answer(self, call: Mapping[str, Any], box: dict[str, Tool]) -> tuple[str, Shown]:
        """Every call gets exactly one result, even one that can't be made."""
        id, name = call["id"] or "", call["name"]
        if name not in box:
            fault = f"There is no tool {name}. There are: {', '.join(box) or 'none'}."
        elif not isinstance(call["args"], dict):
            fault = f"The arguments of {name} are not a valid JSON object."
        else:
            return id, await self._call_tool(box[name], call["args"])
        return id, Shown(fault, failed=True)


def _endless(conversation: "Conversation") -> ModelFailed:
    return ModelFailed(
        f"{conversation.model} was still calling tools after {MAX_TOOL_TURNS} turns. "
        "Narrow the task or its tools, or split it into several actions."
    )


async def _typed_reply(conversation: "Conversation", wanted: ReplyFormat) -> Any:
    while True:
        reply = await conversation.ask(schema=wanted.schema)
        text = _answer_in(reply)
        try:
            return wanted.parse(text)
        except BadReply as problem:
            if conversation.requests_left <= 0:
                raise ModelFailed(
                    f"{conversation.model} gave no valid {wanted.schema['title']}: {problem}. "
                    f"Its last reply was: {text:.2000}"
                ) from None
            conversation.add_request(
                text, f"That reply is not valid: {problem}. Send it again, corrected."
            )


def _answer_in(reply: "AIMessage") -> str:
    """Some providers force a schema as a tool, so that the answer comes as its arguments."""
    for call in reply.tool_calls:
        return to_json(call["args"]).decode()
    for invalid in reply.invalid_tool_calls:
        return invalid["args"] or ""
    return str(reply.text or reply.additional_kwargs.get("refusal") or "")
