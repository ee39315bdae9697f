"""`goalward.run`: one run, from code that doesn't await."""

import asyncio
import inspect
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar, overload

from typing_extensions import TypeForm

from goalward._declarations.errors import GoalwardError, suggest
from goalward._execution.snapshot import Run
from goalward._platform.platform import Platform

_T = TypeVar("_T")

_RUN_OPTIONS = ("planner", "budget", "caller", "id")


@overload
def run(agent: object, *inputs: object, goal: str | None = None, **options: Any) -> Run[Any]: ...
@overload
def run(agent: object, *inputs: object, goal: TypeForm[_T], **options: Any) -> Run[_T]: ...
def run(agent: object, *inputs: object, goal: Any = None, **options: Any) -> Run[Any]:
    """Run an agent, and block until it can go no further. It takes `Platform`'s options too."""
    own = {name: options.pop(name) for name in _RUN_OPTIONS if name in options}

    known = inspect.signature(Platform).parameters
    for name in options.keys() - known.keys():
        raise GoalwardError(
            f"goalward.run has no option {name}. {suggest(name, [*known, *_RUN_OPTIONS])}"
        )

    async def once() -> Run[Any]:
        async with Platform(**options) as platform:
            finished: Run[Any] = await platform.run(agent, *inputs, goal=goal, **own)
            return finished

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _beside_a_running_loop(once())
    return asyncio.run(once())


def _beside_a_running_loop(work: Coroutine[Any, Any, _T]) -> _T:
    """A notebook's cell is already within an event loop, so the run gets one in another thread."""
    started = Future[asyncio.Task[_T]]()

    async def own() -> _T:
        started.set_result(task := asyncio.create_task(work))
        return await task

    with ThreadPoolExecutor(1, "goalward-run") as thread:
        ending = thread.submit(copy_context().run, asyncio.run, own())
        try:
            return ending.result()
        finally:
            if not ending.done():  # The cell was interrupted.
                started.result().get_loop().call_soon_threadsafe(started.result().cancel)
