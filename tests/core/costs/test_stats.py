"""What the stored runs say of each step."""

import pytest
from langchain_core.messages import AIMessage

from goalward import Agent, Ai, Platform, Retry, Unavailable
from goalward.testing import ScriptedModel
from tests.core.costs.workloads import Stopwatch
from tests.core.kit import aim, models, step

In, Found, Miss, Out = models("In Found Miss Out")
[Rare] = models("Rare", base=Found)
USAGE = {"input_tokens": 1000, "output_tokens": 200, "total_tokens": 1200}
PRICES = {"prices": {"ScriptedModel": {"input": 10, "output": 50}}}


async def test_outcomes_and_times():
    clock, outcomes = Stopwatch(), [Found(), Rare(), Miss(), None, OSError(), Unavailable("no")]

    def look(given):
        clock.seconds += given.n
        if isinstance(outcome := outcomes[min(given.n, 6) - 1], Exception):
            raise outcome
        return outcome

    steps = [step("look", [In], Found | Miss | None, look, cost=2), aim("end", [Found], Out)]
    agent = Agent("a", [*steps, step("idle", [Out], Miss)], read_only=True)
    async with Platform(clock=clock) as platform:
        for n in range(1, 21):
            await platform.run(agent, In(n=n))
        stats, newest = await platform.stats(agent), await platform.stats(agent, limit=3)
    look = stats["look"]
    assert look.outcomes == {"unavailable": 15, "Found": 2, "Miss": 1, "None": 1, "failed": 1}
    assert (look.runs, look.median_seconds, look.slow_seconds) == (20, 10.5, 19)
    assert (look.tokens, look.usd, look.declared_cost, look.tuned_cost) == (0, 0, 2, None)
    assert (stats["end"].runs, stats["idle"].runs, stats["idle"].usd) == (2, 0, None)
    assert newest["look"].mean_seconds == 19


async def test_retries_are_one_run_and_a_resume_is_another():
    clock = Stopwatch()

    def flaky(_):
        clock.seconds += 1
        if clock.seconds < 4:
            raise OSError
        return Out()

    agent = Agent("a", [aim("end", [In], Out, flaky, retry=Retry(attempts=2))])
    async with Platform(clock=clock, settings={"backoff": 0}) as platform:
        await platform.resume((await platform.run(agent, In())).id)
        end = (await platform.stats(agent))["end"]
    assert (end.outcomes, end.mean_seconds) == ({"failed": 1, "Out": 1}, 2)


async def test_a_wait_for_a_person_is_no_work():
    clock, agent = Stopwatch(), Agent("a", [aim("end", [In], Out, confirm="Go?")])
    async with Platform(clock=clock) as platform:
        run = await platform.run(agent, In())
        clock.seconds += 3600
        await platform.answer(run.questions[0].id, True)
        assert (await platform.stats(agent))["end"].slow_seconds == 0


@pytest.mark.parametrize(("settings", "usd"), [(PRICES, 0.02), ({}, None)])
async def test_a_step_s_dollars_include_its_subagent_s(settings, usd):
    async def think(_, ai):
        await ai.text("Well?")
        return Found()

    child = Agent("Child", [aim("think", [In, Ai], Found, think)])
    parent = Agent("Parent", [aim("end", [Found], Out)], subagents=[child])
    model = ScriptedModel(AIMessage("Yes", usage_metadata=USAGE))
    async with Platform(models={"default": model}, settings=settings) as platform:
        await platform.run(parent, In())
        above, below = await platform.stats(parent), await platform.stats(child)
        tuning = await platform.tune(child, "usd", min_runs=1)
    assert [(s.tokens, s.usd) for s in (above["Child"], below["think"])] == [(1200, usd)] * 2
    assert tuning.kept == ({} if usd else {"think": "one of its models has no price"})
