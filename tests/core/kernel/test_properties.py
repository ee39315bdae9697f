"""The kernel's rules, on random agents under a good planner and under a reckless one."""

import asyncio
import json
from collections import Counter
from random import Random

import pytest

from goalward import NoPlan, Status
from goalward._kernel.fold import Journal
from goalward.planning import Finish, Start, Wait
from tests.core.random_agents import KINDS, RandomAgent

SEEDS = range(400)


class Reckless:
    """Starts anything that is runnable, and now and then something that is not."""

    needs_goals = False

    def __init__(self, seed):
        self.rng = Random(seed)

    async def decide(self, situation):
        steps = situation.steps if self.rng.random() < 0.1 else situation.runnable
        if steps:
            return Start(
                self.rng.sample([step.name for step in steps], self.rng.randint(1, len(steps)))
            )
        return Wait() if situation.running else Finish()


def hold_to_the_rules(random, events):
    """Replays a journal with no help from the kernel."""
    values, gone, flag, starts = {}, set(), None, Counter()
    attempts = {}

    def fresh(kind):
        found = [
            (order, id)
            for id, (order, r) in values.items()
            if r["type"] == kind.__name__ and id not in gone
        ]
        return [id for _, id in sorted(found)]

    for event in events:
        data = event.data
        if event.kind == "run_started":
            values |= {f"{event.seq}.{at}": ((1, at), r) for at, r in enumerate(data["inputs"])}
        elif event.kind == "step_started":
            spec = random.specs[data["step"]]
            starts[data["step"]] += 1
            attempts[data["attempt"]] = event.seq
            assert starts[data["step"]] <= spec.max_runs
            for at, form in enumerate(spec.needs):
                kind = next(k for k in KINDS if k.__name__ in str(form))
                expected = fresh(kind) if "list" in str(form) else fresh(kind)[-1:]
                assert data["inputs"].get(f"in{at}", []) == expected
                assert expected or "None" in str(form)
            for claim in spec.pre:
                if claim.endswith("flag"):
                    truth = flag is not None and flag[1] not in gone and flag[2]
                else:
                    truth = values[fresh(random.tested)[-1]][1]["data"]["n"] % 2 == 0
                assert truth != claim.startswith("not")
        elif event.kind == "step_finished":
            order = attempts[data["attempt"]]
            values |= {f"{event.seq}.{at}": ((order, at), r) for at, r in enumerate(data["values"])}
            if "flags" in data and (flag is None or flag[1] in gone or flag[0] < order):
                flag = order, f"{event.seq}.flag", data["flags"]["flag"]
            assert "born_stale" not in data
            gone.update(data.get("replaces", ()), data.get("stale", ()))


@pytest.mark.parametrize("planner", [lambda seed: "goap", Reckless], ids=["goap", "reckless"])
async def test_every_run_ends_and_no_step_starts_without_its_preconditions(platform, planner):
    seen = Counter()
    for seed in SEEDS:
        random = RandomAgent(seed)
        async with asyncio.timeout(20):
            run = await platform.run(random.agent(), *random.inputs, planner=planner(seed))
        assert run.status in (Status.COMPLETED, Status.STUCK, Status.FAILED), seed
        hold_to_the_rules(random, run.events)
        kinds = {event.kind for event in run.events}
        assert planner is Reckless or kinds.isdisjoint({"planner_failed"}), (seed, run.error)
        seen.update([run.status, *(["revision"] * any("replaces" in e.data for e in run.events))])
    assert min(seen[Status.COMPLETED], seen[Status.STUCK], seen["revision"]) >= 5, seen


async def test_folding_the_journal_gives_the_same_state(platform):
    for seed in SEEDS[:100]:
        random = RandomAgent(seed)
        run = await platform.run(random.agent(), *random.inputs, planner=Reckless(seed))
        stored = [event._replace(data=json.loads(json.dumps(event.data))) for event in run.events]
        assert Journal(stored).state == run._tree, seed


async def test_where_outcomes_are_certain_a_run_follows_its_plan_to_the_goal(platform):
    planned = 0
    for seed in SEEDS:
        random = RandomAgent(seed, certain=True, loops=False)
        try:
            plan = await platform.plan(random.agent(), *random.inputs)
        except NoPlan:
            run = await platform.run(random.agent(), *random.inputs, planner=Reckless(seed))
            assert run.status is not Status.COMPLETED, seed
            continue
        planned += 1
        run = await platform.run(random.agent(), *random.inputs)
        assert (run.status, sorted(run.actions)) == (Status.COMPLETED, sorted(plan.actions)), seed
    assert planned > 50
