"""Putting chosen steps in an order that works, and is as near as it can be to the declared one."""

from collections import defaultdict
from heapq import heappop, heappush
from typing import NamedTuple

from goalward_goap._search.effort import Effort
from goalward_goap._search.task import Facts, Step, Steps, Task, mask, positions, union

# Finding an order is as hard as planning, so it gets a few tries for each step and no more.
_TRIES = 2_000
_TRIES_PER_STEP = 10


def arrange(plan: Steps, task: Task, effort: Effort) -> list[Step] | None:
    """The first order of the task's steps in `plan` that works, or None if none was found."""
    steps = sorted(plan, key=lambda step: step.place)
    if not threatened(steps, task):
        return _by_needs(steps, task.start)
    return _Orders(steps, task).first(effort)


def tidy(plan: Steps, task: Task, effort: Effort) -> list[Step]:
    """A plan that works, once its stable needs are waited for, in its most declared order."""
    ordered = arrange(plan, task, effort)
    if ordered is None:
        pinned = sorted(_pinned(plan, threatened(plan, task)), key=lambda step: step.place)
        ordered = _by_needs(pinned, task.start)
    assert ordered is not None
    return ordered


def threatened(plan: Steps, task: Task) -> Facts:
    """The facts that one step of a plan removes, and that another or the goal needs."""
    removed = union(step.removes for step in plan)
    if not removed:
        return removed
    users = positions((step.needs | step.removes) & removed for step in plan)
    needed = union(step.needs for step in plan)
    return frozenset(f for f in removed if f in task.goal or (f in needed and len(users[f]) > 1))


def _by_needs(steps: Steps, start: Facts) -> list[Step] | None:
    """Always the first step whose needs have been met."""
    waiting = positions(step.needs - start for step in steps)
    missing = [len(step.needs - start) for step in steps]
    ready, ordered = [at for at, count in enumerate(missing) if not count], []
    while ready:
        ordered.append(step := steps[heappop(ready)])
        for fact in step.adds:
            for at in waiting.pop(fact, ()):
                missing[at] -= 1
                if not missing[at]:
                    heappush(ready, at)
    return ordered if len(ordered) == len(steps) else None


def _pinned(plan: Steps, contested: Facts) -> list[Step]:
    """Give steps extra needs that keep their order wherever one changes what another touches."""
    since_change = defaultdict[int, list[int]](list)
    last_change: dict[int, int] = {}
    pinned = []
    for at, step in enumerate(plan):
        done, changes = ~at, (step.adds | step.removes) & contested
        earlier = {last_change[f] for f in step.needs | changes if f in last_change}
        for fact in changes:
            earlier.update(since_change.pop(fact, ()))
            last_change[fact] = done
        for fact in step.needs & contested - changes:
            since_change[fact].append(done)
        pinned.append(step._replace(needs=step.needs | earlier, adds=step.adds | {done}))
    return pinned


class _Point(NamedTuple):
    """Part of the way through an order, as masks: facts, steps left, and those that can run."""

    state: int
    left: int
    ready: int


class _Orders:
    """Depth-first search through the orders of some steps."""

    def __init__(self, steps: Steps, task: Task) -> None:
        self._steps, self._task = steps, task
        self._needs = [mask(step.needs) for step in steps]
        self._consumers = positions(step.needs for step in steps)
        self._needed_by = {fact: mask(users) for fact, users in self._consumers.items()}
        self._contested = threatened(steps, task)
        producers = positions(step.adds for step in steps)
        self._added_by = {fact: mask(producers[fact]) for fact in self._contested}

    def first(self, effort: Effort) -> list[Step] | None:
        steps, task, goal = self._steps, self._task, mask(self._task.goal)
        ready = mask(at for at, step in enumerate(steps) if step.needs <= task.start)
        point, untried = _Point(mask(task.start), (1 << len(steps)) - 1, ready), ready
        path: list[tuple[int, _Point, int]] = []
        dead: set[_Point] = set()
        for _ in range(_TRIES + _TRIES_PER_STEP * len(steps)):
            effort.spent += 8
            if untried:
                at = (untried & -untried).bit_length() - 1
                untried ^= 1 << at
                if self._strands(at, point):
                    continue
                # If a harmless step leads nowhere, putting it off can't help.
                path.append((at, point, 0 if self._is_harmless(steps[at]) else untried))
                point = self._after(at, point)
                untried = 0 if point in dead else point.ready
            elif not point.left and point.state & goal == goal:
                return [steps[at] for at, _, _ in path]
            elif path:
                dead.add(point)
                _, point, untried = path.pop()
            else:
                break
        return None

    def _is_harmless(self, step: Step) -> bool:
        return self._contested.isdisjoint(step.adds) and self._contested.isdisjoint(step.removes)

    def _strands(self, at: int, point: _Point) -> bool:
        """Whether a step removes a fact that is still needed, and that nothing left adds."""
        left = point.left ^ 1 << at
        return any(
            (fact in self._task.goal or self._needed_by[fact] & left)
            and not self._added_by[fact] & left
            for fact in self._steps[at].removes & self._contested
        )

    def _after(self, at: int, point: _Point) -> _Point:
        step, left = self._steps[at], point.left ^ 1 << at
        state, ready = point.state & ~mask(step.removes) | mask(step.adds), point.ready
        for fact in step.removes:
            ready &= ~self._needed_by.get(fact, 0)
        for fact in step.adds:
            if not point.state >> fact & 1:
                users = self._consumers[fact]
                ready |= mask(u for u in users if state & self._needs[u] == self._needs[u])
        return _Point(state, left, ready & left)
