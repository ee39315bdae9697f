"""Whatever its model says, a supervisor keeps to the rules and gets there."""

import asyncio
from collections import Counter
from random import Random

import pytest

from goalward import Status
from goalward_supervisor import Supervisor
from tests.core.kernel.test_properties import hold_to_the_rules
from tests.core.kit import data_of
from tests.core.random_agents import RandomAgent
from tests.planners.supervisor.models import Answering, choose

# The seeds past the range are agents on which a careless look ahead loses the goal.
SEEDS = [*range(50), 373, 439, 537, 682, 1156, 1406]
NONSENSE = ["", "Done!", "[]", '{"steps": []}', '{"steps": [{"name": "FINISH"}]}', '{"steps": 3}']


def at_random(rng, _steps):
    return lambda offered: choose(*rng.sample(offered, rng.randint(1, len(offered))))


def with_nonsense(rng, steps):
    return lambda _: rng.choice([*NONSENSE, *(choose(*rng.choices(steps, k=k)) for k in (1, 2, 3))])


def with_one_answer(rng, steps):
    answer = choose(*rng.sample(steps, rng.randint(1, 2)))
    return lambda _: answer


async def supervise(platform, random, manner):
    model = Answering(answer=manner(Random(random.seed), list(random.specs)))
    async with asyncio.timeout(60):
        run = await platform.run(random.agent(), *random.inputs, planner=Supervisor(model=model))
    hold_to_the_rules(random, run.events)
    assert data_of(run, "planner_failed") == [], random.seed
    assert len(model.requests) <= 2 * len(data_of(run, "decided")), random.seed
    return run, len(model.requests)


@pytest.mark.parametrize("manner", [at_random, with_nonsense, with_one_answer])
async def test_no_illegal_step_starts_and_every_run_ends(platform, manner):
    seen = Counter()
    for seed in SEEDS:
        run, requests = await supervise(platform, RandomAgent(seed), manner)
        assert run.status in (Status.COMPLETED, Status.STUCK, Status.FAILED), seed
        seen.update({run.status: 1, "requests": requests})
    assert min(seen[Status.COMPLETED], seen[Status.STUCK], seen["requests"]) >= 10, seen


@pytest.mark.parametrize("loops", [False, True], ids=["without loops", "with loops"])
@pytest.mark.parametrize("manner", [at_random, with_nonsense, with_one_answer])
async def test_where_outcomes_are_certain_it_completes_whatever_goap_does(platform, manner, loops):
    completed, lost = 0, []
    for seed in SEEDS:
        random = RandomAgent(seed, certain=True, loops=loops)
        if (await platform.run(random.agent(), *random.inputs)).status is Status.COMPLETED:
            completed += 1
            run, _ = await supervise(platform, random, manner)
            lost += [seed] * (run.status is not Status.COMPLETED)
    assert lost == []
    assert completed >= 30
