"""Runs users' functions, the plain ones in threads."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from goalward._declarations.forms import is_async

_T = TypeVar("_T")

# Users' code mostly waits for I/O, so asyncio's pool of a few threads a core would serialize it.
_THREADS = ThreadPoolExecutor(max_workers=256, thread_name_prefix="goalward")
_UNFINISHED: set[Future[Any]] = set()


async def in_thread(function: Callable[..., _T], /, *args: Any, **kwargs: Any) -> _T:
    """Call a blocking function off the event loop, with the caller's context variables."""
    job = partial(copy_context().run, _without_stop_iteration, partial(function, *args, **kwargs))
    future = _THREADS.submit(job)
    _UNFINISHED.add(future)
    future.add_done_callback(_UNFINISHED.discard)
    return await asyncio.wrap_future(future)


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
