"""The steps around a pattern: those that prepare its inputs, and those that take its outcome."""

from collections.abc import Collection, Sequence
from itertools import dropwhile
from typing import Any

from goalward.planning import Decision, Entry, Finish, Signature
from goalward_patterns._stage import Halt, Stage
from goalward_patterns._wiring import (
    downstream,
    gathered,
    gives_of,
    in_order,
    taken_singly,
    upstream,
)


class Frame:
    """Each runs once, in declared order. One that lacks an input or a `pre` is passed by."""

    def __init__(self, stage: Stage, members: Collection[str]) -> None:
        self._stage, self._members = stage, members
        outline = stage.outline
        others = [outline.steps[name] for name in in_order(outline) if name not in members]
        later, feeders = downstream(outline, members), upstream(outline, members)
        later.update(goal for goal in outline.goals if goal not in feeders)
        self._before = [s for s in others if s.name in feeders or s.name not in later]
        self._after = [step for step in others if step.name in later]

    def prepare(self, pattern: str) -> Decision | None:
        """The next step that comes before the pattern, if any."""
        stage = self._stage
        running = [step.name for step in stage.situation.running]
        if any(name in self._members for name in (*stage.returns, *running)):
            return None
        if running:
            return stage.wait(f"{running[0]} comes before {pattern}")
        for early in self._before:
            if self._can_start(early, []):
                return stage.start([early.name], f"it comes before {pattern}")
        return None

    def close(self, reason: str, outcome: Sequence[Any] = (), result: Any = None) -> Decision:
        """Hand an outcome to the later steps. Where none takes it, `result` is the run's."""
        stage, goals = self._stage, self._stage.outline.goals
        running = {step.name for step in stage.situation.running}
        if not running.issubset(self._members):
            return stage.wait(reason)
        reached = [goal.name for goal in stage.situation.reached]
        if any(goal in self._members for goal in reached):
            return Finish(result=result, reason=reason)
        for step in sorted(self._after, key=lambda step: step.name in goals):
            handed = self._for(step, outcome)
            if not (reached and step.name in goals) and self._can_start(step, handed):
                inputs = {step.name: handed} if handed else None
                return stage.start([step.name], reason, inputs=inputs, stop=sorted(running))
        if goals and not reached:
            raise Halt(reason)
        return Finish(result=None if self._followers() else result, reason=reason)

    def _followers(self) -> list[str]:
        """The steps that have returned since the pattern began."""
        since = dropwhile(lambda name: name not in self._members, self._stage.returns)
        return [name for name in since if name not in self._members]

    def _can_start(self, step: Signature, handed: Sequence[Any]) -> bool:
        stage = self._stage
        if step.name in stage.returns:
            return False
        stage.halt_if_left_out([step.name])
        return (bool(handed) or stage.holds(*step.pre)) and not stage.situation.obstacle(
            step.name, handed, again=True
        )

    def _for(self, step: Signature, outcome: Sequence[Any]) -> list[Any]:
        """`All` still gets every value, and what a later step has improved on stays improved."""
        outline = self._stage.outline
        barred = (gathered(step) - taken_singly(step)) | gives_of(outline, self._followers())
        made = gives_of(outline, self._members)
        return [
            value
            for value in outcome
            if barred.isdisjoint(keys := value.keys if isinstance(value, Entry) else made)
            and not step.reads.isdisjoint(keys)
        ]
