"""A planner that tries every route at once."""

from collections.abc import Callable

from goalward import hookimpl
from goalward.planning import Decision, Finish, GiveUp, Planner, Situation, Start, Wait


class Eager:
    """Starts every step that could lead to a goal, whatever it costs."""

    needs_goals = True

    async def decide(self, situation: Situation) -> Decision:
        """Take a goal if one can start, and otherwise everything that leads to one."""
        if situation.reached:
            return Finish(reason="A goal is reached.")
        if any(step.is_goal for step in situation.running):
            return Wait(reason="a goal is under way")
        # The problem has operators only for the steps that can serve a goal.
        useful = {operator.name for operator in situation.problem().operators}
        steps = [step for step in situation.runnable if step.name in useful]
        if goals := [step for step in steps if step.is_goal]:
            best = max(goals, key=lambda goal: goal.value - goal.cost)
            return Start([best.name], reason="the best goal that can start")
        if steps:
            return Start([step.name for step in steps], reason="each could lead to a goal")
        return Wait() if situation.running else GiveUp("No useful step can start.")


@hookimpl
def goalward_planners() -> dict[str, Callable[[], Planner]]:
    return {"eager": Eager}
