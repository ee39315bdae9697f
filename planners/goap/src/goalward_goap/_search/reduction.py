"""Making a task smaller without losing its best plan."""

from goalward_goap._search.encode import reachable
from goalward_goap._search.landmarks import Landmarks
from goalward_goap._search.task import Facts, Step, Steps, Task, positions, union


def prune(task: Task) -> Task | None:
    """Keep the steps and facts that can matter. None if the goal is plainly out of reach."""
    needs, adds = [step.needs for step in task.steps], [step.adds for step in task.steps]
    runnable, reached = reachable(needs, adds, task.start)
    if not task.goal <= reached:
        return None
    task = _relevant(Task(tuple(task.steps[at] for at in runnable), task.start, task.goal))
    # With fewer steps left to remove them, more facts may hold throughout.
    return _relevant(task) if task.start else task


def has_no_choice(task: Task) -> bool:
    """Whether each fact has one producer, so that a pruned task needs all of its steps."""
    adds = [step.adds for step in task.steps]
    added = union(adds)
    return sum(map(len, adds)) == len(added) and added.isdisjoint(task.start)


def without_dominated(task: Task) -> Task:
    """Drop each step that another can replace at no loss, and effects that already hold."""
    if has_no_choice(task):
        return task
    landmarks, exact_ties = Landmarks(task), task.is_small
    steps = [s._replace(adds=s.adds - landmarks.among(s.adds, s.needs)) for s in task.steps]
    producers = positions(step.adds for step in task.steps)
    kept: dict[int, Step] = {}

    def merit(at: int) -> tuple[int, int]:
        step = steps[at]
        return step.weight, 0 if exact_ties else len(step.needs) - len(step.adds)

    def replaces(rival: int, step: Step) -> bool:
        _, _, needs, adds, removes = task.steps[rival]
        if not (adds >= step.adds and removes <= step.removes):
            return False
        extra = needs - step.needs
        return not extra or landmarks.among(extra, step.needs) == extra

    for at in sorted((at for at, step in enumerate(steps) if step.adds), key=merit):
        rivals = min((producers[fact] for fact in steps[at].adds), key=len)
        if not any(replaces(rival, steps[at]) for rival in rivals if rival in kept):
            kept[at] = steps[at]
    return Task(tuple(kept[at] for at in sorted(kept)), task.start, task.goal)


def _relevant(task: Task) -> Task:
    """Keep what the goal depends on, other than the facts that hold throughout."""
    constant = task.start - (task.volatile - _idle_guards(task))
    producers = positions(step.adds for step in task.steps)
    wanted, useful = set(task.goal - constant), set[int]()
    queue = list(wanted)
    for fact in queue:
        for at in producers[fact]:
            if at not in useful:
                useful.add(at)
                new = task.steps[at].needs - constant - wanted
                wanted |= new
                queue += new
    facts = frozenset(wanted)
    steps = (_within(task.steps[at], facts) for at in sorted(useful))
    return Task(tuple(steps), task.start & facts, task.goal & facts)


def _within(step: Step, facts: Facts) -> Step:
    place, weight, needs, adds, removes = step
    if needs <= facts and adds <= facts and removes <= facts:
        return step
    return Step(place, weight, needs & facts, adds & facts, removes & facts)


def _idle_guards(task: Task) -> Facts:
    """Facts that only stop a step from running twice, where a second run would add nothing."""
    volatile = task.volatile
    if not volatile:
        return volatile
    users = positions((step.needs | step.removes) & volatile for step in task.steps)
    once: Steps = [step for step in task.steps if step.adds.isdisjoint(volatile)]
    guards = frozenset(fact for step in once for fact in step.removes if len(users[fact]) == 1)
    return guards - task.goal
