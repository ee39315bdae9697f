"""What a task must cost at least, and what it might cost, if nothing is ever removed."""

from collections.abc import Iterable, Sequence
from heapq import heapify, heappop, heappush
from math import inf
from typing import NamedTuple

from goalward_goap._search.effort import Effort
from goalward_goap._search.task import Task

# As a weight: the step may not be used. As a depth or a support: it was not reached.
OUT = -1

_ALWAYS = 0


class Cut(NamedTuple):
    """Steps of which every plan has one, and the share of their weight that is charged for it."""

    share: int
    steps: list[int]


class Graph:
    """A task as lists: steps go by their position, and facts by small numbers of their own."""

    def __init__(self, task: Task, effort: Effort) -> None:
        self.effort = effort
        self._number = {fact: at for at, fact in enumerate(sorted(task.facts), _ALWAYS + 1)}
        self.needs = [self._numbers(step.needs) or [_ALWAYS] for step in task.steps]
        self.adds = [self._numbers(step.adds) for step in task.steps]
        self.removes = [self._numbers(step.removes) for step in task.steps]
        self.start = [_ALWAYS, *self._numbers(task.start)]
        self.goal = self._numbers(task.goal)
        self.consumers = self._by_fact(self.needs)
        self.producers = self._by_fact(self.adds)
        self.removers = self._by_fact(self.removes)
        self._need_counts = list(map(len, self.needs))
        self._size = len(self.needs) + sum(self._need_counts) + sum(map(len, self.adds))

    def cuts(
        self, start: Iterable[int], goal: Sequence[int], weights: list[int], enough: float
    ) -> list[Cut] | None:
        """LM-cut: the shares sum to a lower bound, and are taken out of `weights`.

        None if the goal is out of reach, or the bound comes to `enough`. The steps that would take
        it that far are marked `OUT`.
        """
        depth, support = self._depths(start, weights)
        if any(depth[fact] == OUT for fact in goal):
            return None
        cuts, total = [], 0
        while depth[deepest := max(goal, key=depth.__getitem__, default=_ALWAYS)]:
            steps = self._cut(deepest, support, weights)
            share = min(map(weights.__getitem__, steps))
            total += share
            if total >= enough:
                return None
            cuts.append(Cut(share, steps))
            for step in steps:
                weights[step] -= share
            self._lower_depths(steps, depth, support, weights)
            self.effort.spent += len(goal) // 4
        if enough < inf:
            for step, source in enumerate(support):
                if source == OUT or total + depth[source] + weights[step] >= enough:
                    weights[step] = OUT
        return cuts

    def quick_plan(self, start: Iterable[int], weights: Sequence[int]) -> list[int] | None:
        """Steps that reach the goal, each the cheapest way to some fact taken alone."""
        producer = self._cheapest_producers(start, weights)
        if any(fact not in producer for fact in self.goal):
            return None
        chosen, wanted = dict[int, None](), list(self.goal)
        for fact in wanted:
            if (step := producer[fact]) != OUT and step not in chosen:
                chosen[step] = None
                wanted += self.needs[step]
        return list(chosen)

    def is_plan(self, steps: Sequence[int]) -> bool:
        """Whether these steps alone can reach the goal."""
        missing = {step: self._need_counts[step] for step in steps}
        reached, queue = set(self.start), list(self.start)
        for fact in queue:
            for step in self.consumers[fact]:
                if step in missing:
                    missing[step] -= 1
                    if not missing[step]:
                        queue += [new for new in self.adds[step] if new not in reached]
                        reached.update(self.adds[step])
        self.effort.spent += 4 * len(queue) + len(steps)
        return reached.issuperset(self.goal)

    def _depths(self, start: Iterable[int], weights: list[int]) -> tuple[list[int], list[int]]:
        """h-max for each fact, and for each step its support: the deepest of its needs."""
        adds, consumers, missing = self.adds, self.consumers, self._need_counts.copy()
        depth, support = [OUT] * len(consumers), [OUT] * len(adds)
        queue = [(0, fact) for fact in start]
        for _, fact in queue:
            depth[fact] = 0
        heapify(queue)
        while queue:
            here, fact = heappop(queue)
            if here > depth[fact]:
                continue
            for step in consumers[fact]:
                missing[step] -= 1
                if not missing[step] and weights[step] != OUT:
                    support[step] = fact
                    there = here + weights[step]
                    for added in adds[step]:
                        if there < depth[added] or depth[added] == OUT:
                            depth[added] = there
                            heappush(queue, (there, added))
        self.effort.spent += self._size // 2
        return depth, support

    def _cut(self, deepest: int, support: list[int], weights: list[int]) -> list[int]:
        """The steps that lead into the zone from which `deepest` is free."""
        zone, queue, entering = {deepest}, [deepest], set[int]()
        for fact in queue:
            for step in self.producers[fact]:
                if (source := support[step]) == OUT or source in zone:
                    continue
                if weights[step]:
                    entering.add(step)
                else:
                    zone.add(source)
                    queue.append(source)
        self.effort.spent += 8 + len(queue) + 2 * len(entering)
        return [step for step in entering if support[step] not in zone]

    def _lower_depths(
        self, cheaper: list[int], depth: list[int], support: list[int], weights: list[int]
    ) -> None:
        """Bring `_depths` up to date after some steps got cheaper."""
        needs, adds, consumers, depth_of = self.needs, self.adds, self.consumers, depth.__getitem__
        queue: list[tuple[int, int]] = []
        steps, visits = cheaper, 0
        while True:
            for step in steps:
                support[step] = source = max(needs[step], key=depth_of)
                there = depth[source] + weights[step]
                for added in adds[step]:
                    if there < depth[added]:
                        depth[added] = there
                        heappush(queue, (there, added))
            visits += 1 + len(steps)
            if not queue:
                break
            here, fact = heappop(queue)
            steps = [] if here > depth[fact] else [s for s in consumers[fact] if support[s] == fact]
        self.effort.spent += 2 * visits

    def _cheapest_producers(self, start: Iterable[int], weights: Sequence[int]) -> dict[int, int]:
        """By h-add: a step costs its weight and the sum of what its needs cost."""
        missing, total = self._need_counts.copy(), list(weights)
        producer: dict[int, int] = {}
        queue = sorted((0, OUT, fact) for fact in start)
        while queue:
            here, source, fact = heappop(queue)
            if fact in producer:
                continue
            producer[fact] = source
            for step in self.consumers[fact]:
                missing[step] -= 1
                total[step] += here
                if not missing[step] and weights[step] != OUT:
                    for added in self.adds[step]:
                        if added not in producer:
                            heappush(queue, (total[step], step, added))
        self.effort.spent += self._size
        return producer

    def _numbers(self, facts: Iterable[int]) -> list[int]:
        return sorted(self._number[fact] for fact in facts if fact in self._number)

    def _by_fact(self, lists: list[list[int]]) -> list[list[int]]:
        steps: list[list[int]] = [[] for _ in range(len(self._number) + 1)]
        for step, facts in enumerate(lists):
            for fact in facts:
                steps[fact].append(step)
        return steps
