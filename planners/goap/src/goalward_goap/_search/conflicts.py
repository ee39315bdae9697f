"""Taking apart a task whose relaxed plan can't be ordered.

A step is delicate if it touches a volatile fact. Once each delicate step is either required or
left out, the other steps can be chosen as though nothing were ever removed.
"""

from goalward_goap._search.task import Step, Steps, Task, positions, union

# With no more open choices than this, it is quicker to search through states.
_FEW = 12


def is_mostly_plain(task: Task) -> bool:
    """Whether it takes less to decide on the delicate steps than to search through the others."""
    undecided, volatile = _undecided(task), task.volatile
    delicate = sum(_is_delicate(step, volatile) for step in undecided)
    return len(undecided) - delicate > max(_FEW, delicate)


def step_to_decide(task: Task, relaxed: Steps) -> Step | None:
    """A delicate step that isn't yet required, preferably from the relaxed plan."""
    volatile, used = task.volatile, {step.place for step in relaxed}
    steps = (step for step in _undecided(task) if _is_delicate(step, volatile))
    return min(steps, key=lambda step: step.place not in used, default=None)


def exclusive_step(task: Task, relaxed: Steps) -> Step | None:
    """One of two steps in the relaxed plan that both use up a fact which nothing restores."""
    renewable = union(step.adds for step in task.steps)
    steps = list(dict.fromkeys(relaxed))
    users = positions((step.needs & step.removes) - renewable for step in steps)
    return next((steps[ats[0]] for ats in users.values() if len(ats) > 1), None)


def without(step: Step, task: Task) -> Task:
    """The task whose plans are those that don't have the step."""
    return task._replace(steps=tuple(other for other in task.steps if other != step))


def requiring(step: Step, task: Task) -> Task:
    """The task whose plans are those that have the step."""
    used_up = (step.needs & step.removes) - union(other.adds for other in task.steps)
    done = max(task.facts | task.volatile) + 1
    steps = (
        step._replace(adds=step.adds | {done}) if other == step else other
        for other in task.steps
        if other == step or used_up.isdisjoint(other.needs & other.removes)
    )
    return Task(tuple(steps), task.start, task.goal | {done})


def delicate_core(task: Task) -> Task:
    """The delicate steps alone, given all that the others could add."""
    volatile = task.volatile
    steps = tuple(step for step in task.steps if _is_delicate(step, volatile))
    given = union(step.adds for step in task.steps if not _is_delicate(step, volatile))
    return Task(steps, task.start | given, task.goal)


def _is_delicate(step: Step, volatile: frozenset[int]) -> bool:
    return not volatile.isdisjoint(step.needs | step.adds | step.removes)


def _undecided(task: Task) -> list[Step]:
    """The steps that aren't the only way to one of the goal's facts."""
    producers = positions(step.adds for step in task.steps)
    required = {producers[f][0] for f in task.goal - task.start if len(producers[f]) == 1}
    return [step for at, step in enumerate(task.steps) if at not in required]
