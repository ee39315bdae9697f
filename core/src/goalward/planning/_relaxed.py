"""A problem in numbers, and what could be done in it if nothing were ever removed."""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from typing import TypeAlias

from goalward.planning._problem import Problem

State: TypeAlias = frozenset[int]

# So that a problem that is large but easy doesn't run out.
_FREE_SKETCHES = 8


class Spent(Exception):
    """The work that was allowed has been done."""


class Relaxed:
    """Operators go by position. A forbidden fact has an opposite, which is needed instead."""

    def __init__(self, problem: Problem) -> None:
        operators = problem.operators
        needed = problem.goal.union(*(operator.needs for operator in operators))
        forbidden = frozenset[str]().union(*(operator.forbids for operator in operators))
        # Sorted, so that nothing depends on how strings hash.
        holds = {fact: number for number, fact in enumerate(sorted(needed))}
        lacks = {fact: number for number, fact in enumerate(sorted(forbidden), len(needed))}

        def facts(true: frozenset[str], false: frozenset[str]) -> State:
            opposites = map(lacks.__getitem__, false & forbidden)
            return frozenset(sorted((*map(holds.__getitem__, true & needed), *opposites)))

        self.needs = [facts(each.needs, each.forbids) for each in operators]
        self.adds = [facts(each.adds, each.removes - each.adds) for each in operators]
        self.removes = [facts(each.removes - each.adds, each.adds) for each in operators]
        self.start = facts(problem.start, forbidden - problem.start)
        self.goal = facts(problem.goal, frozenset())
        self._costs = [operator.cost for operator in operators]
        self._allowance = 0
        self._use(range(len(operators)))

    def allow(self, effort: int) -> None:
        """Set how much more work may be done."""
        self._allowance = effort + _FREE_SKETCHES * self._size

    def spend(self, work: int) -> None:
        """Count some work. Raises `Spent` if that was too much."""
        self._allowance -= work
        if self._allowance < 0:
            raise Spent

    def runnable(self, state: State) -> Iterator[int]:
        """The steps that can run, and would add something."""
        return (s for s in self._steps if self.needs[s] <= state and not self.adds[s] <= state)

    def after(self, state: State, steps: Iterable[int]) -> State:
        """The state once some steps have run."""
        self.spend(4 + len(state) // 8)
        facts = set(state)
        for step in steps:
            facts -= self.removes[step]
            facts |= self.adds[step]
        return frozenset(facts)

    def sketch(self, state: State) -> list[int] | None:
        """Steps that would reach the goal if they removed nothing. `None` is a dead end."""
        makers = self._makers(state)
        if not self.goal <= makers.keys():
            return None
        chosen: set[int] = set()
        wanted = list(self.goal)
        for fact in wanted:
            if (step := makers[fact]) is not None and step not in chosen:
                chosen.add(step)
                wanted += self.needs[step]
        return [step for step in dict.fromkeys(makers.values()) if step in chosen]

    def drop_ruinous_steps(self) -> None:
        """Leave out each step after which the goal is lost, whatever else holds by then."""
        possible = frozenset(self._makers(self.start))
        if len(self.goal) == 1:  # No step comes after the one that reaches it.
            possible -= self.goal
        renewable = frozenset[int]().union(*(self.adds[step] for step in self._steps))
        # Only a loss that has no maker is worth following up. Steps that share one go together.
        alike: dict[State, list[int]] = {}
        for step in self._steps:
            lost = self.removes[step] & (possible - renewable - self.needs[step])
            if lost and self.adds[step].isdisjoint(self.goal):
                alike.setdefault(lost, []).append(step)
        ruinous: set[int] = set()
        for steps in alike.values():
            gone = frozenset.intersection(*(self.removes[step] for step in steps))
            if not self.goal <= self._makers(possible - gone).keys():
                ruinous.update(steps)
        self._use([step for step in self._steps if step not in ruinous])

    def _use(self, steps: Iterable[int]) -> None:
        self._steps = list(steps)
        self._takers: dict[int, list[int]] = {}
        for step in self._steps:
            for fact in self.needs[step]:
                self._takers.setdefault(fact, []).append(step)
        self._size = sum(4 + len(self.needs[s]) + len(self.adds[s]) // 8 for s in self._steps)

    def _makers(self, state: State) -> dict[int, int | None]:
        """For each fact in reach, the step that gives it most cheaply, in the order found."""
        self.spend(self._size)
        makers: dict[int, int | None] = dict.fromkeys(state)
        missing = {step: len(self.needs[step] - state) for step in self._steps}
        totals = self._costs.copy()
        queue = sorted((totals[step], step) for step, lacks in missing.items() if not lacks)
        reached = set(state)
        while queue:
            total, step = heappop(queue)
            for fact in self.adds[step] - reached:
                makers[fact] = step
                for taker in self._takers.get(fact, ()):
                    missing[taker] -= 1
                    totals[taker] += total
                    if not missing[taker]:
                        heappush(queue, (totals[taker], taker))
            reached |= self.adds[step]
        return makers
