"""A relaxation that heeds one removal, by doubling the steps that it affects.

A revision wipes out whatever was derived from the old value, and the steps that derived it run
again. With a copy of those steps for before the revision and one for after, the choice among them
is again a choice of a set.
"""

from goalward_goap._search.task import NOTHING, Facts, Step, Steps, Task, positions, union


def revisers(relaxed: Steps, spoiled: Facts, task: Task) -> frozenset[Step]:
    """The step that spoils most of a relaxed plan, and those that remove much the same as it."""
    worst = max(relaxed, key=lambda step: len(step.removes & spoiled))
    most = len(worst.removes) / 2
    return frozenset(step for step in task.steps if len(step.removes & worst.removes) > most)


def unrolled(removers: frozenset[Step], task: Task) -> Task:
    """The plans that have one of the steps, if only the first removes anything: what they all do.

    Places are doubled, and odd for the copies that come after it.
    """
    offset = max(task.facts | task.volatile) + 1
    removed = frozenset.intersection(*(step.removes for step in removers))
    removed |= _used_up_before(removers, task)
    affected = _downstream(removed.union(*(step.adds for step in removers)), task)
    done = frozenset({2 * offset})

    def later(facts: Facts) -> Facts:
        return frozenset(fact + offset if fact in affected else fact for fact in facts)

    def lasting(facts: Facts) -> Facts:
        return facts | later(facts - removed)

    steps = []
    for step in task.steps:
        place, weight, needs, adds, _ = step
        early = later(adds) | done if step in removers else lasting(adds)
        steps.append(Step(2 * place, weight, needs, early, NOTHING))
        if not affected.isdisjoint(adds):
            steps.append(Step(2 * place + 1, weight, later(needs) | done, later(adds), NOTHING))
    return Task(tuple(steps), lasting(task.start), later(task.goal) | done)


def rolled_up(plan: Steps, task: Task) -> list[Step]:
    """The task's own steps for a plan of its unrolled form."""
    return task.own([step._replace(place=step.place // 2) for step in plan])


def _used_up_before(removers: frozenset[Step], task: Task) -> Facts:
    """What nothing restores, and every way to one of the steps' common needs takes away."""
    producers = positions(step.adds for step in task.steps)
    needs = frozenset.intersection(*(step.needs for step in removers)) - task.start
    losses = ([task.steps[at].removes for at in producers.get(need, ())] for need in needs)
    return union(frozenset.intersection(*each) for each in losses if each).difference(producers)


def _downstream(facts: Facts, task: Task) -> set[int]:
    consumers = positions(step.needs for step in task.steps)
    affected = set(facts)
    queue = list(affected)
    for fact in queue:
        new = union(task.steps[at].adds for at in consumers[fact]) - affected
        affected |= new
        queue += new
    return affected
