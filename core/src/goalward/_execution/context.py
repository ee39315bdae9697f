"""The `Context` and `Ai` that the engine supplies."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import JsonValue
from typing_extensions import TypeForm

from goalward._ai.client import REQUESTS_A_TURN, ModelClient
from goalward._ai.terms import Terms
from goalward._declarations.agents import is_agent
from goalward._declarations.blueprint import Call
from goalward._declarations.codec import BadValue, copy_json, decode
from goalward._declarations.errors import DefinitionError, NotFound, suggest
from goalward._declarations.interfaces import Ai, Context, Tools
from goalward._declarations.options import Options, checked_approver
from goalward._declarations.type_names import TypeNames
from goalward._declarations.values import make_record
from goalward._declarations.vocabulary import Status
from goalward._execution.agent_tools import agent_as_tool
from goalward._execution.loggers import guarded_logger
from goalward._execution.middleware import JobChain
from goalward._execution.once import call_once
from goalward._execution.questions import ask_flat
from goalward._execution.reservations import JobReservations
from goalward._execution.scope import Scope
from goalward._execution.secrecy import refuse_secrets
from goalward._execution.tool_calls import call_directly, call_tool
from goalward._journal.events import Data
from goalward._journal.payloads import Bound, Payload, Progress
from goalward._kernel.repeats import idempotency_key
from goalward._tools.threads import call_any
from goalward._tools.tool import CallSite, Tool, tool_methods, tools_of

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from structlog.typing import FilteringBoundLogger

_T = TypeVar("_T")

_PLAIN = "JSON"


def supplied(scope: Scope, name: str, call: Call, options: Options, inputs: dict[str, Any]) -> Data:
    """The `Ai` and `Context` for a function that asks for them. An optional `Ai` may be `None`."""
    extras: Data = {}
    if call.context:
        extras[call.context] = RunContext(scope, name, options)
    if call.ai:
        has_model = call.needs_ai or not scope.tree.host.models.why_missing(options.model)
        extras[call.ai] = model_client(scope, options, inputs, step=name) if has_model else None
    return extras


def model_client(
    scope: Scope,
    options: Options,
    inputs: dict[str, Any],
    model: "str | BaseChatModel | None" = None,
    requests: int = REQUESTS_A_TURN,
    step: str | None = None,
) -> Ai:
    """An `Ai` that sees the tools of some inputs, of some groups, and those of each call."""
    host = scope.tree.host

    async def gather_tools(sources: Iterable[object]) -> list[Tool]:
        tools = []
        for parameter, given in inputs.items():
            for position, value in enumerate(given if isinstance(given, list) else [given]):
                tools += tool_methods(value, f"{parameter}_{position}" if position else parameter)
        for group in options.tool_groups:
            tools += await host.groups.tools(group)
        for source in sources:
            # An action may pass one of its own inputs, whose tools it has already.
            if not any(source is given for given in inputs.values()):
                tools += [agent_as_tool(scope, source)] if is_agent(source) else tools_of(source)
        return [_within(scope, tool) for tool in tools]

    core, model = host.settings._core, options.model if model is None else model
    chain = JobChain(scope, step)
    terms = Terms(core.prices, core.backoff, requests, JobReservations(scope), chain)
    return ModelClient(host.models, model, scope, gather_tools, partial(call_tool, chain), terms)


class RunContext(Context):
    """Safe to use from a plain action's thread: events are always added on the event loop."""

    def __init__(self, scope: Scope, step: str, options: Options) -> None:
        self._scope, self._step, self._options = scope, step, options
        self._types = scope.agent.blueprint.types
        self._loop, self._loop_thread = asyncio.get_running_loop(), threading.get_ident()

    @property
    def key(self) -> str:
        """An idempotency key for this step."""
        return idempotency_key(self._scope.tree.state, self._scope.run, self._scope.id)

    @property
    def run_id(self) -> str:
        """The id of the run."""
        return self._scope.run.id

    @property
    def caller(self) -> Any:
        """The `caller` that the tree's root was started with."""
        return copy_json(self._scope.tree.state.caller)

    @property
    def log(self) -> "FilteringBoundLogger":
        """A structlog logger bound to the run, the agent and the step."""
        scope = self._scope
        return guarded_logger(
            scope.redact, run=scope.run.id, agent=scope.run.path[-1], step=self._step
        )

    @property
    def cancelled(self) -> bool:
        """Whether the run is cancelled."""
        run = self._scope.run
        return Status.CANCELLED in (run.status, run.ending and run.ending.status)

    async def ask(
        self, message: str, schema: Data, *, name: str = "", approver: str | None = None
    ) -> Data | None:
        """Have a person fill in a form."""
        key = self._scope.key("ask", self._named(name), str(message), schema)
        return await ask_flat(self._scope, key, str(message), schema, checked_approver(approver))

    def bind(self, key: str, value: object, *, type: TypeForm[Any] | None = None) -> None:
        """Keep a value for later steps and children."""
        if not isinstance(key, str):
            raise DefinitionError(f"ctx.bind takes a string as its key, not {key!r}.")
        label = f"ctx.bind({key!r}, …)"
        data = Bound(scope=self._scope.id, key=key, value=self._kept(value, type, label))
        # From a thread the event is added later, where a refusal would reach nobody.
        self._scope.tree.admit(data, label)
        self._scope.bound[key] = data["value"]
        self._note(("bound", data))

    def get(self, key: str, default: Any = None, *, type: TypeForm[Any] | None = None) -> Any:
        """A copy of what `bind` kept under a key, or `default`."""
        record = self._scope.bound.get(key) or self._scope.run.bound.get(key)
        if record is None:
            return default
        tree, problem = self._scope.tree, None
        # An inherited value may be of a type that only an ancestor knows.
        for run in tree.state.lineage(self._scope.run):
            try:
                return _restored(record, type, tree.agents.types_of(run))
            except NotFound as error:
                problem = error
        raise NotFound(f"{problem} Or say which it is: ctx.get({key!r}, type=…).")

    async def once(
        self,
        name: str,
        function: Callable[[], Awaitable[_T]] | Callable[[], _T],
        *,
        type: TypeForm[_T] | None = None,
        repeatable: bool = False,
    ) -> _T:
        """Call a function, unless the journal has its result."""

        async def call() -> object:
            with self._working():
                return await call_any(function)

        keep = partial(self._kept, form=type, label=f"ctx.once({name!r}, …)")
        record = await call_once(
            self._scope, name, self._named(name), call, keep, is_repeatable=repeatable
        )
        value: _T = _restored(record, type, self._types)
        return value

    def tools(self, group: str) -> Tools:
        """One of the action's `tool_groups`."""
        if group not in self._options.tool_groups:
            raise DefinitionError(
                f"{self._step} uses the tool group {group} without declaring it. "
                f'Add tool_groups=["{group}"] to its decorator.'
            )
        return _GroupTools(self._scope, group)

    def progress(self, text: str) -> None:
        """Tell whoever watches the run how the step is getting on."""
        text = self._scope.redact(str(text))
        self._note(("progress", Progress(scope=self._scope.id, step=self._step, text=text)))

    def _named(self, name: str) -> str:
        return name

    def _working(self) -> AbstractContextManager[None]:
        return self._scope.working()

    def _kept(self, value: object, form: Any, label: str) -> Data:
        record = _record_of(value, form, self._types, label)
        return refuse_secrets(self._scope.secrets, record, label)

    def _note(self, payload: Payload) -> None:
        if threading.get_ident() == self._loop_thread:
            self._scope.note(payload)
        elif self._scope.is_live:
            self._loop.call_soon_threadsafe(self._scope.note, payload)


