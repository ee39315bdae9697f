"""Many runs that start at once, in a process that drives them itself."""

import asyncio

import pytest

from goalward import Agent, Platform, Status
from tests.core.kit import aim, models

In, Out = models("In Out")
MANY = 200


@pytest.fixture(params=[None, "runs.db"], ids=["memory", "sqlite"])
async def platform(request, tmp_path):
    async with Platform(store=request.param and tmp_path / request.param) as opened:
        yield opened


async def test_no_run_of_a_burst_waits_for_another_to_end(platform):
    everyone = asyncio.Barrier(MANY)

    async def meet(given):
        await everyone.wait()
        return Out(n=given.n)

    agent = Agent("a", [aim("meet", [In], Out, meet)])
    async with asyncio.timeout(20):
        runs = await asyncio.gather(*(platform.run(agent, In(n=n)) for n in range(MANY)))
    assert [run.result.n for run in runs] == list(range(MANY))


async def test_a_run_that_is_cancelled_before_its_turn_never_begins(platform):
    began = []
    agent = Agent("a", [aim("note", [In], Out, lambda given: began.append(given.n) or Out())])
    *others, last = [await platform.start(agent, In(n=n)) for n in range(MANY)]
    assert (await platform.cancel(last.id)).status is Status.CANCELLED
    for run in others:
        await platform.wait(run.id)
    assert sorted(began) == list(range(MANY - 1))
