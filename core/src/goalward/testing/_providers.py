"""The contract of a model provider."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from langchain_core.language_models import BaseChatModel

from goalward._ai.failures import retries_itself
from goalward._declarations.agents import Agent
from goalward._declarations.decorators import goal
from goalward._declarations.errors import GoalwardError
from goalward._declarations.interfaces import Ai
from goalward._declarations.vocabulary import Budget, Status, lifted
from goalward._execution.snapshot import Run
from goalward._platform.platform import Platform
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward.testing._contract import Clause, Contract
from goalward.testing._follower import Follower

_Reply: TypeAlias = dict[str, Any]

_SETS_UP = Clause(
    "Its factory makes a LangChain chat model.",
    "Take (name, **options), and return a BaseChatModel.",
)
_ENDS = Clause("Every request ends.", "Give the client a timeout.")
_TEXT = Clause("It hands back a reply's text unchanged.", "Make that the AIMessage's content.")
_USAGE = Clause(
    "It reports the tokens used, which budgets depend on.",
    "Set usage_metadata on the AIMessage, with input_tokens and output_tokens.",
)
_TYPED = Clause(
    "It gives typed replies.",
    "Let with_structured_output take a JSON schema and include_raw=True, or have it raise "
    "NotImplementedError, and Goalward asks for JSON in words.",
)
_TOOLS = Clause(
    "It calls tools.",
    "Implement bind_tools, and set tool_calls on the AIMessage. If the server has no tool calls, "
    "check with tools=False.",
)
_CUT_OFF = Clause(
    "It marks a reply that was cut off.",
    'Set response_metadata["finish_reason"] to "length".',
)
_REFUSALS = Clause(
    "A refused request fails at once.",
    "Raise an error whose status_code is the HTTP status.",
)
_RETRIES = Clause(
    "A passing failure is retried, by one layer.",
    "Raise an error whose status_code is the HTTP status, and turn off the client's own retries.",
)
_STREAMS = Clause(
    "A streamed reply is the same as a whole one.",
    "Have the chunks of _astream add up to that message, with its usage_metadata, finish_reason "
    "and tool calls. If the server can't stream, leave _stream and _astream out.",
)

_WORDS = 'Grüße, 世界: "{1}" <b>\\n\nand a second line'


@dataclass
class _Fruit:
    name: str
    count: int


def check_provider(
    model: str,
    script: Callable[[list[dict[str, Any]]], object],
    *,
    options: dict[str, Any] | None = None,
    tools: bool = True,
    plugins: Iterable[object] = (),
    timeout: float = 60,
) -> None:
    """Assert that the provider of `model`, a `"provider:name"`, keeps the provider contract.

    `options` point it at a mock of its server. `script(replies)` makes the mock drop any replies
    that it has left, and give these in order, in the server's own format, and streamed if the
    request asks for that:

    - `{"text": str}`, with token counts, and with `"cut_off": True` if it hit the token limit
    - `{"json": dict}`, in whichever form the request asked for a typed reply
    - `{"tool": str, "arguments": dict}`, a tool call; never asked for with `tools=False`
    - `{"status": int}`, an HTTP error
    """
    __tracebackhide__ = True
    provider, _, name = model.partition(":")
    if not (provider and name):
        raise GoalwardError(f'Write the model as "provider:name", not as {model!r}.')
    settings = Settings()
    make = Registry(settings, plugins).find("provider", provider)
    with Contract(f"The provider {provider}", timeout, _ENDS) as contract:
        try:
            chat = make(name, **(options or {}))
        except Exception as error:
            settings._secrets.note(options)
            problem = settings.redact(f"{type(error).__name__}: {error}")
            contract.breach(_SETS_UP, f"it raised {problem}")
            return
        if isinstance(chat, BaseChatModel):
            _Examination(contract, chat, script).conduct(tools)
        else:
            contract.breach(_SETS_UP, f"it returned a {type(chat).__name__}")


@dataclass
class _Examination:
    contract: Contract
    chat: BaseChatModel
    script: Callable[[list[_Reply]], object]

    def conduct(self, tools: bool) -> None:
        run = self._run(_TEXT, _greet, {"text": _WORDS})
        self._expect(_TEXT, run, _WORDS)
        if run.status is not Status.COMPLETED:
            return  # Every other clause would fail for the same reason.
        if not _is_counted(run):
            self.contract.breach(_USAGE, "a reply came with no count of input or output tokens")
        run = self._run(_TYPED, _name_fruit, {"json": {"name": "fig", "count": 3}})
        self._expect(_TYPED, run, "3 fig")
        if tools:
            self._check_tools(_TOOLS, _use_tool)
        run = self._run(_CUT_OFF, _greet, {"text": "Once upon a", "cut_off": True})
        if not any(request.get("cut_off") for request in _requests(run)):
            self.contract.breach(_CUT_OFF, _outcome(run))
        run = self._run(_REFUSALS, _greet, {"status": 401}, {"text": "asked again"})
        if run.status is not Status.FAILED:
            self.contract.breach(_REFUSALS, f"after a 401, {_outcome(run)}")
        self._check_retries()
        if self.contract.is_kept:  # A stream would break each of those clauses again.
            self._check_streaming(tools)

    def _check_tools(self, clause: Clause, ask: Callable[..., Awaitable[str]]) -> None:
        call = {"tool": "add", "arguments": {"left": 2, "right": 3}}
        run = self._run(clause, ask, call, {"text": "five"})
        self._expect(clause, run, "five")
        results = [event.data.get("result") for event in run.events if event.kind == "tool_called"]
        if run.status is Status.COMPLETED and results != [5]:
            self.contract.breach(clause, "the call add(left=2, right=3) was not made as given")

    def _check_retries(self) -> None:
        for status in (503, 429):
            run = self._run(_RETRIES, _greet, {"status": status}, {"text": "recovered"})
            self._expect(_RETRIES, run, "recovered")
            is_hidden = len(_requests(run)) == 1 and not retries_itself(self.chat)
            if is_hidden and run.status is Status.COMPLETED and run.result == "recovered":
                case = f"it retried a {status} itself, as Goalward also would"
                self.contract.breach(_RETRIES, case)

    def _check_streaming(self, tools: bool) -> None:
        run = self._run(_STREAMS, _stream, {"text": _WORDS})
        self._expect(_STREAMS, run, _WORDS)
        if run.status is not Status.COMPLETED:
            return
        if not _is_counted(run):
            self.contract.breach(_STREAMS, "a stream came with no count of input or output tokens")
        run = self._run(_STREAMS, _stream, {"text": "Once upon a", "cut_off": True})
        if not any(request.get("cut_off") for request in _requests(run)):
            self.contract.breach(_STREAMS, f"a stream was cut off, and {_outcome(run)}")
        run = self._run(_STREAMS, _stream, {"status": 401}, {"text": "asked again"})
        if run.status is not Status.FAILED:
            self.contract.breach(_STREAMS, f"after a 401, {_outcome(run)}")
        if tools:
            self._check_tools(_STREAMS, _stream_with_tool)

    def _expect(self, clause: Clause, run: Run[Any], result: str) -> None:
        if run.status is not Status.COMPLETED or run.result != result:
            self.contract.breach(clause, f"expected {result!r}, but {_outcome(run)}")

    def _run(
        self, clause: Clause, ask: Callable[..., Awaitable[str]], *replies: _Reply
    ) -> Run[Any]:
        async def once() -> Run[Any]:
            models, settings = {"default": self.chat}, {"backoff": 0}
            async with Platform(models=models, settings=settings, store="") as platform:
                return await platform.run(asker, budget=lifted(Budget()))

        asker = Agent("Asker", [ask], planner=Follower([ask.__name__]))
        self.script(list(replies))
        return self.contract.wait(once(), f"when checking that {clause.rule[:-1].lower()}")


@goal
async def _greet(ai: Ai) -> str:
    return await ai.text("Say hello.", system="Be brief.")


@goal
async def _name_fruit(ai: Ai) -> str:
    fruit = await ai.create(_Fruit, "Name a fruit, and say how many.")
    return f"{fruit.count} {fruit.name}"


def add(left: int, right: int) -> int:
    """Add two numbers."""
    return left + right


@goal
async def _use_tool(ai: Ai) -> str:
    return await ai.text("What is 2 + 3?", tools=[add])


@goal
async def _stream(ai: Ai) -> str:
    return "".join([piece async for piece in ai.stream("Say hello.")])


@goal
async def _stream_with_tool(ai: Ai) -> str:
    return "".join([piece async for piece in ai.stream("What is 2 + 3?", tools=[add])])


def _is_counted(run: Run[Any]) -> bool:
    replies = (request for request in _requests(run) if "reply" in request)
    return all(r["input_tokens"] and r["output_tokens"] and "estimated" not in r for r in replies)


def _requests(run: Run[Any]) -> list[dict[str, Any]]:
    return [event.data for event in run.events if event.kind == "model_called"]


def _outcome(run: Run[Any]) -> str:
    if run.status is Status.COMPLETED:
        return f"the action got {run.result!r}"
    errors = [event.data["error"]["message"] for event in run.events if event.kind == "step_failed"]
    return f"the action failed: {errors[-1] if errors else run.explain()}"
