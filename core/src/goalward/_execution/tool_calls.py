"""Makes a tool call: checked, approved where that is asked for, and recorded."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any

from pydantic import JsonValue
from pydantic_core import to_json, to_jsonable_python

from goalward._declarations.codec import MAX_BYTES, BadValue, adapter, decode
from goalward._declarations.errors import (
    ErrorMark,
    GoalwardError,
    SubagentFailed,
    Unavailable,
    marks_of,
    text_of,
)
from goalward._declarations.type_names import TypeNames
from goalward._declarations.values import make_record
from goalward._execution.questions import approve_call
from goalward._execution.scope import Scope
from goalward._journal.events import Data
from goalward._journal.payloads import ToolCalled, ToolOutcome
from goalward._tools.arguments import BadArguments
from goalward._tools.recorder import Call
from goalward._tools.threads import is_own_cancellation
from goalward._tools.tool import CALL_SITE, Tool


class ToolFailed(GoalwardError):
    """A tool raised before the action restarted, or a person refused the call."""


async def call_tool(scope: Scope, tool: Tool, arguments: Data) -> tuple[str, bool]:
    """A call's result or error as a model may see it, and whether it failed."""
    record, _ = await _recorded_call(scope, tool, arguments)
    shown = record["error"] if "error" in record else record["result"]
    text = shown if isinstance(shown, str) else to_json(shown).decode()
    if tool.max_chars is not None and len(text) > tool.max_chars:
        note = f"Cut: these are the first {tool.max_chars} of {len(text)} characters. Ask for less."
        text = f"{text[: tool.max_chars]}\n[{note}]"
    return text, "error" in record


async def _recorded_call(
    scope: Scope, tool: Tool, arguments: Data, values: Data | None = None
) -> tuple[ToolCalled, Exception | None]:
    """The journal's record of a call, with `result` or `error`; and what it raised just now."""
    key = scope.key("agent" if tool.delegates else "tool", tool.owner, tool.name, arguments)
    began, raised = datetime.now(UTC).isoformat(), None
    request = ToolCalled(scope=scope.id, call=key, tool=tool.name, began=began, arguments=arguments)

    async def perform() -> ToolCalled:
        nonlocal raised
        outcome, raised = await _outcome(scope, tool, key, arguments, values)
        return {**request, **outcome}

    return await scope.call(Call("tool_called", key, {**request}, perform)), raised


async def _outcome(
    scope: Scope, tool: Tool, key: str, arguments: Data, values: Data | None
) -> tuple[ToolOutcome, Exception | None]:
    try:
        run = (values and tool.prepare_values(values)) or tool.prepare(arguments)
        if tool.confirm and not await approve_call(scope, key, tool.name, arguments):
            raise ToolFailed(f"A person refused this call to {tool.name}.")
        with nullcontext() if tool.delegates else scope.working(), _in_call(tool, key):
            result = await run()
        return {"result": _as_json(tool, result)} if values is None else _kept(tool, result), None
    except BaseException as error:
        # A model must not get to work around a person's refusal, or to repeat an effect.
        if is_own_cancellation(error) or marks_of(error) - {ErrorMark.RETRIED}:
            raise
        kind, text = type(error).__name__, text_of(error)
        if not isinstance(error, Exception):  # Such as SystemExit, which would end the event loop.
            raise ToolFailed(f"The tool {tool.name} raised {kind}: {text}") from error
        is_ours = isinstance(error, ToolFailed | BadArguments | SubagentFailed)
        text = scope.redact(text if is_ours else f"{kind}: {text}")
        if isinstance(error, Unavailable):  # It speaks for the tool alone, and not for its step.
            return {"error": text, "error_type": kind}, ToolFailed(text)
        return {"error": text, "error_type": kind}, error


async def call_directly(scope: Scope, tool: Tool, arguments: dict[str, Any]) -> Any:
    """A tool's result for an action's own code: the same when it comes from the journal."""
    try:
        shown = to_jsonable_python(arguments)
    except UnicodeDecodeError:
        shown = to_jsonable_python(arguments, bytes_mode="base64")
    record, raised = await _recorded_call(scope, tool, shown, arguments)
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
