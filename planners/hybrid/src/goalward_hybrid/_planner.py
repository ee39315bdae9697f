"""Takes the best-scoring step that leaves a goal in reach, or else the next step of a plan."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from goalward import NoPlan, SearchLimit
from goalward.planning import Decision, Finish, GiveUp, Plan, Situation, Start, Step, Wait
from goalward_goap import Goap
from goalward_hybrid._reach import Reach, reach_of
from goalward_hybrid._route import Route

_SCORES_SHOWN = 5


@dataclass(frozen=True)
class Hybrid:
    """Runs the step whose value, less its cost, is highest, unless that loses every goal.

    With no such step at zero or above, it takes one step of GOAP's plan and looks again.
    The first goal reached ends the run.
    """

    needs_goals = True

    async def plan(self, situation: Situation) -> Plan:
        """The plan that it falls back on. A run adds the steps that score well on the way."""
        return await Goap().plan(situation)

    async def decide(self, situation: Situation) -> Decision:
        """Start one step at a time, since each result may change the scores and the routes."""
        if reached := situation.reached:
            return Finish(reached[0].name, reason=f"It reached {reached[0].name}.")
        if situation.running:
            return Wait(reason="a running step may change the scores")
        ranked, route = sorted(situation.runnable, key=_score, reverse=True), Route(situation)
        for position, step in enumerate(ranked):
            passed_over, allowed = ranked[:position], ranked[position:]
            if _score(step) < 0:
                return await self._fall_back(situation, route, passed_over, allowed)
            reason = f"highest score of {_scores(allowed)}{_ruled_out(passed_over)}"
            if route.outlasts(step):
                return Start([step.name], reason=reason)
            reach = await reach_of(situation.problem(after=step))
            if reach is Reach.WITHIN:
                return Start(
                    [step.name], reason=reason, reserve=await self._beside(step, situation)
                )
            if reach is Reach.UNKNOWN:
                reason += "; the search hit its limit before it showed a goal to stay in reach"
                return Start([step.name], reason=reason, reserve=route.ended)
        return await self._fall_back(situation, route, ranked, [])

    async def _beside(self, step: Step, situation: Situation) -> Plan | None:
        """A plan that the step leaves whole, which spares the next decisions a search."""
        with suppress(NoPlan, SearchLimit):
            if Route(situation, plan := await self.plan(situation)).outlasts(step):
                return plan
        return Route(situation).ended

    async def _fall_back(
        self,
        situation: Situation,
        route: Route,
        passed_over: Sequence[Step],
        costly: Sequence[Step],
    ) -> Decision:
        new = None
        if not route.is_still_best:
            try:
                route = Route(situation, new := await self.plan(situation))
            except NoPlan:
                idle = _scores([*passed_over, *costly])
                unstarted = f", so it does not start {idle}" if idle else ""
                return GiveUp(f"No route is left{unstarted}.")
        reason = f"next in {route}" + f"; below zero: {_scores(costly)}" * bool(costly)
        return Start([route.next], reason=reason + _ruled_out(passed_over), reserve=new)


def _score(step: Step) -> float:
    # Adding zero turns the -0.0 that rounding can leave into 0.
    return round(step.value - step.cost, 9) + 0.0


def _scores(ranked: Sequence[Step]) -> str:
    shown = ", ".join(f"{step.name} ({_score(step):.12g})" for step in ranked[:_SCORES_SHOWN])
    hidden = len(ranked) - _SCORES_SHOWN
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def _ruled_out(steps: Sequence[Step]) -> str:
    return f"; would leave no goal in reach: {_scores(steps)}" if steps else ""
