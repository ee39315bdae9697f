"""Plans that are ready to run: searched off the event loop, ordered, and kept for later runs."""

import asyncio
import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache

from goalward import NoPlan, SearchLimit
from goalward.planning import Plan, Problem, with_gathering
from goalward_goap._schedule import scheduled
from goalward_goap._search import solve

# Up to this size, a search takes less time than handing it to a thread.
_TINY = 12
_LIMIT = (
    "The search for a plan reached its limit of effort before it found one. One may still exist: "
    "lift the limit with planner=goalward_goap.Goap(exact=True), or use fewer steps that revise "
    "values or clear flags."
)


async def cheapest_plan(problem: Problem, *, exact: bool) -> Plan | None:
    """The plan, or `None` where there can be none. A long search holds up no other run."""
    search = _search(problem, exact)
    found = search.result() if search.done() else await asyncio.shield(asyncio.wrap_future(search))
    if isinstance(found, str):
        raise SearchLimit(found)
    return found


@lru_cache(maxsize=256)
def _search(problem: Problem, exact: bool) -> Future[Plan | str | None]:
    if len(problem.operators) > _TINY:
        return _threads().submit(_plan, problem, exact)
    done: Future[Plan | str | None] = Future()
    done.set_result(_plan(problem, exact))
    return done


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=64, thread_name_prefix="goalward-goap")


if hasattr(os, "register_at_fork"):  # A forked child has the pool, but none of its threads.
    os.register_at_fork(after_in_child=_threads.cache_clear)
    os.register_at_fork(after_in_child=_search.cache_clear)


def _plan(problem: Problem, exact: bool) -> Plan | str | None:
    for gathering in with_gathering(problem):
        try:
            return scheduled(solve(gathering, exact), gathering)
        except NoPlan:
            continue
        except SearchLimit:
            return _LIMIT
    return None
