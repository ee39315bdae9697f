"""Many runs, or many children, at once."""

import asyncio
import time

import pytest

from goalward import Agent, RunSubagent, Status, goal
from tests.core.kit import aim, models

In, Out = models("In Out")
MANY = 50


async def test_no_run_of_a_burst_waits_for_another_to_end(platform):
    everyone = asyncio.Barrier(MANY)

    async def meet(given):
        await everyone.wait()
        return Out(n=given.n)

    agent = Agent("a", [aim("meet", [In], Out, meet)])
    async with asyncio.timeout(60):
        runs = await asyncio.gather(*(platform.run(agent, In(n=n)) for n in range(MANY)))
    assert [run.result.n for run in runs] == list(range(MANY))


def gathering(starts, how, child):
    @goal
    async def total() -> int:
        starts.append(1)
        calls = [RunSubagent(child, Out, In(n=n)) for n in range(6)]
        if how == "gather":
            return sum(out.n for out in await asyncio.gather(*calls))
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(call) for call in calls]
        return sum(task.result().n for task in tasks)

    return Agent("Parent", [total])


ASKING = Agent("Child", [aim("one", [In], Out, lambda given: Out(n=given.n), confirm="Go?")])


@pytest.mark.parametrize("how", ["gather", "group"])
async def test_an_action_does_not_start_again_for_each_gathered_answer(new_platform, how):
    async with new_platform(agents=[ASKING]) as platform:
        run = await platform.run(gathering(starts := [], how, ASKING))
        while run.questions:
            run = await platform.answer(run.questions[-1].id, True)
    assert (run.result, len(starts)) == (15, 2)


async def test_one_refusal_among_gathered_children_is_heard_at_once(new_platform):
    async with new_platform(agents=[ASKING]) as platform:
        run = await platform.run(gathering([], "gather", ASKING))
        run = await platform.decline(run.questions[2].id)
    assert (run.status, run.questions) == (Status.DECLINED, [])


async def test_a_refusal_is_heard_though_the_process_stalls(new_platform):
    async def stall():
        time.sleep(0.05)  # noqa: ASYNC251

    @goal
    async def total() -> int:
        calls = [RunSubagent(ASKING, Out, In(n=n)) for n in range(2)]
        return len(await asyncio.gather(*calls, stall()))

    async with new_platform(agents=[ASKING]) as platform:
        run = await platform.run(Agent("Parent", [total]))
        run = await platform.decline(run.questions[1].id)
    assert (run.status, run.questions) == (Status.DECLINED, [])


async def test_a_run_stays_as_it_was_fetched(new_platform):
    async with new_platform(agents=[ASKING]) as platform:
        before = await platform.run(gathering([], "gather", ASKING))
        children, count = before.children, len(before.events)
        for child in children:
            after = await platform.answer(child.questions[0].id, True)
    assert (after.result, len(before.events), len(before.questions)) == (15, count, 6)
    assert [(child.status, child.actions) for child in children] == [(Status.WAITING, [])] * 6
