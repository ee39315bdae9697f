"""The rules by which a job's end is taken, which are the same on every engine."""

import asyncio

from goalward import Agent, Status
from goalward.planning import Finish, GiveUp, Start, Wait
from tests.core.kit import aim, data_of, models, step

In, Quick, Slow, Out = models("In Quick Slow Out")


async def test_a_decision_that_a_step_has_overtaken_is_dropped(platform):
    thinking = asyncio.Event()

    async def slow(_):
        await thinking.wait()
        return Slow()

    class Dawdling:
        """With `slow` under way, it gives up, but only once that has returned."""

        needs_goals = True

        async def decide(self, situation):
            done = [outcome.step for outcome in situation.history]
            if done == ["quick"]:
                thinking.set()
                while "slow" not in (await platform.get("stale")).actions:  # noqa: ASYNC110
                    await asyncio.sleep(0.01)
                return GiveUp(reason="slow is too slow")
            if not done:
                return Start(["quick", "slow"])
            return (
                Finish() if situation.reached else Wait() if situation.running else Start(["end"])
            )

    steps = [step("quick", [In], Quick), step("slow", [In], Slow, slow), aim("end", [Slow], Out)]
    run = await platform.run(Agent("a", steps, planner=Dawdling()), In(), id="stale")
    assert run.status is Status.COMPLETED
    assert [data["decision"] for data in data_of(run, "decided")] == ["start", "start", "finish"]


async def test_an_action_whose_task_is_cancelled_from_outside_fails_alone(platform):
    async def cancelled(_):
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    steps = [
        step("first", [In], Slow, cancelled, read_only=True),
        step("second", [In], Slow, cost=5),
    ]
    run = await platform.run(Agent("a", [*steps, aim("end", [Slow], Out)]), In())
    assert run.actions == ["second", "end"]
    assert "The task of first#1 was cancelled from outside" in run.explain()
