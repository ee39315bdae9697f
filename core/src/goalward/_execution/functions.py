"""Calls a user's function that is a step or an undo, as often as its `retry` allows."""

import asyncio
from collections.abc import Awaitable, Callable
from types import CoroutineType, MethodType
from typing import Any

from goalward._ai.failures import back_off
from goalward._declarations.blueprint import Call
from goalward._declarations.codec import BadValue
from goalward._declarations.errors import (
    DefinitionError,
    ErrorMark,
    GoalwardError,
    Missing,
    Unavailable,
    marks_of,
)
from goalward._declarations.vocabulary import Retry
from goalward._execution.failures import TimedOut, describe_error
from goalward._execution.scope import Scope
from goalward._journal.payloads import StepRetried
from goalward._kernel.attempts import UNDO
from goalward._tools.threads import in_thread


class Lapsed(GoalwardError):
    """What a step was started on has changed, before its code could run."""


async def call_function(scope: Scope, call: Call, arguments: dict[str, Any]) -> Any:
    """The function's result. It gets its services, and a plain one runs in a thread."""
    function = MethodType(call.function, scope.agent.instance) if call.takes_self else call.function
    value: Any
    if call.services:
        value = scope.services.call(function, call.services, arguments)
    elif call.is_async:
        value = function(**arguments)
    else:
        value = await in_thread(function, **arguments)
    try:
        return await value if isinstance(value, CoroutineType) else value
    finally:
        if scope.open_streams:
            await scope.leave_streams()


async def with_retries(
    scope: Scope, retry: Retry | None, one_try: Callable[[], Awaitable[Any]]
) -> Any:
    """The result of the first try that has one. Tries before a restart count too."""
    while True:
        try:
            return await one_try()
        except Exception as error:
            failures = scope.calls.retries + 1
            if not may_retry(retry, error) or (retry and failures >= retry.attempts):
                raise
            described = describe_error(error, scope.redact)
            attempt = scope.id.removeprefix(UNDO)
            await scope.record(
                ("step_retried", StepRetried(scope=scope.id, attempt=attempt, error=described))
            )
            scope.occurrences.clear()
            scope.callers.clear()
            await back_off(scope.tree.host.settings._core.backoff, failures)


async def within(seconds: float | None, work: Callable[[], Awaitable[Any]]) -> Any:
    """The result of some work, unless that takes too long."""
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await work()
    except TimeoutError:
        if deadline.expired():
            raise TimedOut(f"it timed out after {seconds:g} seconds") from None
        raise


def may_retry(retry: Retry | None, error: BaseException) -> bool:
    """Not if another try is pointless, unsafe, or would multiply an inner layer's retries."""
    is_pointless = isinstance(error, DefinitionError | Missing | Unavailable | BadValue | Lapsed)
    is_final = is_pointless or marks_of(error) - {ErrorMark.HOLDS_EFFECTS}
    return retry is not None and isinstance(error, retry.on) and not is_final