class CallContext(RunContext):
    """A tool's context. Its key, records and questions are those of one call."""

    def __init__(self, scope: Scope, call: str) -> None:
        attempt = scope.run.attempts.get(scope.id)
        super().__init__(scope, attempt.step if attempt else scope.id, Options())
        self._call, self._questions = call, 0

    @property
    def key(self) -> str:
        """An idempotency key for this call."""
        return f"{super().key}/{self._call}"

    async def ask(
        self, message: str, schema: Data, *, name: str = "", approver: str | None = None
    ) -> Data | None:
        """Have a person fill in a form. Meanwhile, the call doesn't keep its step at work."""
        with self._resting():
            return await super().ask(message, schema, name=name, approver=approver)

    def tools(self, group: str) -> Tools:
        """Refuse: a step's groups say all that it can reach."""
        raise DefinitionError(f"A tool can't use the tool group {group}. Call it from an action.")

    def _named(self, name: str) -> str:
        return f"{self._call}/{name}"

    def _working(self) -> AbstractContextManager[None]:
        return nullcontext()  # The call as a whole counts as work.

    @contextmanager
    def _resting(self) -> Iterator[None]:
        self._questions += 1
        if self._questions == 1:
            self._scope.waiting.resting(True)
        try:
            yield
        finally:
            self._questions -= 1
            if not self._questions:
                self._scope.waiting.resting(False)


class _GroupTools:
    def __init__(self, scope: Scope, group: str) -> None:
        self._scope, self._group = scope, group

    async def call(self, name: str, /, **arguments: Any) -> Any:
        tools = {t.name: t for t in await self._scope.tree.host.groups.tools(self._group)}
        if name not in tools:
            raise NotFound(
                f"The tool group {self._group} has no tool {name}. {suggest(name, tools)}"
            )
        return await call_directly(self._scope, _within(self._scope, tools[name]), arguments)


def _within(scope: Scope, tool: Tool) -> Tool:
    def site_of(call: str) -> CallSite:
        return CallSite(partial(CallContext, scope, call), scope.services)

    return replace(tool, site_of=site_of)


def _record_of(value: object, form: Any, types: TypeNames, label: str) -> Data:
    if form is not None:
        return make_record(value, form, None, types)
    try:
        return {**make_record(value, JsonValue, None, TypeNames()), "type": _PLAIN, "keys": []}
    except BadValue as error:
        raise BadValue(
            f"{label} holds plain JSON, and this {type(value).__name__} is not. "
            "Say what it is with type=…."
        ) from error


def _restored(record: Data, form: Any, types: TypeNames) -> Any:
    if record["type"] == _PLAIN:
        return decode(record, types, JsonValue if form is None else form)
    if form is not None:
        types.keys(form)
    return decode(record, types)
