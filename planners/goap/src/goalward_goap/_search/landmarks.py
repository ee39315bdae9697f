"""Landmarks: the stable facts that must have been added on any way to a step, or to the goal."""

from collections import deque

from goalward_goap._search.task import Facts, Task, bits, positions


class Landmarks:
    """The landmarks of a task whose steps could all run if nothing were removed."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._facts = sorted(task.facts - task.volatile)
        self._bit = dict.fromkeys(task.volatile, 0)
        self._bit.update((fact, 1 << at) for at, fact in enumerate(self._facts))
        self._on_the_way = dict.fromkeys(task.start, 0)
        self._propagate()

    def of(self, facts: Facts) -> Facts:
        """The stable facts that hold whenever all of these do."""
        return frozenset(self._facts[at] for at in bits(self._mask(facts)))

    def among(self, candidates: Facts, facts: Facts) -> Facts:
        """Those of the candidates that are `of` the facts, without listing all the others."""
        found = self._mask(facts)
        return frozenset(fact for fact in candidates if self._bit[fact] & found)

    def _mask(self, facts: Facts) -> int:
        found = 0
        for fact in facts:
            found |= self._on_the_way[fact]
        return found

    def _propagate(self) -> None:
        """A fact's landmarks are those common to all of its producers, at the fixed point."""
        task, on_the_way = self._task, self._on_the_way
        consumers = positions(step.needs for step in task.steps)
        missing = [len(step.needs - task.start) for step in task.steps]
        queue = deque(at for at, count in enumerate(missing) if not count)
        queued = set(queue)
        while queue:
            queued.remove(at := queue.popleft())
            step = task.steps[at]
            passed = self._mask(step.needs) | sum(map(self._bit.__getitem__, step.adds))
            for fact in step.adds:
                known = on_the_way.get(fact)
                on_the_way[fact] = passed if known is None else passed & known
                if on_the_way[fact] == known:
                    continue
                for consumer in consumers[fact]:
                    missing[consumer] -= known is None
                    if not missing[consumer] and consumer not in queued:
                        queued.add(consumer)
                        queue.append(consumer)
