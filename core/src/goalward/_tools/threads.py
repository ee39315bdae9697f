"""Runs users' functions, the plain ones in threads."""

import asyncio
import inspect
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import Any, TypeVar

from goalward._declarations.forms import is_async

_T = TypeVar("_T")

_UNFINISHED: set[Future[Any]] = set()


@cache
def _threads() -> ThreadPoolExecutor:
    # Users' code mostly waits for I/O, so asyncio's few threads a core would serialize it.
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="goalward")


if hasattr(os, "register_at_fork"):  # A forked child has the pool, but none of its threads.
    os.register_at_fork(after_in_child=_threads.cache_clear)
    os.register_at_fork(after_in_child=_UNFINISHED.clear)


async def in_thread(function: Callable[..., _T], /, *args: Any, **kwargs: Any) -> _T:
    """Call a blocking function off the event loop, with the caller's context variables."""
    job = partial(copy_context().run, _without_stop_iteration, partial(function, *args, **kwargs))
    future = _threads().submit(job)
    _UNFINISHED.add(future)
    future.add_done_callback(_UNFINISHED.discard)
    if (ending := asyncio.wrap_future(future)).done():
        await asyncio.sleep(0)  # What the thread has left for the loop, such as events, goes first.
    return await ending


def any_still_running() -> bool:
    """A thread can't be stopped, so a function outlives a step that timed out or was cancelled."""
    return bool(_UNFINISHED)


async def call_any(function: Callable[..., Any], /, **arguments: Any) -> Any:
    """Call a function that is async, plain, or plain and returns a coroutine."""
    result = function(**arguments) if is_async(function) else await in_thread(function, **arguments)
    return await result if inspect.iscoroutine(result) else result


def _without_stop_iteration(job: Callable[[], _T]) -> _T:
    # An asyncio future can't hold StopIteration: whoever awaited it would wait forever.
    try:
        return job()
    except StopIteration as error:
        raise RuntimeError("the function raised StopIteration") from error
