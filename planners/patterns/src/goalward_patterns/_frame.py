"""The steps around a pattern: those that prepare its inputs, and those that take its outcome."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import chain, dropwhile, takewhile
from typing import Any

from goalward.planning import Decision, Entry, Finish, Outline, Signature
from goalward_patterns._stage import Halt, Stage
from goalward_patterns._wiring import (
    downstream,
    gathered,
    gives_of,
    in_order,
    steps_by_key,
    taken_singly,
    upstream,
)


@lru_cache(maxsize=256)
def _layout(
    outline: Outline, names: tuple[str, ...]
) -> tuple[frozenset[str], list[str], list[str]]:
    """The members, the steps before them, and the steps after them, with the goals last."""
    members = frozenset(names)
    others = [name for name in in_order(outline) if name not in members]
    later, feeders = downstream(outline, members), upstream(outline, members)
    # A step that both feeds the pattern and is fed by it goes where it was declared.
    leading = set(takewhile(lambda name: name not in members, in_order(outline)))
    later -= feeders & leading
    later.update(n for n in outline.goals if outline.steps[n].is_goal or n not in feeders)
    after = [name for name in others if name in later or name in feeders]
    after.sort(key=outline.goals.__contains__)
    return members, [name for name in others if name not in later], after


class Frame:
    """Each runs once, in declared order. One is passed by if its `pre` or its feeder was."""

    def __init__(self, stage: Stage, members: Collection[str]) -> None:
        self._stage = stage
        self._members, self._before, self._after = _layout(stage.outline, tuple(members))

    def prepare(self, pattern: str) -> Decision | None:
        """The next step that comes before the pattern, if any."""
        stage = self._stage
        running = stage.running
        if not self._members.isdisjoint(chain(running, stage.returns)):
            return None
        if running:
            return stage.wait(f"{running[0]} comes before {pattern}")
        for early in self._yet_to_run(self._before, "before"):
            if self._can_start(early, []):
                return stage.start([early.name], f"it comes before {pattern}")
        return None

    def close(
        self,
        reason: str,
        outcome: Sequence[Any] = (),
        result: Any = None,
        rivals: Sequence[Entry] = (),
    ) -> Decision:
        """Hand an outcome to the later steps. Where none takes it, `result` is the run's.

        Its `rivals` are given only to `All`.
        """
        stage, goals = self._stage, self._stage.outline.goals
        running = set(stage.running)
        if not running.issubset(self._members):
            return stage.wait(reason)
        reached = [goal.name for goal in stage.situation.reached]
        if any(goal in self._members for goal in reached):
            return Finish(result=result, reason=reason)
        for step in self._yet_to_run(self._after, "after"):
            handed, sees = self._for(step, outcome), self._without(rivals, step)
            if not (reached and step.name in goals) and self._can_start(step, handed, sees):
                options = {"inputs": {step.name: handed} if handed else None, "sees": sees}
                return stage.start([step.name], reason, stop=sorted(running), **options)
        if goals and not reached:
            raise Halt(f"{reason} Given that, no goal can start.")
        return Finish(result=None if self._followers() else result, reason=reason)

    def _yet_to_run(self, steps: list[str], label: str) -> Iterator[Signature]:
        stage = self._stage
        return (stage.outline.steps[steps[at]] for at in stage.yet_to_return(steps, label))

    def _followers(self) -> list[str]:
        """The steps that have returned since the pattern began."""
        since = dropwhile(lambda name: name not in self._members, self._stage.returns)
        return [name for name in since if name not in self._members]

    def _can_start(
        self, step: Signature, handed: Sequence[Any], sees: list[Entry] | None = None
    ) -> bool:
        stage = self._stage
        stage.halt_if_left_out([step.name])
        seen = stage.situation if sees is None else stage.situation.seeing(sees)
        if not (step.is_goal or step.pre) and (lacking := self._lacking(step)):
            raise Halt(f"{step.name} needs {lacking}, which the run was not given.")
        is_allowed = bool(handed) or sees is not None or stage.holds(*step.pre)
        return is_allowed and not seen.obstacle(step.name, handed, again=True)

    def _lacking(self, step: Signature) -> str | None:
        """An input that only the caller could give, and is all that keeps a step from starting."""
        stage = self._stage
        if stage.situation.inputs_for(step.name) is not None:
            return None
        present = frozenset[str]().union(*(entry.keys for entry in stage.blackboard))
        missing = [p for p in step.parameters if p.is_required and present.isdisjoint(p.keys)]
        made = steps_by_key(stage.outline, "gives").keys()
        return missing[0].label if missing and not any(p.keys & made for p in missing) else None

    def _without(self, rivals: Sequence[Entry], step: Signature) -> list[Entry] | None:
        barred = {entry.id for entry in rivals if entry.keys.isdisjoint(gathered(step))}
        return [e for e in self._stage.blackboard if e.id not in barred] if barred else None

    def _for(self, step: Signature, outcome: Sequence[Any]) -> list[Any]:
        """`All` still gets every value, and what a later step has improved on stays improved."""
        if not outcome:
            return []
        outline = self._stage.outline
        barred = (gathered(step) - taken_singly(step)) | gives_of(outline, self._followers())
        made = gives_of(outline, self._members)
        return [
            value
            for value in outcome
            if barred.isdisjoint(keys := value.keys if isinstance(value, Entry) else made)
            and not step.reads.isdisjoint(keys)
        ]
