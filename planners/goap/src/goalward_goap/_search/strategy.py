"""Which method to use on which part of a task."""

from contextlib import suppress
from math import inf
from typing import NamedTuple

from goalward_goap._search import conflicts
from goalward_goap._search.effort import Effort, OutOfEffort
from goalward_goap._search.ordering import arrange, threatened
from goalward_goap._search.reduction import has_no_choice, prune, without_dominated
from goalward_goap._search.set_search import best_set
from goalward_goap._search.splitting import split
from goalward_goap._search.state_search import any_sequence, best_sequence
from goalward_goap._search.task import NOTHING, Step, Steps, Task, rank, weight_of
from goalward_goap._search.unrolling import revisers, rolled_up, unrolled

# Tasks nest no deeper than this, which keeps well within Python's limit on recursion.
_DEEPEST = 80

# Unrolling gives up exact ties, so a small task needs more revisers than this to be worth it.
_FEW_REVISERS = 8

# The work of one round of pruning and splitting, for each fact that a step names.
_WORK_PER_MENTION = 12


class _Scope(NamedTuple):
    """How deeply a task is nested, and the weight above which its plans are of no interest."""

    depth: int = 0
    ceiling: float = inf

    def unbounded(self) -> "_Scope":
        return _Scope(self.depth)

    def after(self, plan: Steps) -> "_Scope":
        # A weight can be too large for a float, so it must not meet `inf` in arithmetic.
        return self if self.ceiling == inf else _Scope(self.depth, self.ceiling - weight_of(plan))


class Strategy:
    """Solves a task by way of smaller and easier ones.

    Each method returns None only where no plan is within the ceiling, and raises `OutOfEffort` if
    it can't tell. A plan's steps are in an order that works, except that one may come before a
    stable fact that it needs.
    """

    def __init__(self, effort: Effort) -> None:
        self._effort = effort
        self._solved: dict[Task, Steps | None] = {}

    def solve(self, task: Task) -> Steps | None:
        """The best plan, or once the effort is cut short, the best that was found."""
        return self._best(task, _Scope())

    def _best(self, task: Task, scope: _Scope) -> Steps | None:
        mentions = sum(2 + len(step.needs) + len(step.adds) for step in task.steps)
        self._effort.spent += _WORK_PER_MENTION * mentions
        pruned = prune(task)
        if pruned is None:
            return None
        if has_no_choice(pruned):
            if not pruned.volatile:
                return pruned.steps
            if (ordered := arrange(pruned.steps, pruned, self._effort)) is not None:
                return ordered
        # Branches have most of their parts in common.
        if pruned in self._solved:
            return self._solved[pruned]
        plan = self._by_parts(pruned, _Scope(scope.depth + 1, scope.ceiling))
        if plan is not None or scope.ceiling == inf:
            self._solved[pruned] = plan
        return plan

    def _by_parts(self, task: Task, scope: _Scope) -> Steps | None:
        if scope.depth > _DEEPEST:
            return self._whole(task, scope)
        parts, stage = split(task)
        steps: list[Step] = []
        for part in parts:
            smaller = without_dominated(part)
            found = self._whole(task, scope) if smaller == task else self._best(smaller, scope)
            if found is None:
                return None
            steps += found
            scope = scope.after(found)
        return sorted(steps, key=lambda step: stage[step.place])

    def _whole(self, task: Task, scope: _Scope) -> Steps | None:
        if not task.volatile:
            return best_set(task, self._effort)
        try:
            if scope.depth > _DEEPEST:
                return best_sequence(task, self._effort)
            return self._by_relaxing(task, scope)
        except OutOfEffort:
            return self._any_plan(task)

    def _any_plan(self, task: Task) -> Steps | None:
        """Try the steps of the relaxed plan first: often some only have to run again."""
        relaxed = self._best(task.relaxed(), _Scope()) or []
        narrowed = task._replace(steps=tuple(task.own(relaxed)))
        return any_sequence(narrowed, self._effort) or any_sequence(task, self._effort)

    def _by_relaxing(self, task: Task, scope: _Scope) -> Steps | None:
        """Ignore removals, then heed just those that spoil the plan, until it can be ordered."""
        heeded, volatile = NOTHING, task.volatile
        while heeded != volatile:
            found = self._best(task.relaxed(heeded), scope)
            if found is None or weight_of(found) > scope.ceiling:
                return None
            relaxed = task.own(found)
            if (plan := arrange(relaxed, task, self._effort)) is not None:
                return plan
            if step := conflicts.exclusive_step(task, relaxed):
                return self._by_branching(step, task, scope)
            spoiled = threatened(relaxed, task)
            if spoiled <= heeded:
                return relaxed
            removers = frozenset() if heeded else revisers(relaxed, spoiled, task)
            pays = len(removers) > (_FEW_REVISERS if task.is_small else 0)
            if pays and (twice := self._by_unrolling(removers, task, scope)):
                return twice
            if len(removers) > _FEW_REVISERS:
                self._effort.lower_hopes()
            heeded |= spoiled
        return self._by_deciding(task, scope)

    def _by_unrolling(self, removers: frozenset[Step], task: Task, scope: _Scope) -> Steps | None:
        """The best plan if heeding one removal is enough to find it. None proves nothing here."""
        bounds = []
        if found := self._best(unrolled(removers, task), scope.unbounded()):
            bounds.append(rolled_up(found, task))
        others = task._replace(steps=tuple(step for step in task.steps if step not in removers))
        if found := self._best(others.relaxed(), scope.unbounded()):
            bounds.append(task.own(found))
        return arrange(min(bounds, key=rank), task, self._effort) if bounds else None

    def _by_deciding(self, task: Task, scope: _Scope) -> Steps | None:
        """Keep a large catalogue of plain steps out of the search through states."""
        self._effort.check_proof()
        if not conflicts.is_mostly_plain(task):
            return best_sequence(task, self._effort)
        relaxed = self._best(task.relaxed(), scope.unbounded()) or []
        if step := conflicts.step_to_decide(task, relaxed):
            return self._by_branching(step, task, scope)
        core = conflicts.delicate_core(task)
        if (delicate := self._best(core, scope)) is None:
            return None
        places = {step.place for step in core.steps}
        steps = task.own([*delicate, *(step for step in relaxed if step.place not in places)])
        if weight_of(steps) > scope.ceiling:
            return None
        return arrange(steps, task, self._effort) or best_sequence(task, self._effort)

    def _by_branching(self, step: Step, task: Task, scope: _Scope) -> Steps | None:
        """The better of the best plan with a step and the best without it."""
        self._effort.check_reserve()
        branches = [conflicts.without(step, task), conflicts.requiring(step, task)]
        relaxed = [self._best(branch.relaxed(), scope.unbounded()) for branch in branches]
        best: Steps | None = None
        for bound, at in sorted((rank(p), at) for at, p in enumerate(relaxed) if p is not None):
            if best is None:
                best = self._best(branches[at], scope)
            elif bound < rank(best) and self._effort.allows_proof():
                lower = _Scope(scope.depth, min(scope.ceiling, weight_of(best)))
                with suppress(OutOfEffort):
                    best = min(best, self._best(branches[at], lower) or best, key=rank)
        # Above the ceiling, a better plan may have been passed over.
        return None if best is None or weight_of(best) > scope.ceiling else best
