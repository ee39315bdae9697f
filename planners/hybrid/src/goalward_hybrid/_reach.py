"""Whether a problem has any plan at all, whatever it costs."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from functools import cache, lru_cache

from goalward import NoPlan, SearchLimit
from goalward.planning import Problem, find_plan
from goalward_goap import solve


class Reach(Enum):
    """A search that stops at its limit proves nothing either way."""

    WITHIN = auto()
    BEYOND = auto()
    UNKNOWN = auto()


async def reach_of(problem: Problem) -> Reach:
    """Where a problem's goal lies. A long search holds up no other run."""
    return await asyncio.get_running_loop().run_in_executor(_threads(), _reach_of, problem)


@cache
def _threads() -> ThreadPoolExecutor:
    """Not the loop's own pool, where long searches would hold up whatever else uses it."""
    return ThreadPoolExecutor(max_workers=64, thread_name_prefix="goalward-hybrid")


if hasattr(os, "register_at_fork"):  # A forked child has the pool, but none of its threads.
    os.register_at_fork(after_in_child=_threads.cache_clear)


@lru_cache(maxsize=256)
def _reach_of(problem: Problem) -> Reach:
    try:
        try:
            find_plan(problem)
        except SearchLimit:  # The thorough search knows more ways to show that there is none.
            solve(problem)
    except NoPlan:
        return Reach.BEYOND
    except SearchLimit:
        return Reach.UNKNOWN
    return Reach.WITHIN
