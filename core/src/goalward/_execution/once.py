"""`ctx.once`: a function that is called one time, however often its action starts."""

import asyncio
from collections.abc import Awaitable, Callable

from goalward._declarations.errors import DefinitionError, GoalwardError, Unavailable, text_of
from goalward._execution.questions import ask_about_doubt
from goalward._execution.scope import Scope
from goalward._journal.events import Data
from goalward._kernel.fold_calls import entry_mark
from goalward._kernel.state import PLANNER


async def call_once(
    scope: Scope,
    name: str,
    own_name: str,
    call: Callable[[], Awaitable[object]],
    keep: Callable[[object], Data],
    *,
    is_repeatable: bool,
) -> Data:
    """The record of a call's result. `own_name` is its name among all those of the attempt."""
    label = f"ctx.once({name!r})"
    _check_that_the_order_is_fixed(scope, own_name, label)
    key = scope.key("once", own_name)
    if record := scope.recorded(key):
        return record
    if is_repeatable:
        await scope.record(
            "once_called", key, record := {"name": name, "value": keep(await call())}
        )
        return record
    entry = scope.recorded(entry_mark(key)) or {"count": 0, "ended": ""}
    same, _, number = key.rpartition(":")
    if entry.get("ended") and scope.recorded(entry_mark(f"{same}:{int(number) + 1}")):
        raise GoalwardError(
            f"{label} raised {entry['ended']}, and was then called again, so there is no telling "
            "whether that was another try. Give each effect its own name, and retry with retry=."
        )
    try:
        if "ended" not in entry and scope.id != PLANNER:
            await ask_about_doubt(scope, f"doubt:{key}:{entry['count']}", label, "was cut off", {})
        entered = {"name": name, "count": entry["count"] + 1}
        await scope.record("call_entered", entry_mark(key), entered)
        result = await _noting_errors(scope, key, name, call)
        await scope.record("once_called", key, record := {"name": name, "value": keep(result)})
    except BaseException:
        if scope.is_live and "ended" not in (scope.recorded(entry_mark(key)) or {}):
            scope.occurrences[same] -= 1  # If the action calls it again, that is this very call.
        raise
    return record


async def _noting_errors(
    scope: Scope, key: str, name: str, call: Callable[[], Awaitable[object]]
) -> object:
    try:
        return await call()
    except Exception as error:
        await scope.record("once_raised", key, {"name": name, "error": type(error).__name__})
        has_acted = any("value" in made for made in scope.run.calls[scope.id].values())
        if isinstance(error, Unavailable) and has_acted:  # It can't speak for the earlier calls.
            raise GoalwardError(
                f"ctx.once({name!r}) raised Unavailable: {text_of(error)}"
            ) from error
        raise


def _check_that_the_order_is_fixed(scope: Scope, name: str, label: str) -> None:
    """Calls of one name are told apart by their order, which two tasks leave to chance."""
    task = asyncio.current_task()
    if scope.callers.setdefault(name, task) is not task:
        raise DefinitionError(
            f"{label} is called from two tasks, so after a restart one could get the other's "
            'result. Give each call its own name, such as f"charge {order.id}".'
        )
