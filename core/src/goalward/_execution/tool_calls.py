"""Makes a tool call: through middleware, checked, approved if it is gated, and recorded."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from json import dumps
from typing import Any

from pydantic import JsonValue, ValidationError
from pydantic_core import to_json, to_jsonable_python

from goalward._declarations.codec import MAX_BYTES, BadValue, adapter, copy_json, decode, describe
from goalward._declarations.errors import (
    Blocked,
    ErrorMark,
    SubagentFailed,
    ToolFailed,
    Unavailable,
    marks_of,
    text_of,
)
from goalward._declarations.type_names import TypeNames
from goalward._declarations.values import make_record
from goalward._execution.middleware import JobChain
from goalward._execution.questions import approve_call, was_approved_with
from goalward._execution.scope import Scope
from goalward._journal.events import Data
from goalward._journal.payloads import ToolCalled, ToolOutcome
from goalward._tools.arguments import BadArguments
from goalward._tools.middleware import Stopped, ToolRequest
from goalward._tools.recorder import Call
from goalward._tools.results import Shown, for_a_model, for_code, shown
from goalward._tools.threads import is_own_cancellation
from goalward._tools.tool import CALL_SITE, Tool


async def call_tool(chain: JobChain, tool: Tool, arguments: Data) -> Shown:
    """A call's result or error as a model may see it."""
    record, _ = await _recorded_call(chain, tool, arguments)
    failed = "error" in record
    return shown(record["error"] if failed else record["result"], tool.max_chars, failed=failed)


async def _recorded_call(
    chain: JobChain, tool: Tool, arguments: Data, values: Data | None = None
) -> tuple[ToolCalled, Exception | None]:
    """The journal's record of a call, with `result` or `error`; and what it raised just now."""
    scope = chain.scope
    key = scope.key("agent" if tool.delegates else "tool", tool.owner, tool.name, arguments)
    began, raised = datetime.now(UTC).isoformat(), None
    request = ToolCalled(scope=scope.id, call=key, tool=tool.name, began=began, arguments=arguments)

    async def perform() -> ToolCalled:
        nonlocal raised
        call = _ToolCall(chain, tool, key, arguments, values)
        outcome, raised = await call.outcome()
        if call.sent is None:
            outcome["unsent"] = True
        return {**request, "arguments": call.sent or {}, **outcome}

    record = await scope.call(Call("tool_called", key, {**request}, perform))
    chain.raise_if_stopped(record)
    return record, raised


