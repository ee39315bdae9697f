"""From a problem to a task, leaving out the operators that can't run or can't help."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TypeVar

from goalward.planning import Operator, Problem
from goalward_goap._search.task import NOTHING, PER_COST, Facts, Step, Task

_Fact = TypeVar("_Fact", bound=Hashable)

COST_UNITS = 10**9


def reachable(
    needs: Sequence[frozenset[_Fact]], adds: Sequence[frozenset[_Fact]], start: Iterable[_Fact]
) -> tuple[list[int], set[_Fact]]:
    """The positions that could run and the facts that could hold, if nothing were removed."""
    reached, runnable = set(start), []
    # Each waits on one need at a time, so most of a large catalogue is looked at only once.
    waiting = defaultdict[_Fact, list[tuple[int, Iterator[_Fact]]]](list)
    queue = list(enumerate(map(iter, needs)))
    for entry in queue:
        for fact in entry[1]:
            if fact not in reached:
                waiting[fact].append(entry)
                break
        else:
            runnable.append(entry[0])
            for fact in adds[entry[0]] - reached:
                reached.add(fact)
                queue += waiting.pop(fact, ())
    return sorted(runnable), reached


def unreachable_goals(problem: Problem) -> list[str]:
    """The goal's facts that no chain of operators gives."""
    return sorted(problem.goal - _reachable_in(problem)[1])


def encode(problem: Problem) -> Task:
    """The same problem, in which each forbidden fact has an opposite that is needed instead."""
    places = _reachable_in(problem)[0]
    operators = [problem.operators[place] for place in places]
    needed = problem.goal.union(*(operator.needs for operator in operators))
    forbidden = frozenset[str]().union(*(operator.forbids for operator in operators))
    holds, lacks = _Numbering(needed, 0), _Numbering(forbidden, len(needed))
    steps = (_step(place, problem.operators[place], holds, lacks) for place in places)
    start = holds(problem.start) | lacks(forbidden - problem.start)
    return Task(tuple(steps), start, holds(problem.goal))


def cost_units(cost: float) -> int:
    """A cost in billionths."""
    # Past a million, a float's product with a billion is no longer good to the last unit.
    return round((cost if cost < 1e6 else Fraction(str(cost))) * COST_UNITS)


class _Numbering:
    """Numbers facts in sorted order, so that nothing later depends on how strings hash."""

    def __init__(self, facts: frozenset[str], first: int) -> None:
        self._facts = facts
        self._number = {fact: number for number, fact in enumerate(sorted(facts), first)}

    def __call__(self, facts: frozenset[str]) -> Facts:
        if not facts:
            return NOTHING
        return frozenset(sorted(map(self._number.__getitem__, facts & self._facts)))


def _reachable_in(problem: Problem) -> tuple[list[int], set[str]]:
    needs = [operator.needs for operator in problem.operators]
    return reachable(needs, [operator.adds for operator in problem.operators], problem.start)


def _step(place: int, operator: Operator, holds: _Numbering, lacks: _Numbering) -> Step:
    weight = cost_units(operator.cost) * PER_COST + 1
    gone = operator.removes - operator.adds
    needs = holds(operator.needs) | lacks(operator.forbids)
    adds = holds(operator.adds) | lacks(gone)
    return Step(place, weight, needs, adds - needs, holds(gone) | lacks(operator.adds))
