"""Splitting a task into parts that can be solved apart.

A stable fact that every plan brings about is a landmark. It can become a goal of its own, and the
steps that need it can take it as given, provided that they can all wait until it is there.
"""

from collections.abc import Iterator
from typing import NamedTuple

from goalward_goap._search.landmarks import Landmarks
from goalward_goap._search.task import Task, positions, union


class Split(NamedTuple):
    """Plans for the parts make one for the whole when sorted, stably, by each place's stage."""

    parts: list[Task]
    stage: dict[int, int]


def split(task: Task) -> Split:
    """Split a pruned task. Parts that remove nothing come first, and then the smallest."""
    landmarks = Landmarks(task).of(task.goal)
    stages = _stages(task)
    producers = positions(step.adds for step in task.steps)
    ready = {fact: max(stages[at] for at in producers[fact]) for fact in landmarks}
    steps = []
    for step, stage in zip(task.steps, stages, strict=True):
        given = [fact for fact in step.needs & landmarks if ready[fact] < stage]
        steps.append(step._replace(needs=step.needs.difference(given)) if given else step)
    parts = _connected(Task(tuple(steps), task.start, task.goal | landmarks))
    stage_of = {step.place: stage for step, stage in zip(steps, stages, strict=True)}
    return Split(sorted(parts, key=lambda part: (bool(part.volatile), len(part.steps))), stage_of)


def _stages(task: Task) -> list[int]:
    """A stage for each step, such that no step depends on, or disturbs, a later one."""
    volatile = task.volatile
    # Steps are the nodes from 0 up, and facts those from -1 down.
    after: dict[int, list[int]] = {~fact: [] for fact in task.facts | volatile}
    for at, step in enumerate(task.steps):
        shared = (step.needs | step.adds | step.removes) & volatile
        after[at] = [~fact for fact in step.needs | shared]
        for fact in step.adds | shared:
            after[~fact].append(at)
    stage = _strong_components(after)
    return [stage[at] for at in range(len(task.steps))]


def _strong_components(edges: dict[int, list[int]]) -> dict[int, int]:
    """Tarjan's algorithm, without recursion. No edge leads to a higher-numbered component."""
    component: dict[int, int] = {}
    low: dict[int, int] = {}
    unplaced: list[int] = []
    path: list[tuple[int, int, Iterator[int]]] = []

    def enter(node: int) -> None:
        low[node] = len(low)
        unplaced.append(node)
        path.append((node, low[node], iter(edges[node])))

    for root in edges:
        if root not in low:
            enter(root)
        while path:
            node, entered, targets = path[-1]
            for target in targets:
                if target not in low:
                    enter(target)
                    break
                if target not in component and low[target] < low[node]:
                    low[node] = low[target]
            else:
                path.pop()
                if low[node] < entered:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
                    continue
                number = len(component)
                while node not in component:
                    component[unplaced.pop()] = number
    return component


def _connected(task: Task) -> Iterator[Task]:
    """The groups of steps that have no fact in common with any other."""
    touched = [step.needs | step.adds | step.removes for step in task.steps]
    users, seen = positions(touched), set[int]()
    for first in range(len(touched)):
        if first in seen:
            continue
        seen.add(first)
        group = [first]
        for at in group:
            for fact in touched[at]:
                new = [user for user in users.pop(fact, ()) if user not in seen]
                seen.update(new)
                group += new
        facts = union(touched[at] for at in group)
        steps = tuple(task.steps[at] for at in sorted(group))
        yield Task(steps, task.start & facts, task.goal & facts)
