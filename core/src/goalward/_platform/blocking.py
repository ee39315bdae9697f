"""`goalward.run`: one run, from code that isn't async."""

import asyncio
import inspect
from typing import Any, TypeVar, overload

from typing_extensions import TypeForm

from goalward._declarations.errors import GoalwardError, suggest
from goalward._engine.snapshot import Run
from goalward._platform.platform import Platform

_T = TypeVar("_T")

_RUN_OPTIONS = ("planner", "budget", "caller", "id")


@overload
def run(agent: object, *inputs: object, goal: str | None = None, **options: Any) -> Run[Any]: ...
@overload
def run(agent: object, *inputs: object, goal: TypeForm[_T], **options: Any) -> Run[_T]: ...
def run(agent: object, *inputs: object, goal: Any = None, **options: Any) -> Run[Any]:
    """Run an agent from code that isn't async. It takes `Platform`'s options too."""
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
        raise GoalwardError(
            "goalward.run can't be used inside an event loop. There, write "
            "`async with Platform() as platform: await platform.run(…)`."
        )
    return asyncio.run(once())
