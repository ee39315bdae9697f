"""Scores the steps that can start, and takes the best."""

from collections.abc import Sequence
from dataclasses import dataclass

from goalward.planning import Decision, Finish, GiveUp, Situation, Start, Step, Wait

_SCORES_SHOWN = 5


@dataclass(frozen=True)
class Utility:
    """Runs the step whose value, less its cost, is highest, for as long as that isn't below zero.

    Reaching a goal doesn't end the run. The most valuable goal reached gives the result.
    """

    needs_goals = False

    async def decide(self, situation: Situation) -> Decision:
        """Start one step at a time, since each result may change the other scores."""
        if situation.running:
            return Wait(reason="a running step may change the scores")
        ranked = sorted(situation.runnable, key=_score, reverse=True)
        if ranked and _score(ranked[0]) >= 0:
            return Start([ranked[0].name], reason=f"highest score of {_scores(ranked)}")
        why = "No step is left to run."
        if ranked:
            why = f"Every step left scores below zero: {_scores(ranked)}."
        if reached := situation.reached:
            return Finish(_most_valuable(reached, situation).name, reason=why)
        if not situation.goals:
            return Finish(reason=why)
        cure = " Give one a value of at least its cost, or use the hybrid planner."
        return GiveUp(why + cure if ranked else why)


def _score(step: Step) -> float:
    # Adding zero turns the -0.0 that rounding can leave into 0.
    return round(step.value - step.cost, 9) + 0.0


def _scores(ranked: Sequence[Step]) -> str:
    shown = ", ".join(f"{step.name} ({_score(step):.12g})" for step in ranked[:_SCORES_SHOWN])
    hidden = len(ranked) - _SCORES_SHOWN
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def _most_valuable(goals: Sequence[Step], situation: Situation) -> Step:
    """Costs are spent by now, so only value counts. Among equals, the last has seen the most."""
    ended_at = {outcome.step: at for at, outcome in enumerate(situation.history)}
    return max(goals, key=lambda goal: (round(goal.value, 9), ended_at[goal.name]))
