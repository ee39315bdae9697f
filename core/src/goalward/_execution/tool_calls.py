"""Makes a tool call: checked, approved where that is asked for, and recorded."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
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
from goalward._journal.events import Data
from goalward._tools.arguments import BadArguments
from goalward._tools.recorder import Recorder
from goalward._tools.threads import is_own_cancellation
from goalward._tools.tool import CALL_SITE, Tool

AROUND_CALLS: ContextVar[tuple[Recorder, Callable[[Data], AbstractContextManager[None]]]]
AROUND_CALLS = ContextVar("around_calls")
"""A job, and what plugins want entered around each of its tool calls."""


class ToolFailed(GoalwardError):
    """A tool raised before the action restarted, or a person refused the call."""


async def call_tool(recorder: Recorder, tool: Tool, arguments: Data) -> Data:
    """A call's record as a model may see it."""
    record, _ = await _recorded_call(recorder, tool, arguments)
    part = "error" if "error" in record else "result"
    if tool.max_chars is None:
        return record
    text = record[part] if isinstance(record[part], str) else to_json(record[part]).decode()
    if len(text) <= tool.max_chars:
        return record
    note = f"[Cut: these are the first {tool.max_chars} of {len(text)} characters. Ask for less.]"
    return {**record, part: f"{text[: tool.max_chars]}\n{note}"}


async def _recorded_call(
    recorder: Recorder, tool: Tool, arguments: Data, values: Data | None = None
) -> tuple[Data, Exception | None]:
    """The journal's record of a call, with `result` or `error`; and what it raised just now."""
    key = recorder.key("agent" if tool.delegates else "tool", tool.owner, tool.name, arguments)
    if known := recorder.recorded(key):
        return known, None
    opening = {"tool": tool.name, "began": datetime.now(UTC).isoformat()}
    # An action may have a platform of its own, whose jobs inherit the variable.
    job, around = AROUND_CALLS.get((None, None))
    with around({"call": key, **opening}) if around and job is recorder else nullcontext():
        outcome, raised = await _outcome(recorder, tool, key, arguments, values)
    record: Data = {**opening, "arguments": arguments, **outcome}
    await recorder.record("tool_called", key, record)
    return record, raised


async def _outcome(
    recorder: Recorder, tool: Tool, key: str, arguments: Data, values: Data | None
) -> tuple[Data, Exception | None]:
    try:
        run = (values and tool.prepare_values(values)) or tool.prepare(arguments)
        if tool.confirm and not await recorder.approve(key, tool.name, arguments):
            raise ToolFailed(f"A person refused this call to {tool.name}.")
        with nullcontext() if tool.delegates else recorder.working(), _in_call(tool, key):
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
        text = recorder.redact(text if is_ours else f"{kind}: {text}")
        if isinstance(error, Unavailable):  # It speaks for the tool alone, and not for its step.
            return {"error": text, "error_type": kind}, ToolFailed(text)
        return {"error": text, "error_type": kind}, error


async def call_directly(recorder: Recorder, tool: Tool, arguments: dict[str, Any]) -> Any:
    """A tool's result for an action's own code: the same when it comes from the journal."""
    try:
        shown = to_jsonable_python(arguments)
    except UnicodeDecodeError:
        shown = to_jsonable_python(arguments, bytes_mode="base64")
    record, raised = await _recorded_call(recorder, tool, shown, arguments)
    if "error" in record:
        raise raised or ToolFailed(record["error"])
    if "unkept" in record:
        raise BadValue(record["unkept"])
    if "kept" not in record:  # A model made this very call before.
        return adapter(tool.returns).validate_json(to_json(record["result"]))
    return decode({**record["kept"], "data": record["result"]}, TypeNames(), _form_of(tool))


def _kept(tool: Tool, result: Any) -> Data:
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
