"""Runs users' functions, the plain ones in threads."""

import asyncio
import inspect
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from goalward._declarations.forms import is_async

_T = TypeVar("_T")

# Users' code mostly waits for I/O, so asyncio's few threads a core would serialize it.
_AWAITED_AT_ONCE = 256

_UNFINISHED: set[Future[Any]] = set()
_SLOTS: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()


@cache
def _threads() -> ThreadPoolExecutor:
    # The limit is on the calls that are awaited, so one that was given up on holds up no other.
    return ThreadPoolExecutor(max_workers=sys.maxsize, thread_name_prefix="goalward")


if hasattr(os, "register_at_fork"):  # A forked child has the pool, but none of its threads.
    os.register_at_fork(after_in_child=_threads.cache_clear)
    os.register_at_fork(after_in_child=_UNFINISHED.clear)


async def in_thread(function: Callable[..., _T], /, *args: Any, **kwargs: Any) -> _T:
    """Call a blocking function off the event loop, with the caller's context variables."""
    loop = asyncio.get_running_loop()
    async with _SLOTS.get(loop) or _SLOTS.setdefault(loop, asyncio.Semaphore(_AWAITED_AT_ONCE)):
        future = _threads().submit(copy_context().run, _outcome, partial(function, *args, **kwargs))
        _UNFINISHED.add(future)
        future.add_done_callback(_UNFINISHED.discard)
        if (ending := asyncio.wrap_future(future)).done():
            await asyncio.sleep(0)  # What the thread left for the loop, such as events, goes first.
        return (await ending)()


def any_still_running() -> bool:
    """A thread can't be stopped, so a function outlives a step that timed out or was cancelled."""
    return bool(_UNFINISHED)


async def call_any(function: Callable[..., Any], /, **arguments: Any) -> Any:
    """Call a function that is async, plain, or plain and returns a coroutine."""
    result = function(**arguments) if is_async(function) else await in_thread(function, **arguments)
    return await result if inspect.iscoroutine(result) else result


def is_own_cancellation(error: BaseException) -> bool:
    """Whether this task is being cancelled or discarded, as opposed to some code having raised."""
    if not isinstance(error, asyncio.CancelledError | GeneratorExit):
        return False
    try:
        task = asyncio.current_task()
    except RuntimeError:  # The loop has gone, and the garbage collector is closing its tasks.
        return True
    return task is None or bool(task.cancelling())


def _outcome(job: Callable[[], _T]) -> Callable[[], _T]:
    """A function that returns or raises as the job did.

    A future would hang on `StopIteration`, and would replace `TimeoutError` and `CancelledError`.
    """
    try:
        result = job()
    except BaseException as error:
        return partial(_raise, error)
    return lambda: result


def _raise(error: BaseException) -> Any:
    if isinstance(error, StopIteration):
        raise RuntimeError("the function raised StopIteration") from error
    raise error
