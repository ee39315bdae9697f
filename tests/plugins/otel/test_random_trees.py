"""Whatever a tree does, and wherever its process stops, its spans form one tree."""

from random import Random

import pytest

from goalward import Agent, Budget, Platform, RunSubagent, Status
from tests.core.kit import aim, models, step
from tests.core.random_agents import Goal, RandomAgent

Left, Right, Out = models("Left Right Out")


def family(seed):
    def delegating(name, made, random):
        async def body():
            await RunSubagent(child, Goal, *random.inputs)
            return made()

        child = random.agent()
        return child, step(name, [], made, body, confirm="Go?" if random.seed % 3 else None)

    first, left = delegating("left", Left, RandomAgent(seed, certain=True))
    second, right = delegating("right", Right, RandomAgent(seed + 1000))
    return [Agent("Root", [left, right, aim("join", [Left, Right], Out)]), first, second]


@pytest.mark.parametrize("seed", range(20))
async def test_no_span_is_lost_or_sent_twice(receiver, provider, tmp_path, seed):
    rng, agents = Random(seed), family(seed)
    options = {"store": tmp_path / "runs.db", "agents": agents}
    async with Platform(**options) as platform:
        await platform.start(agents[0], id="one", budget=Budget(actions=rng.randint(2, 9)))
        last = rng.randint(1, 20)
        async for event in platform.events("one"):
            if event.seq == last:
                break
    async with Platform(**options) as platform:
        run = await platform.resume("one")
        for _ in range(4):
            if run.questions:
                run = await platform.answer(rng.choice(run.questions).id, rng.random() < 0.9)
            elif run.status in (Status.OVER_BUDGET, Status.FAILED, Status.STUCK):
                run = await platform.resume("one", budget=Budget(actions=100))
        run = await platform.cancel("one")

    names = [line.split()[0] for line in receiver.tree(plans=True)]
    kinds = [event.kind for event in run.events]
    statuses = [(s.name.split()[0], s.attributes["goalward.status"]) for s in receiver.spans]
    assert len(names) == len(statuses)
    assert statuses.count(("plan", "completed")) == kinds.count("decided")
    assert statuses.count(("action", "completed")) == kinds.count("step_finished")
