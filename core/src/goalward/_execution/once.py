"""`ctx.once`: a function that is called one time, however often its action starts."""

import asyncio
from collections.abc import Awaitable, Callable

from goalward._declarations.errors import DefinitionError, GoalwardError, Unavailable, text_of
from goalward._declarations.values import Record
from goalward._execution.questions import ask_about_doubt
from goalward._execution.scope import Scope
from goalward._journal.payloads import OnceCalled, OnceRaised
from goalward._kernel.attempts import PLANNER, UNDO
from goalward._tools.recorder import Call


async def call_once(
    scope: Scope,
    name: str,
    own_name: str,
    function: Callable[[], Awaitable[object]],
    keep: Callable[[object], Record],
    *,
    is_repeatable: bool,
) -> Record:
    """The record of a call's result. `own_name` is its name among all those of the attempt."""
    _check_that_the_order_is_fixed(scope, own_name, f"ctx.once({name!r})")
    key = scope.key("once", own_name)

    async def perform() -> OnceCalled:
        result = await (function() if is_repeatable else _guarded(scope, key, name, function))
        return OnceCalled(scope=scope.id, call=key, name=name, value=keep(result))

    try:
        return (await scope.call(Call("once_called", key, {"name": name}, perform)))["value"]
    except BaseException:
        entry = scope.calls.entries.get(key)
        if scope.is_live and not is_repeatable and (entry is None or entry.ended is None):
            # If the action calls it again, that is this very call.
            scope.occurrences[key.rpartition(":")[0]] -= 1
        raise


async def _guarded(
    scope: Scope, key: str, name: str, function: Callable[[], Awaitable[object]]
) -> object:
    label, entry = f"ctx.once({name!r})", scope.calls.entries.get(key)
    same, _, number = key.rpartition(":")
    if entry and entry.ended and f"{same}:{int(number) + 1}" in scope.calls.entries:
        raise GoalwardError(
            f"{label} raised {entry.ended}, and was then called again, so there is no telling "
            "whether that was another try. Give each effect its own name, and retry with retry=."
        )
    if entry and entry.ended is None and scope.id.startswith(UNDO):
        raise GoalwardError(
            f"{label} was cut off, and may have taken effect. Check before a retry."
        )
    if entry and entry.ended is None and scope.id != PLANNER:
        await ask_about_doubt(scope, f"doubt:{key}:{entry.count}", label, "was cut off", {})
    await scope.enter(key, entry.count + 1 if entry else 1, name=name)
    try:
        return await function()
    except Exception as error:
        raised = OnceRaised(scope=scope.id, call=key, name=name, error=type(error).__name__)
        await scope.record(("once_raised", raised))
        has_acted = any("value" in made for made in scope.calls.results.values())
        if isinstance(error, Unavailable) and has_acted:  # It can't speak for the earlier calls.
            raise GoalwardError(f"{label} raised Unavailable: {text_of(error)}") from error
        raise


def _check_that_the_order_is_fixed(scope: Scope, name: str, label: str) -> None:
    """Calls of one name are told apart by their order, which two tasks leave to chance."""
    task = asyncio.current_task()
    if scope.callers.setdefault(name, task) is not task:
        raise DefinitionError(
            f"{label} is called from two tasks, so after a restart one could get the other's "
            'result. Give each call its own name, such as f"charge {order.id}".'
        )
