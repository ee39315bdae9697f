"""Records a release's histories. Add a folder for each release that changes them, and edit none.

uv run bash .ci/with-temporal python -m tests.plugins.temporal.histories.record FOLDER
"""

import asyncio
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from temporalio.client import Client

from goalward import Context, WaitFor, action, agent, condition, goal
from tests.core.store.format_2 import write as banquets
from tests.plugins.temporal.stores import SERVER, platforms_on_a_new_queue


@dataclass
class Claim:
    amount: int


@dataclass
class Policy:
    limit: int


@dataclass
class Payment:
    reference: str


@agent
class Payments:
    @goal(confirm="Pay {claim.amount}?", at_most_once=True)
    async def pay(self, claim: Claim, ctx: Context) -> Payment:
        return Payment(await ctx.once("bank", lambda: f"paid {claim.amount}"))


@agent(subagents=[Payments])
class Claims:
    @action
    def look_up(self, claim: Claim) -> Policy | None:
        return None

    @action(cost=1)
    def ask(self, claim: Claim) -> WaitFor[Policy]:
        return WaitFor.form(Policy, "Which policy?")

    @condition
    def is_covered(self, claim: Claim, policy: Policy) -> bool:
        return claim.amount <= policy.limit

    @goal(pre="is_covered")
    def close(self, payment: Payment) -> str:
        return payment.reference


async def record(folder):
    """Runs that wait in a child, wait after continuing as new, are stuck, and have ended."""
    client, histories = await Client.connect(SERVER), {}
    for name, limit, events in [("waiting", 9, 4000), ("continued", 9, 50), ("stuck", 1, 4000)]:
        async with platforms_on_a_new_queue(history_events=events)() as platform:
            run = await platform.run(Claims, Claim(5), id=name)
            await platform.answer(run.questions[0].id, Policy(limit))
            workflow = client.get_workflow_handle(f"{platform.queue}/{name}")
            histories[name] = await workflow.fetch_history()
            if name == "waiting":
                await platform.answer((await platform.get(name)).questions[0].id, True)
                histories["completed"] = whole = await workflow.fetch_history()
                started = (
                    e.child_workflow_execution_started_event_attributes for e in whole.events
                )
                *_, id = filter(None, (each.workflow_execution.workflow_id for each in started))
                histories["steps"] = await client.get_workflow_handle(id).fetch_history()
    async with platforms_on_a_new_queue()(agents=[banquets.Banquet]) as platform:
        await banquets.start_each(platform)
        for id in banquets.IDS:
            histories[id] = await client.get_workflow_handle(
                f"{platform.queue}/{id}"
            ).fetch_history()
    for name, history in histories.items():
        text = json.dumps({"id": history.workflow_id, **history.to_json_dict()})
        # Workers go by their process and host.
        (folder / f"{name}.json").write_text(re.sub(r'"\d+@[^"]*"', '"worker"', text) + "\n")


if __name__ == "__main__":
    (folder := Path(__file__).parent / sys.argv[1]).mkdir()
    asyncio.run(record(folder))
