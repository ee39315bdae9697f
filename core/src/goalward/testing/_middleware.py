"""The contract of middleware."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from goalward._declarations.agents import Agent
from goalward._declarations.decorators import goal
from goalward._declarations.errors import DefinitionError
from goalward._declarations.interfaces import Ai, Context
from goalward._declarations.vocabulary import Budget, Status, lifted
from goalward._execution.snapshot import Run
from goalward._platform.platform import Platform
from goalward._registry.middleware import checked_middleware, name_of
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward._tools.groups import ToolGroup
from goalward.testing._contract import Clause, Contract
from goalward.testing._follower import Follower
from goalward.testing._scripted import ScriptedModel

_FORM = Clause(
    "It has a method that Goalward calls.",
    "Give an instance `async def model_call(self, request, proceed)`, or tool_call, or both.",
)
_ENDS = Clause("Every call ends.", "Give whatever it waits for a timeout.")
_MODELS = Clause(
    "It lets a harmless request reach the model, and the reply reach the action.",
    "Return what `await proceed(request)` gives. A message's content may be a list of blocks.",
)
_TOOLS = Clause(
    "It lets a harmless call reach its tool once, and the result come back.",
    "Return what `await proceed(request)` gives, and keep a reply's tool_calls and their ids.",
)
_ERRORS = Clause(
    "It lets a call's own error through.",
    "Raise the error of `proceed` as it is, so that it is retried or told to the model. To reword "
    "a tool's, raise ToolFailed.",
)
_APART = Clause(
    "It keeps concurrent calls apart.",
    "Hold what belongs to a call in local variables, as one instance serves every run.",
)

_WORDS = ("apple", "pear", "plum", "fig")
_PICTURE = {"type": "image", "base64": "AA==", "mime_type": "image/png"}


@dataclass
class _Fruit:
    name: str
    count: int


class _Echo(ScriptedModel):
    """Repeats its last message, the first request last."""

    async def _agenerate(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> ChatResult:
        self.prompts.append(text := str(messages[-1].text))
        await asyncio.sleep(0.05 / len(self.prompts))
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


def check_middleware(
    middleware: object,
    *,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[object] = (),
    caller: Any = None,
    timeout: float = 30,
) -> None:
    """Assert that middleware keeps its contract. It is an instance, or an installed one's name.

    It is shown harmless calls by `caller`, all of which it must let through.
    """
    __tracebackhide__ = True
    if isinstance(middleware, str):
        middleware = Registry(Settings(settings), plugins).find("middleware", middleware)
    with Contract(f"The middleware {name_of(middleware)}", timeout, _ENDS) as contract:
        try:
            checked_middleware([middleware])
        except DefinitionError as error:
            contract.breach(_FORM, str(error))
            return
        _Examination(contract, middleware, caller).conduct()


class _Examination:
    def __init__(self, contract: Contract, middleware: object, caller: Any) -> None:
        self._contract, self._middleware, self._caller = contract, middleware, caller
        self._weighed: list[str] = []

    def conduct(self) -> None:
        # No two prompts are alike, so that middleware which caches passes.
        blocks: Any = [("human", [{"type": "text", "text": "Describe it."}, _PICTURE])]
        self._expect(_MODELS, "Hi.", lambda ai, _: ai.text("Greet.", system="Be brief."), "Hi.")
        self._expect(_MODELS, "A dot.", lambda ai, _: ai.text(blocks), "A dot.")
        fig = _Fruit("fig", 3)
        self._expect(_MODELS, fig, lambda ai, _: ai.create(_Fruit, "Name a fruit."), fig)
        self._expect(_MODELS, "One two.", lambda ai, _: _joined(ai), "One two.")
        if self._contract.is_kept:  # Each later clause would break for the same reason.
            self._check_tools()
        if self._contract.is_kept:
            self._check_errors()
            self._expect(_APART, list(_WORDS), _all_at_once, model=_Echo())

    def _check_tools(self) -> None:
        self._expect(_TOOLS, {"grams": 4}, lambda _, ctx: _weigh(ctx, "pear"))
        self._expect(_TOOLS, "Light.", lambda ai, _: ai.text("Weigh."), _calling("plum"), "Light.")
        if self._weighed != ["pear", "plum"]:
            self._contract.breach(_TOOLS, f"of a pear and a plum, the tool got {self._weighed}")

    def _check_errors(self) -> None:
        self._expect(_ERRORS, "Back.", lambda ai, _: ai.text("Try."), ConnectionError(), "Back.")
        run = self._expect(_ERRORS, "No.", lambda ai, _: ai.text("Lift."), _calling("air"), "No.")
        if any("result" in event.data for event in run.events if event.kind == "tool_called"):
            self._contract.breach(_ERRORS, "a tool raised, and the model was given a result")

    def _expect(
        self,
        clause: Clause,
        expected: object,
        request: Callable[[Ai, Context], Awaitable[object]],
        *replies: object,
        model: ScriptedModel | None = None,
    ) -> Run[Any]:
        got: list[object] = []

        def weigh(fruit: str) -> dict[str, int]:
            """What a fruit weighs."""
            self._weighed.append(fruit)
            if fruit not in _WORDS:
                raise LookupError("that is no fruit")
            return {"grams": len(fruit)}

        @goal(tool_groups=["scales"])
        async def work(ai: Ai, ctx: Context) -> bool:
            got.append(await request(ai, ctx))
            return True

        async def once() -> Run[Any]:
            async with Platform(
                models={"default": model or ScriptedModel(*replies)},
                tool_groups=[ToolGroup("scales", [weigh])],
                middleware=[self._middleware],
                settings={"backoff": 0, "plugins": {"allow": []}},
                store="",
            ) as platform:
                agent = Agent("Grocer", [work], planner=Follower(["work"]))
                return await platform.run(agent, budget=lifted(Budget()), caller=self._caller)

        run = self._contract.wait(once(), f"when checking that {clause.rule[:-1].lower()}")
        if run.status is not Status.COMPLETED:
            errors = [e.data["error"]["message"] for e in run.events if e.kind == "step_failed"]
            self._contract.breach(clause, errors[-1] if errors else run.explain())
        elif got != [expected]:
            self._contract.breach(clause, f"expected {expected!r}, but the action got {got[0]!r}")
        return run


def _calling(fruit: str) -> AIMessage:
    return AIMessage("", tool_calls=[{"id": "1", "name": "weigh", "args": {"fruit": fruit}}])


async def _weigh(ctx: Context, fruit: str) -> object:
    return await ctx.tools("scales").call("weigh", fruit=fruit)


async def _joined(ai: Ai) -> str:
    return "".join([piece async for piece in ai.stream("Count.")])


async def _all_at_once(ai: Ai, _: Context) -> list[str]:
    """The words that each reply has. Middleware may have added to the prompt that it repeats."""
    replies = await asyncio.gather(*(ai.text(f"Say <{word}>.") for word in _WORDS))
    return [" ".join(word for word in _WORDS if f"<{word}>" in reply) for reply in replies]
