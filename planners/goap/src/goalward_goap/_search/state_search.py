"""Search over states, for the tasks in which the order of steps matters."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from math import inf

from goalward_goap._search.bound import OUT, Graph
from goalward_goap._search.effort import Effort
from goalward_goap._search.task import Step, Task, bits, mask

# For each state, the state before it and the steps between them.
_Trail = dict[int, tuple[int, list[int]]]


def best_sequence(task: Task, effort: Effort) -> list[Step] | None:
    """The best plan, by A* with LM-cut, or None if there is none. Raises `OutOfEffort`."""
    effort.lower_hopes()
    space = _Space(task, effort)
    newest_first = count(0, -1)
    spent, bounds = {space.start: 0}, dict[int, int | None]()
    trail: _Trail = {}
    queue = [(0, 0, 0, space.start)]
    while queue:
        effort.check_proof()
        total, _, so_far, state = heappop(queue)
        if so_far > spent[state]:
            continue
        if space.is_goal(state):
            return space.path(state, trail)
        # A state waits under its parent's bound, since most never come up to have their own.
        if state not in bounds:
            bounds[state] = space.bound(state)
        if (bound := bounds[state]) is None:
            continue
        if so_far + bound > total:
            heappush(queue, (so_far + bound, next(newest_first), so_far, state))
            continue
        for after, steps in space.successors(state):
            weight = so_far + sum(space.weights[step] for step in steps)
            if weight < spent.get(after, inf):
                spent[after], trail[after] = weight, (state, steps)
                heappush(queue, (max(total, weight), next(newest_first), weight, after))
    return None


def any_sequence(task: Task, effort: Effort) -> list[Step] | None:
    """Some plan, by greedy search, or None if there is none. Raises `OutOfEffort`."""
    space = _Space(task, effort)
    trail: _Trail = {}
    oldest_first = count()
    queue = [(0, False, 0, space.start)]
    while queue:
        state = heappop(queue)[-1]
        if space.is_goal(state):
            return space.path(state, trail)
        effort.check_reserve()
        if (guide := space.guide(state)) is None:
            continue
        for after, steps in space.successors(state):
            if after not in trail and after != space.start:
                trail[after] = state, steps
                heappush(queue, (len(guide), steps[0] not in guide, next(oldest_first), after))
    return None


class _Space:
    """The states of a task, each a mask of facts, and the moves worth making between them."""

    def __init__(self, task: Task, effort: Effort) -> None:
        self._task = task
        self._graph = graph = Graph(task, effort)
        self._needs = list(map(mask, graph.needs))
        self._adds = list(map(mask, graph.adds))
        self._removes = list(map(mask, graph.removes))
        self._goal = mask(graph.goal)
        self.start = mask(graph.start)
        self.weights = task.weights(repeats=True)
        self._sure = list(self._sure_steps())

    def is_goal(self, state: int) -> bool:
        return state & self._goal == self._goal

    def bound(self, state: int) -> int | None:
        cuts = self._graph.cuts(bits(state), self._graph.goal, self.weights.copy(), inf)
        return None if cuts is None else sum(cut.share for cut in cuts)

    def guide(self, state: int) -> list[int] | None:
        return self._graph.quick_plan(bits(state), self.weights)

    def path(self, state: int, trail: _Trail) -> list[Step]:
        backwards: list[int] = []
        while state != self.start:
            state, steps = trail[state]
            backwards += reversed(steps)
        return [self._task.steps[step] for step in reversed(backwards)]

    def successors(self, state: int) -> Iterator[tuple[int, list[int]]]:
        after, steps = self._take_sure_steps(state)
        if steps:
            yield after, steps
            return
        for step in self._stubborn(state):
            # Having more facts never hurts, so a step that adds none is of no use.
            if self._adds[step] & ~state:
                after = state & ~self._removes[step] | self._adds[step]
                after, steps = self._take_sure_steps(after)
                yield after, [step, *steps]

    def _sure_steps(self) -> Iterator[tuple[int, int]]:
        """Each goal fact with a step that is the best way to it, harms nothing and lasts."""
        graph = self._graph
        for fact in graph.goal:
            rivals = graph.producers[fact]
            step = min(rivals, key=self.weights.__getitem__, default=OUT)
            if step == OUT or self._removes[step]:
                continue
            lasts = not any(graph.removers[added] for added in graph.adds[step])
            if lasts and not any(self._adds[rival] & ~self._adds[step] for rival in rivals):
                yield 1 << fact, step

    def _take_sure_steps(self, state: int) -> tuple[int, list[int]]:
        taken, before = [], None
        while state != before:
            before = state
            for fact, step in self._sure:
                if not state & fact and state & self._needs[step] == self._needs[step]:
                    state |= self._adds[step]
                    taken.append(step)
            self._graph.effort.spent += 8 + len(self._sure) // 2
        return state, taken

    def _stubborn(self, state: int) -> list[int]:
        """The runnable steps of a stubborn set: any plan can be reordered to start with one."""
        graph = self._graph
        steps = list(self._ways_to_one_of(graph.goal, state))
        seen, runnable = set(steps), []
        for step in steps:
            if state & self._needs[step] == self._needs[step]:
                runnable.append(step)
                linked = [other for fact in graph.removes[step] for other in graph.consumers[fact]]
                linked += [other for fact in graph.adds[step] for other in graph.removers[fact]]
            else:
                linked = self._ways_to_one_of(graph.needs[step], state)
            steps += [other for other in dict.fromkeys(linked) if other not in seen]
            seen.update(linked)
            graph.effort.spent += 8 + len(linked) // 2
        return runnable

    def _ways_to_one_of(self, facts: list[int], state: int) -> list[int]:
        return min((self._graph.producers[f] for f in facts if not state >> f & 1), key=len)