class _ToolCall:
    """One call of a tool. `values` are the arguments as an action's own code gave them."""

    def __init__(
        self, chain: JobChain, tool: Tool, key: str, arguments: Data, values: Data | None
    ) -> None:
        self._chain, self._scope, self._tool, self._key = chain, chain.scope, tool, key
        self._arguments, self._values = arguments, values
        self.sent: Data | None = None
        """The arguments that went to the tool, if middleware has let any."""

    async def outcome(self) -> tuple[ToolOutcome, Exception | None]:
        scope, tool = self._scope, self._tool
        try:
            is_seen = self._chain.sees("tool_call")
            result = await (self._intercepted() if is_seen else self._run(self._arguments))
            if self._values is None:
                return {"result": _as_json(tool, result)}, None
            return _kept(tool, result), None
        except Stopped as stopped:
            outcome = ToolOutcome(error=str(stopped))
            outcome["blocked" if stopped.is_blocked else "stopped"] = True
            return outcome, None
        except Blocked as blocked:
            return {"error": scope.redact(text_of(blocked)), "blocked": True}, None
        except BaseException as error:
            # A model must not get to work around a person's refusal, or to repeat an effect.
            if is_own_cancellation(error) or marks_of(error) - {ErrorMark.RETRIED}:
                raise
            kind, text = type(error).__name__, text_of(error)
            if not isinstance(error, Exception):  # Such as SystemExit, which would end the loop.
                raise ToolFailed(f"The tool {tool.name} raised {kind}: {text}") from error
            is_ours = isinstance(error, ToolFailed | BadArguments | SubagentFailed)
            text = scope.redact(text if is_ours else f"{kind}: {text}")
            if isinstance(error, Unavailable):  # It speaks for the tool, and not for its step.
                return {"error": text, "error_type": kind}, ToolFailed(text)
            return {"error": text, "error_type": kind}, error

    async def _run(self, arguments: Data) -> Any:
        scope, tool, self.sent = self._scope, self._tool, arguments
        values = self._values if _is_same(arguments, self._arguments) else None
        run = (values and tool.prepare_values(values)) or tool.prepare(arguments)
        if tool.confirm:
            await self._approve(arguments)
        with nullcontext() if tool.delegates else scope.working(), _in_call(tool, self._key):
            result = await run()
        return for_a_model(result) if self._values is None else for_code(result)

    async def _approve(self, arguments: Data) -> None:
        scope, name = self._scope, self._tool.name
        if not await approve_call(scope, self._key, name, arguments, self._tool.approver):
            raise ToolFailed(f"A person refused this call to {name}.")
        # Middleware has run again since the question was asked, and may have done otherwise.
        if self._chain.sees("tool_call") and not was_approved_with(scope, self._key, arguments):
            raise Stopped(
                f"Middleware gave {name} other arguments than a person had approved. "
                "Have it change the same call in the same way each time.",
                is_blocked=False,
            )

    async def _intercepted(self) -> Any:
        """Middleware sees JSON. What it leaves as it was stays the exact value."""
        tool, waiting, results, under_way = self._tool, self._scope.waiting, list[Any](), 0

        async def send(request: ToolRequest) -> Any:
            nonlocal under_way
            if tool.confirm and self.sent is not None:
                text = f"Middleware called {tool.name} twice, and one approval covers one call."
                raise Stopped(text, is_blocked=False)
            # The call says for itself when it is at work, as it may wait for a person.
            if (under_way := under_way + 1) == 1:
                waiting.resting(True)
            try:
                results.append(result := await self._run(copy_json(request.arguments)))
            finally:
                if not (under_way := under_way - 1):
                    waiting.resting(False)
            return _as_json(tool, result)

        arguments = copy_json(self._arguments)
        request = ToolRequest(**self._chain.origin, tool=tool.name, arguments=arguments)
        with waiting.working():
            passed = await self._chain.tool_call(request, send)
        if self._values is None:
            return for_a_model(passed)
        data = _as_json(tool, for_code(passed))
        for result in results:
            if _is_same(_as_json(tool, result), data):
                return result
        try:
            return adapter(_form_of(tool)).validate_json(to_json(data))
        except ValidationError as error:
            text = f"Middleware gave a result that {tool.name} can't have: {describe(error)}"
            raise Stopped(self._scope.redact(text), is_blocked=False) from None


def _is_same(one: Any, other: Any) -> bool:
    """As JSON, in which 1 is not `True`."""
    return one is other or dumps(one) == dumps(other)


async def call_directly(scope: Scope, tool: Tool, arguments: dict[str, Any]) -> Any:
    """A tool's result for an action's own code: the same when it comes from the journal."""
    try:
        data = to_jsonable_python(arguments)
    except UnicodeDecodeError:
        data = to_jsonable_python(arguments, bytes_mode="base64")
    record, raised = await _recorded_call(JobChain(scope), tool, data, arguments)
    if "error" in record:
        raise raised or ToolFailed(record["error"])
    if "unkept" in record:
        raise BadValue(record["unkept"])
    if "kept" not in record:  # A model made this very call before.
        return adapter(tool.returns).validate_json(to_json(record["result"]))
    return decode({**record["kept"], "data": record["result"]}, TypeNames(), _form_of(tool))


def _kept(tool: Tool, result: Any) -> ToolOutcome:
    """The result, and what it takes to give it back exactly; or else why that can't be done."""
    try:
        record = make_record(result, _form_of(tool), None, TypeNames())
    except BadValue as error:
        cure = " Declare the tool's return type." if tool.returns is Any else ""
        why = f"{tool.name} ran, but its result can't be kept. {error}{cure}"
        return {"result": _as_json(tool, result), "unkept": why}
    return {"result": record.pop("data"), "kept": record}


def _form_of(tool: Tool) -> Any:
    return JsonValue if tool.returns is Any else tool.returns


@contextmanager
def _in_call(tool: Tool, key: str) -> Iterator[None]:
    token = CALL_SITE.set(tool.site_of(key) if tool.site_of else None)
    try:
        yield
    finally:
        CALL_SITE.reset(token)


def _as_json(tool: Tool, result: Any) -> Any:
    # The call has had its effect, so a result that isn't JSON is kept as text rather than lost.
    try:
        data = to_jsonable_python(result, serialize_unknown=True, inf_nan_mode="strings")
        size = len(to_json(data))
    except ValueError:
        data = ascii(result)
        size = len(data)
    if size > MAX_BYTES:
        raise BadValue(
            f"{tool.name} ran, but returned over {MAX_BYTES >> 20} MiB. Ask it for less."
        )
    return data
