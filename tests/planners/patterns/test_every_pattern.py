"""What holds for all the patterns: the contract, nesting, and surviving a kill."""

import asyncio
from collections import Counter

import pytest

from goalward import Agent, Platform, Subagent
from goalward.testing import check_planner
from tests.core.kit import aim
from tests.planners.patterns.parts import Report, Topic
from tests.planners.patterns.teams import NAMES, team

RESULTS = dict(zip(NAMES, [15, 121, 3132, 27, 12, 1, 56, 15, 3, 123456], strict=True))


async def nothing(_):
    pass


@pytest.mark.parametrize("name", [name for name in NAMES if name != "map"])
def test_it_keeps_the_contract(name):
    check_planner(name)


@pytest.mark.parametrize("outer", ["goap", "sequence", "parallel", "blackboard", "supervisor"])
@pytest.mark.parametrize("name", NAMES)
async def test_it_nests_in_other_planners(name, outer):
    child = Subagent(team(name, nothing), goal=Report)
    tell = aim("tell", [Report], int, lambda report: report.n)
    async with Platform() as platform:
        run = await platform.run(Agent("Outer", [tell], planner=outer, subagents=[child]), Topic())
    assert run.result == RESULTS[name]


async def hang_in_a_call(pipe, name, store, fatal):
    calls = []

    async def report(call):
        calls.append(call)
        if len(calls) == fatal:
            await asyncio.sleep(0.02)  # Steps that run beside it may get ahead.
            pipe.send(call)
            await asyncio.Event().wait()

    async with Platform(store=store) as platform:
        await platform.run(team(name, report), Topic(), id="run")


@pytest.mark.parametrize("name", NAMES)
async def test_it_goes_on_after_a_kill_in_any_step(name, tmp_path, processes):
    async def finish(store):
        calls = []

        async def report(call):
            calls.append(call)

        async with Platform(agents=[agent := team(name, report)], store=store) as platform:
            before = [event.kind for run in await platform.runs() for event in run.events]
            return await platform.run(agent, Topic(), id="run"), calls, before

    whole, every_call, _ = await finish(None)
    assert whole.result == Report(n=RESULTS[name])
    for fatal in range(1, len(every_call) + 1):
        store = tmp_path / f"{fatal}.db"
        process = processes.start(hang_in_a_call, name, store, fatal)
        cut_off = process.hear()
        process.kill()
        run, calls, before = await finish(store)
        assert (run.result, Counter(run.actions)) == (whole.result, Counter(whole.actions))
        assert cut_off in calls
        assert Counter(calls) <= Counter(every_call)
        finished = [event for event in run.events[len(before) :] if event.kind == "step_finished"]
        assert len(calls) == sum(e.data["step"] not in ("Reader", "split") for e in finished)
