"""Specialists that take turns at a shared blackboard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from goalward import DefinitionError
from goalward.planning import Decision, Finish, GiveUp, Situation, Start, Step, Wait
from goalward_patterns._faults import require
from goalward_patterns._news import halt_at_the_limit, has_news
from goalward_patterns._stage import Pattern, Stage
from goalward_patterns._wiring import ordered
from goalward_patterns._words import listed

_RULES = {
    "declared": "was declared first",
    "value": "has the highest value less cost",
    "recent": "has the newest input",
}


@dataclass(frozen=True, kw_only=True)
class Blackboard(Pattern):
    """Runs one ready specialist at a time, which `rule` picks, until a goal is reached.

    A goal with `pre` goes as soon as that holds. One without waits until no specialist is ready.
    """

    rule: Literal["declared", "value", "recent"] | Callable[[Sequence[Step], Situation], Step] = (
        "declared"
    )
    needs_goals: ClassVar[bool] = True

    def __post_init__(self) -> None:
        is_rule = callable(self.rule) or self.rule in list(_RULES)
        expected = f"{', '.join(map(repr, _RULES))}, or a function of (ready, situation)"
        require(is_rule, "rule", self.rule, expected)

    def _next(self, stage: Stage) -> Decision:
        """Start one step at a time, since each result may make others ready."""
        situation = stage.situation
        if reached := situation.reached:
            return Finish(reached[0].name, reason=f"It reached {reached[0].name}.")
        if situation.running:
            return Wait(reason="one specialist at a time")
        outline, runnable = situation.outline, {step.name: step for step in situation.runnable}
        ready = [runnable[name] for name in ordered(outline, runnable)]
        for goal in (step for step in ready if step.is_goal):
            if pre := outline.steps[goal.name].pre:
                return Start([goal.name], reason=f"the goal's condition holds: {listed(pre)}")
        if specialists := [step for step in ready if not step.is_goal]:
            name = self._pick(specialists, situation).name
            why = "was picked by the rule" if callable(self.rule) else _RULES[self.rule]
            rivals = f"of {listed(step.name for step in specialists)}, {name} {why}"
            return Start([name], reason=rivals if specialists[1:] else "the only one that is ready")
        spent = (s.name for s in situation.steps if s.name in stage.returns and not s.runs_left)
        halt_at_the_limit(stage, [name for name in spent if has_news(stage, name)])
        if ready:
            return Start([ready[0].name], reason="no specialist has more to add")
        return GiveUp("No specialist is ready.")

    def _pick(self, ready: list[Step], situation: Situation) -> Step:
        if callable(self.rule):
            if (picked := self.rule(ready, situation)) not in ready:
                raise DefinitionError(f"rule= returned {picked!r:.60}, not one of the ready steps.")
            return picked
        if self.rule == "value":
            return max(ready, key=lambda step: round(step.value - step.cost, 9))
        if self.rule == "recent":
            ages = {entry.id: position for position, entry in enumerate(situation.blackboard)}
            return max(
                ready,
                key=lambda s: max((ages[e.id] for e in situation.inputs_for(s) or ()), default=-1),
            )
        return ready[0]
