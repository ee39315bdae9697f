"""UTILITY and HYBRID on random agents, whose steps have random values as well as costs."""

import asyncio
from collections import Counter
from random import Random

import pytest

import goalward
from goalward import Status
from tests.core.kernel.test_properties import hold_to_the_rules
from tests.core.kit import data_of
from tests.core.random_agents import RandomAgent

SEEDS = range(200)


def valued(seed, **options):
    random, rng = RandomAgent(seed, **options), Random(seed)
    random.scores = {}
    for at, function in enumerate(random.functions[:-1]):
        name = function.__name__
        spec, value = random.specs[name], rng.randrange(5)
        declare = goalward.goal if name.startswith("goal") else goalward.action
        same = {"pre": spec.pre, "post": spec.post, "max_runs": spec.max_runs, "cost": spec.cost}
        random.functions[at] = declare(value=value, **same)(undeclared(function))
        random.scores[name] = value - spec.cost
    return random


def undeclared(function):
    async def call(**arguments):
        return await function(**arguments)

    call.__name__, call.__signature__ = function.__name__, function.__signature__
    return call


@pytest.mark.parametrize("planner", ["utility", "hybrid"])
async def test_every_run_ends_with_no_illegal_start_and_a_reason_for_each(platform, planner):
    seen = Counter()
    for seed in SEEDS:
        random = valued(seed)
        async with asyncio.timeout(20):
            run = await platform.run(random.agent(), *random.inputs, planner=planner)
        hold_to_the_rules(random, run.events)
        assert not data_of(run, "planner_failed"), (seed, run.error)
        for decision in data_of(run, "decided"):
            assert decision["reason"], seed
            for name in decision.get("steps", ()):
                is_planned = planner == "hybrid" and decision["reason"].startswith("next in")
                assert random.scores[name] >= 0 or is_planned, seed
        if planner == "hybrid" and run.status is Status.COMPLETED:
            assert data_of(run, "decided")[-1]["goal"] == run.actions[-1], seed
        seen[run.status] += 1
    assert seen.keys() == {Status.COMPLETED, Status.STUCK, Status.FAILED}


@pytest.mark.parametrize("loops", [False, True])
async def test_where_outcomes_are_certain_hybrid_completes_whatever_goap_does(platform, loops):
    completed = lost_by_utility = 0
    for seed in SEEDS:
        random = valued(seed, certain=True, loops=loops)
        agent = random.agent()
        if (await platform.run(agent, *random.inputs)).status is Status.COMPLETED:
            run = await platform.run(agent, *random.inputs, planner="hybrid")
            assert run.status is Status.COMPLETED, (seed, run.explain())
            greedy = await platform.run(agent, *random.inputs, planner="utility")
            completed += 1
            lost_by_utility += greedy.status is not Status.COMPLETED
    assert completed > 100
    assert lost_by_utility > 10
