"""A small real model chooses at about chance, and the supervisor still reaches the goal."""

import pytest
from pydantic import BaseModel

from goalward import Platform, Status, action, agent, goal
from goalward_supervisor import Supervisor
from tests.core.kit import data_of

pytestmark = pytest.mark.live

RUNS = 20
COMPLAINTS = ["I was charged twice.", "My parcel is late.", "The app crashes.", "Refund me."]


class Ticket(BaseModel):
    text: str


class Answer(BaseModel):
    team: str


class Reply(BaseModel):
    team: str


@agent(planner=Supervisor(instructions="Pick one step. Give a reason of three words."))
class Desk:
    @action(pre="not taken", post="taken")
    def billing(self, ticket: Ticket) -> Answer:
        """Payments."""
        return Answer(team="billing")

    @action(pre="not taken", post="taken")
    def shipping(self, ticket: Ticket) -> Answer:
        """Parcels."""
        return Answer(team="shipping")

    @action(pre="not taken", post="taken")
    def support(self, ticket: Ticket) -> Answer:
        """Bugs."""
        return Answer(team="support")

    @action(pre="not taken", post="taken")
    def discard(self, ticket: Ticket) -> None:
        """Runnable, but nothing could be answered afterwards."""

    @goal
    def reply(self, answer: Answer) -> Reply:
        return Reply(team=answer.team)


async def test_twenty_of_twenty_runs_reach_the_goal(live_model):
    runs = []
    for seed in range(RUNS):
        role = live_model | {"temperature": 0.8, "seed": seed, "num_predict": 96}
        async with Platform(models={"default": role}) as platform:
            runs.append(await platform.run(Desk, Ticket(text=COMPLAINTS[seed % len(COMPLAINTS)])))

    assert [run.status for run in runs] == [Status.COMPLETED] * RUNS
    assert all(run.actions == [run.result.team, "reply"] for run in runs)
    assert all(run.usage.tokens > 0 for run in runs)
    chosen = [
        run for run in runs if not data_of(run, "decided")[0]["reason"].startswith("fallback")
    ]
    print(f"The model's own choice was taken in {len(chosen)} of {RUNS} runs.")
    assert len(chosen) >= RUNS // 2
