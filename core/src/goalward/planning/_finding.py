"""Finds some plan, quickly, with no thought of proving it cheapest.

The search is greedy. At each state it works out a plan as if nothing were ever removed, and runs
as much of that as really works, so a long stretch of easy steps costs one visit.
"""

from collections import Counter
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

from goalward._declarations.errors import NoPlan, SearchLimit
from goalward.planning._plan import Plan
from goalward.planning._problem import Problem
from goalward.planning._relaxed import Relaxed, Spent, State

_Trail = dict[State, tuple[State, list[int]] | None]


def find_plan(problem: Problem, effort: int = 300_000) -> Plan:
    """A plan with no needless step, but perhaps not the cheapest, or else `NoPlan`.

    `effort` is a count of work, beyond a share for each operator. `SearchLimit` means that it ran
    out before there was an answer.
    """
    task = Relaxed(problem)
    try:
        try:
            task.allow(effort // 4)
            found = _search(task)
        except Spent:
            task.allow(effort)
            task.drop_ruinous_steps()
            found = _search(task)
    except Spent:
        raise SearchLimit("The search reached its limit of effort, with no plan found.") from None
    if found is None:
        raise NoPlan("No order of the operators reaches the goal.")
    operators = [problem.operators[step] for step in _trimmed(task, found)]
    names, cost = (each.name for each in operators), sum(each.cost for each in operators)
    return Plan(names, cost, optimal=not operators, operators=operators)


def _search(task: Relaxed) -> list[int] | None:
    trail: _Trail = {}
    oldest_first = count()
    # A state is made only when its turn comes, and waits under its parent's estimate.
    queue: list[tuple[int, int, int, State | None, list[int]]] = [(0, 0, 0, None, [])]
    while queue:
        *_, before, steps = heappop(queue)
        state = task.start if before is None else task.after(before, steps)
        if state in trail:
            continue
        trail[state] = None if before is None else (before, steps)
        if task.goal <= state:
            return _path(state, trail)
        if (sketch := task.sketch(state)) is None:
            continue
        if len(stretch := list(_stretch(task, state, sketch))) > 1:
            heappush(queue, (len(sketch) - len(stretch), 0, next(oldest_first), state, stretch))
        helpful = set(sketch)
        for step in task.runnable(state):
            heappush(queue, (len(sketch), step not in helpful, next(oldest_first), state, [step]))
    return None


def _stretch(task: Relaxed, state: State, sketch: list[int]) -> Iterator[int]:
    """As much of a sketch as can run. A step goes late if another would spoil its work."""
    spoilers = Counter(f for step in sketch for f in task.removes[step] - task.needs[step])
    takers = Counter(fact for step in sketch for fact in task.needs[step])

    def lateness(step: int) -> tuple[bool, bool]:
        is_spoiled = any(spoilers[fact] and takers[fact] for fact in task.adds[step])
        return is_spoiled, any(takers[f] > (f in task.needs[step]) for f in task.removes[step])

    facts, left = set(state), sorted(sketch, key=lateness)
    while (step := next((s for s in left if task.needs[s] <= facts), None)) is not None:
        task.spend(1 + left.index(step))
        left.remove(step)
        facts -= task.removes[step]
        facts |= task.adds[step]
        yield step


def _path(state: State, trail: _Trail) -> list[int]:
    backwards: list[int] = []
    while link := trail[state]:
        state, steps = link
        backwards += reversed(steps)
    return backwards[::-1]


def _trimmed(task: Relaxed, plan: list[int]) -> list[int]:
    """The steps that give what a later one, or the goal, then finds."""
    givers: dict[int, int] = {}
    held, sources = set(task.start), []
    for position, step in enumerate(plan):
        sources.append({givers[fact] for fact in task.needs[step] if fact in givers})
        held -= task.removes[step]
        givers |= dict.fromkeys(task.adds[step] - held, position)
        held |= task.adds[step]
    wanted = {givers[fact] for fact in task.goal if fact in givers}
    for position in reversed(range(len(plan))):
        wanted |= sources[position] if position in wanted else set()
    return [plan[position] for position in sorted(wanted)]
