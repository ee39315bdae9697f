"""Plans that are ready to run: searched off the event loop, ordered, and kept for later runs."""

import asyncio
import os
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache

from goalward import NoPlan, SearchLimit
from goalward.planning import Operator, Plan, Problem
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
    try:
        problem = _with_gathering(problem, exact)
        return scheduled(solve(problem, exact), problem)
    except NoPlan:
        return None
    except SearchLimit:
        return _LIMIT


def _with_gathering(problem: Problem, exact: bool) -> Problem:
    """Have each step that gathers `All[…]` need as many of the producers as can run before it."""
    for name in dict.fromkeys(o.name for o in problem.operators if o.awaits):
        on_offer = frozenset[str]().union(*(o.adds for o in problem.operators))
        awaited = (
            next(o.awaits for o in problem.operators if o.name == name and o.awaits) & on_offer
        )
        if not _can_precede(problem, name, awaited, exact):
            # Some exclude each other, or wait for this very step. Those declared first go ahead.
            in_order = dict.fromkeys(f for o in problem.operators for f in sorted(o.adds & awaited))
            awaited = frozenset()
            for fact in in_order:
                awaited |= {fact} if _can_precede(problem, name, awaited | {fact}, exact) else set()
        operators = [
            _needing(o, awaited) if o.name == name and o.awaits else o for o in problem.operators
        ]
        problem = Problem(operators, problem.start, problem.goal)
    return problem


def _can_precede(problem: Problem, name: str, facts: frozenset[str], exact: bool) -> bool:
    has_run = f"{name} has gathered"
    operators = [
        replace(_needing(o, facts), adds=frozenset({has_run}))
        if o.name == name
        else replace(o, cost=0)
        for o in problem.operators
    ]
    try:
        solve(Problem(operators, problem.start, {has_run}), exact)
    except NoPlan:
        return False
    return True


def _needing(operator: Operator, facts: frozenset[str]) -> Operator:
    return replace(operator, needs=operator.needs | facts)
