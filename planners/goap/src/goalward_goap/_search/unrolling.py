"""A relaxation that heeds one removal, by doubling the steps that it affects.

A revision wipes out whatever was derived from the old value, and the steps that derived it run
again. With a copy of those steps for before the revision and one for after, the choice among them
is again a choice of a set.
"""

from goalward_goap._search.task import NOTHING, Facts, Step, Steps, Task, positions, union


def lone_remover(relaxed: Steps, spoiled: Facts) -> Step | None:
    """The step of a relaxed plan that removes the spoiled facts, if just one does."""
    removers = [step for step in relaxed if not step.removes.isdisjoint(spoiled)]
    return removers[0] if len(removers) == 1 else None


def unrolled(remover: Step, task: Task) -> Task:
    """The plans that have the step, if only its first run removes anything.

    Places are doubled, and odd for the copies that come after it.
    """
    offset = max(task.facts | task.volatile) + 1
    affected, done = _downstream(remover, task), frozenset({2 * offset})

    def later(facts: Facts) -> Facts:
        return frozenset(fact + offset if fact in affected else fact for fact in facts)

    def lasting(facts: Facts) -> Facts:
        return facts | later(facts - remover.removes)

    steps = []
    for step in task.steps:
        place, weight, needs, adds, _ = step
        early = later(adds) | done if step == remover else lasting(adds)
        steps.append(Step(2 * place, weight, needs, early, NOTHING))
        if not affected.isdisjoint(adds):
            steps.append(Step(2 * place + 1, weight, later(needs) | done, later(adds), NOTHING))
    return Task(tuple(steps), lasting(task.start), later(task.goal) | done)


def rolled_up(plan: Steps, task: Task) -> list[Step]:
    """The task's own steps for a plan of its unrolled form."""
    return task.own([step._replace(place=step.place // 2) for step in plan])


def _downstream(remover: Step, task: Task) -> set[int]:
    consumers = positions(step.needs for step in task.steps)
    affected = set(remover.adds | remover.removes)
    queue = list(affected)
    for fact in queue:
        new = union(task.steps[at].adds for at in consumers[fact]) - affected
        affected |= new
        queue += new
    return affected
