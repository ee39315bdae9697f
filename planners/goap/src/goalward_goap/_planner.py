"""Chooses a goal, plans for it, and follows the plan for as long as it holds."""

from collections.abc import Sequence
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
    unit: str = ""

    @property
    def worth(self) -> float:
        return round(self.goal.value - self.plan.cost, 9)

    def rounded(self) -> "_Choice":
        return self._replace(plan=_rounded(self.plan, self.unit)) if self.unit else self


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
        problem = situation.problem(goal)
        if plan := await cheapest_plan(problem, exact=self.exact):
            return _rounded(plan, problem.unit)
        raise NoPlan(_OUT_OF_REACH)

    async def decide(self, situation: Situation) -> Decision:
        """Start every step of the plan that has nothing left to wait for."""
        if plan := situation.plan:
            due = due_steps(plan, situation, situation.followed)
            if due is None:
                return _finish(plan.actions[-1])
            return Start(due, reason="next in the plan") if due else Wait()
        try:
            goal, plan, unit = await self._choose(situation)
        except NoPlan:
            return GiveUp()
        due = due_steps(plan, situation, [])
        if due is None:
            return _finish(goal.name)
        reason = _reason(goal, plan, unit)
        return Start(due, reason=reason, plan=plan) if due else Wait(reason=reason, plan=plan)

    async def _choose(self, situation: Situation) -> _Choice:
        goals = situation.goals
        if len(goals) == 1 and not situation.reached:
            if choice := await self._choice_of(situation, goals[0]):
                return choice.rounded()
            raise NoPlan(_OUT_OF_REACH)
        best = await self._best_of(goals, situation, declared=False)
        if best.unit and len({goal.value for goal in goals}) > 1:
            # Values are in the unit of the declared costs, so those decide which value to go for.
            value = (await self._best_of(goals, situation, declared=True)).goal.value
            alike = [goal for goal in goals if goal.value == value]
            best = await self._best_of(alike, situation, declared=False)
        return best.rounded()

    async def _choice_of(
        self, situation: Situation, goal: Step, *, declared: bool = False
    ) -> _Choice | None:
        problem = situation.problem(goal, declared=declared)
        plan = await cheapest_plan(problem, exact=self.exact)
        return _Choice(goal, plan, problem.unit) if plan else None

    async def _best_of(
        self, goals: Sequence[Step], situation: Situation, *, declared: bool
    ) -> _Choice:
        reached = {goal.name for goal in situation.reached}
        choices = [_Choice(goal, _NOTHING_TO_DO) for goal in goals if goal.name in reached]
        limit: SearchLimit | None = None
        unit = ""
        for goal in sorted(goals, key=lambda goal: -goal.value):
            # A goal that couldn't win for free is not planned for, so its conditions cost nothing.
            if any(
                c.worth > goal.value or (c.worth == goal.value and not c.plan.actions)
                for c in choices
            ):
                continue
            try:
                if choice := await self._choice_of(situation, goal, declared=declared):
                    choices.append(choice)
                    unit = choice.unit
            except SearchLimit as error:
                limit = error
        if not choices:
            raise limit or NoPlan(_OUT_OF_REACH)
        order = {goal.name: position for position, goal in enumerate(goals)}
        best = min(choices, key=lambda c: (-c.worth, len(c.plan.actions), order[c.goal.name]))
        if limit or not all(choice.plan.optimal for choice in choices):
            best = best._replace(plan=replace(best.plan, optimal=False))
        return best._replace(unit=unit)


def _finish(goal: str) -> Finish:
    return Finish(goal, reason=f"It reached {goal}.")


def _rounded(plan: Plan, unit: str) -> Plan:
    """Measured costs are good to three digits. Those beyond only settle ties."""
    return replace(plan, cost=float(f"{round(plan.cost, 6):.3g}")) if unit else plan


def _reason(goal: Step, plan: Plan, unit: str) -> str:
    kind = "the cheapest plan" if plan.optimal else "the best plan found, not proved cheapest,"
    return f"{kind} to {goal.name} costs {plan.cost:.9g}" + f" {unit}, as measured" * bool(unit)
