"""Chooses a goal, plans for it, and follows the plan for as long as it holds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from goalward import NoPlan, SearchLimit
from goalward.planning import Decision, Finish, GiveUp, Plan, Situation, Start, Step, Wait
from goalward_goap._plans import cheapest_plan
from goalward_goap._progress import due_steps

_NOTHING_TO_DO = Plan([])
_OUT_OF_REACH = "No goal is in reach."


class _Choice(NamedTuple):
    goal: Step
    plan: Plan

    @property
    def worth(self) -> float:
        return round(self.goal.value - self.plan.cost, 9)


@dataclass(frozen=True)
class Goap:
    """Pursues the goal whose value, less its plan's cost, is highest, by the cheapest plan.

    `exact` lifts the limit on the search's effort, so that every plan is proved cheapest.
    """

    exact: bool = False
    needs_goals = True

    async def plan(self, situation: Situation, goal: str | Step | None = None) -> Plan:
        """The cheapest plan to a goal, by default the best one."""
        if goal is None:
            return (await self._choose(situation)).plan
        if plan := await cheapest_plan(situation.problem(goal), exact=self.exact):
            return plan
        raise NoPlan(_OUT_OF_REACH)

    async def decide(self, situation: Situation) -> Decision:
        """Start every step of the plan that has nothing left to wait for."""
        if plan := situation.plan:
            due = due_steps(plan, situation, situation.followed)
            if due is None:
                return _finish(plan.actions[-1])
            return Start(due, reason="next in the plan") if due else Wait()
        try:
            goal, plan = await self._choose(situation)
        except NoPlan:
            return GiveUp()
        due = due_steps(plan, situation, [])
        if due is None:
            return _finish(goal.name)
        reason = _reason(goal, plan)
        return Start(due, reason=reason, plan=plan) if due else Wait(reason=reason, plan=plan)

    async def _choose(self, situation: Situation) -> _Choice:
        goals, reached = situation.goals, {goal.name for goal in situation.reached}
        if len(goals) == 1 and not reached:
            if plan := await cheapest_plan(situation.problem(goals[0]), exact=self.exact):
                return _Choice(goals[0], plan)
            raise NoPlan(_OUT_OF_REACH)
        choices = [_Choice(goal, _NOTHING_TO_DO) for goal in goals if goal.name in reached]
        limit: SearchLimit | None = None
        for goal in sorted(goals, key=lambda goal: -goal.value):
            # A goal that couldn't win for free is not planned for, so its conditions cost nothing.
            if any(
                c.worth > goal.value or (c.worth == goal.value and not c.plan.actions)
                for c in choices
            ):
                continue
            try:
                if plan := await cheapest_plan(situation.problem(goal), exact=self.exact):
                    choices.append(_Choice(goal, plan))
            except SearchLimit as error:
                limit = error
        if not choices:
            raise limit or NoPlan(_OUT_OF_REACH)
        declared = {goal.name: position for position, goal in enumerate(goals)}
        best = min(choices, key=lambda c: (-c.worth, len(c.plan.actions), declared[c.goal.name]))
        if limit or not all(choice.plan.optimal for choice in choices):
            return _Choice(best.goal, replace(best.plan, optimal=False))
        return best


def _finish(goal: str) -> Finish:
    return Finish(goal, reason=f"It reached {goal}.")


def _reason(goal: Step, plan: Plan) -> str:
    kind = "the cheapest plan" if plan.optimal else "the best plan found, not proved cheapest,"
    return f"{kind} to {goal.name} costs {plan.cost:.9g}"
