"""Beliefs, desires and intentions: the blackboard, the goals, and the plan being followed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import ClassVar

from goalward import NoPlan
from goalward.planning import Decision, Finish, GiveUp, Outline, Plan, Situation, Start, Step, Wait
from goalward_goap import Goap
from goalward_patterns._faults import misnamed, require
from goalward_patterns._words import listed


@dataclass(frozen=True, kw_only=True)
class Bdi:
    """Pursues the reachable goal of highest priority, and looks again after every step.

    A goal's priority is in `priorities`, or else is its `value`. The run ends when no goal is left
    in reach, with the result of the highest one that it reached.
    """

    priorities: Mapping[str, float] | None = None
    needs_goals: ClassVar[bool] = True

    def __post_init__(self) -> None:
        given = {} if self.priorities is None else self.priorities
        are_numbers = isinstance(given, Mapping) and all(
            isinstance(number, int | float) and isfinite(number) for number in given.values()
        )
        require(are_numbers, "priorities", given, "a dict of goals' names to numbers")

    def check(self, outline: Outline) -> Iterator[str]:
        """Priorities for what is not a goal."""
        yield from misnamed(outline, "priorities", self.priorities)
        for name in self.priorities or ():
            if name in outline.steps and not outline.steps[name].is_goal:
                yield f"priorities= names {name}, which is not a @goal."

    async def plan(self, situation: Situation) -> Plan:
        """The cheapest plan to the goal that it would pursue now."""
        if intention := await self._intention(situation):
            return intention[1]
        raise NoPlan("No goal is in reach.")

    async def decide(self, situation: Situation) -> Decision:
        """Start one step at a time, so that a higher goal can come between any two."""
        running = [step.name for step in situation.running]
        kept = None if running else _kept_intention(situation)
        if not (intention := kept or await self._intention(situation)):
            return Wait(reason="a step is under way") if running else self._end(situation)
        goal, plan = intention
        step = plan.actions[len(situation.followed) if kept else 0]
        if running and (set(running) & set(plan.actions) or situation.would_wait(step, running)):
            return Wait(reason=f"the plan to {goal.name} has to wait for {listed(running)}")
        pursued = [name for name in situation.memo or () if name not in _achieved(situation)]
        reason = f"next in the cheapest plan to {goal.name} (priority {self._priority(goal):g})"
        if not plan.optimal:
            reason = reason.replace("the cheapest plan", "the best plan found")
        if goal.name in pursued and situation.memo[-1] != goal.name:
            reason += ", which it takes up again"
        elif pursued and pursued[-1] != goal.name:
            before = next(other for other in situation.goals if other.name == pursued[-1])
            is_higher = self._priority(goal) >= self._priority(before)
            reason += f", {'which pre-empts' if is_higher else 'with no way left to'} {before.name}"
        memo = [*(name for name in pursued if name != goal.name), goal.name]
        return Start([step], reason=reason, memo=memo, reserve=None if kept else plan)

    async def _intention(self, situation: Situation) -> tuple[Step, Plan] | None:
        achieved = _achieved(situation)
        for goal in self._desires(situation):
            if goal.name not in achieved:
                try:
                    return goal, await Goap().plan(situation, goal)
                except NoPlan:
                    continue
        return None

    def _end(self, situation: Situation) -> Decision:
        desires, achieved = self._desires(situation), _achieved(situation)
        if not achieved:
            return GiveUp("No goal is in reach.")
        reason = f"It reached {listed(goal.name for goal in desires if goal.name in achieved)}."
        if missed := [goal.name for goal in desires if goal.name not in achieved]:
            left_out = listed(step.name for step in situation.left_out)
            without = f", with {left_out} left out" * bool(left_out)
            reason += f" It found no way to {listed(missed, 'or')}{without}."
        return Finish(next(goal.name for goal in desires if goal.name in achieved), reason=reason)

    def _desires(self, situation: Situation) -> list[Step]:
        return sorted(situation.goals, key=self._priority, reverse=True)

    def _priority(self, goal: Step) -> float:
        return (self.priorities or {}).get(goal.name, goal.value)


def _kept_intention(situation: Situation) -> tuple[Step, Plan] | None:
    """While all goes as planned, no higher goal can come within reach."""
    plan, followed = situation.plan, situation.followed
    if not plan or len(followed) >= len(plan.actions) or followed != plan.actions[: len(followed)]:
        return None
    return next((goal, plan) for goal in situation.goals if goal.name == plan.actions[-1])


def _achieved(situation: Situation) -> set[str]:
    return {goal.name for goal in situation.reached}
