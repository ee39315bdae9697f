"""The form in which the search sees a problem: numbered facts, whole weights, nothing forbidden."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Facts = frozenset[int]
NOTHING: Facts = frozenset()

# A weight is `cost * PER_COST + 1`, so a sum of weights orders plans by cost and then by length.
PER_COST = 1 << 32

# Settling ties takes a digit of weight for each step, and turns every tie into a search.
MOST_STEPS_FOR_EXACT_TIES = 64


class Step(NamedTuple):
    """An operator, known by its place in the declared order. It never removes what it adds."""

    place: int
    weight: int
    needs: Facts
    adds: Facts
    removes: Facts


Steps = Sequence[Step]


class Task(NamedTuple):
    """Steps in declared order, the facts that hold, and the facts to end with."""

    steps: tuple[Step, ...]
    start: Facts
    goal: Facts

    @property
    def volatile(self) -> Facts:
        """The facts that some step removes. All others are stable: once true, they stay so."""
        return union(step.removes for step in self.steps)

    @property
    def facts(self) -> Facts:
        """Every fact that could hold or is asked for."""
        return union(step.needs | step.adds for step in self.steps) | self.start | self.goal

    @property
    def is_small(self) -> bool:
        """Whether ties between plans are settled exactly."""
        return len(self.steps) <= MOST_STEPS_FOR_EXACT_TIES

    def relaxed(self, keep: Facts = NOTHING) -> "Task":
        """The easier task in which no facts are removed, other than `keep`."""
        steps = (Step(*step[:4], step.removes & keep) for step in self.steps)
        return Task(tuple(steps), self.start, self.goal)

    def own(self, plan: Steps) -> list[Step]:
        """This task's versions of the steps of a plan for a task derived from it."""
        by_place = {step.place: step for step in self.steps}
        return [by_place[step.place] for step in plan]

    def weights(self, *, repeats: bool) -> list[int]:
        """A weight for each step; in a small task, their sums order plans just as `rank` does."""
        if not self.is_small:
            return [step.weight for step in self.steps]
        digit, count = 32 if repeats else 1, len(self.steps)
        return [
            (step.weight << digit * count + 1) - (1 << digit * (count - 1 - at))
            for at, step in enumerate(self.steps)
        ]


def weight_of(plan: Steps) -> int:
    """A plan's cost and length, as one number."""
    return sum(step.weight for step in plan)


def rank(plan: Steps) -> tuple[int, list[int]]:
    """Lower is better: cheaper, then shorter, then declared first."""
    return weight_of(plan), sorted(step.place for step in plan)


def union(sets: Iterable[Facts]) -> Facts:
    """The facts in any of the sets."""
    return NOTHING.union(*sets)


def positions(sets: Iterable[Iterable[int]]) -> defaultdict[int, list[int]]:
    """For each fact, the positions of the sets that have it."""
    found = defaultdict[int, list[int]](list)
    for at, facts in enumerate(sets):
        for fact in facts:
            found[fact].append(at)
    return found


def mask(numbers: Iterable[int]) -> int:
    """Distinct numbers as the bits of one."""
    return sum(1 << number for number in numbers)


def bits(number: int) -> list[int]:
    """The inverse of `mask`."""
    return [at for at, digit in enumerate(bin(number)[:1:-1]) if digit == "1"]
