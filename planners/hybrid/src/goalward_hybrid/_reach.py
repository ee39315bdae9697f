"""Whether a problem has any plan at all, whatever it costs."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from functools import cache, lru_cache

from goalward import NoPlan, SearchLimit
from goalward.planning import Problem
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
    if _is_reached_blindly(problem):
        return Reach.WITHIN
    try:
        solve(problem)
    except NoPlan:
        return Reach.BEYOND
    except SearchLimit:
        return Reach.UNKNOWN
    return Reach.WITHIN


def _is_reached_blindly(problem: Problem) -> bool:
    """Taking whatever applies mostly gets there, and spares a search for the cheapest way."""
    facts, unused = set(problem.start), list(problem.operators)
    while True:
        blocked = []
        for operator in unused:
            if operator.needs <= facts and operator.forbids.isdisjoint(facts):
                facts -= operator.removes
                facts |= operator.adds
            else:
                blocked.append(operator)
            if problem.goal <= facts:
                return True
        if len(blocked) == len(unused):
            return False
        unused = blocked
