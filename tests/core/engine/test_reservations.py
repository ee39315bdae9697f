"""Model calls that are under way count against a tree's budget, on every store."""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import partial
from itertools import cycle
from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from goalward import Agent, Ai, Budget, Platform, RunSubagent, Status, action, goal
from goalward.engines import Worker
from goalward.testing import ScriptedModel
from tests.core.engine.kept import DictEngine
from tests.core.kit import data_of, models

[Slow, Quick] = models("Slow Quick")
# A reply of 1,000 tokens costs a dollar.
SETTINGS = {"backoff": 0, "prices": {"Metered": {"input": 0, "output": 1000}}}


class Metered(ScriptedModel):
    """Answers once `together` requests are under way. It never answers "Hang"."""

    max_tokens: int | None = None
    together: int = 1
    under_way: int = 0
    peak: int = 0

    async def _agenerate(self, messages, *args, **kwargs):
        self.prompts.append(messages[-1].text)
        self.under_way += 1
        self.peak = max(self.peak, self.under_way)
        try:
            await asyncio.sleep(0.02)
            while self.peak < self.together or messages[-1].text == "Hang":  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        finally:
            self.under_way -= 1
        written = self.replies.pop(0) if self.replies else 1000
        usage = {"input_tokens": 0, "output_tokens": written, "total_tokens": written}
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage("ok", usage_metadata=usage))]
        )


@goal
async def ask(ai: Ai) -> str:
    return await ai.text("Hello.")


ASKER = Agent("Asker", [ask])


@goal
async def fan_out() -> int:
    return len(await asyncio.gather(*(RunSubagent(ASKER, str) for _ in range(8))))


MANY = Agent("Many", [fan_out])


def on(new_platform, model):
    return new_platform(agents=[MANY, ASKER], models={"default": model}, settings=SETTINGS)


@pytest.mark.parametrize("max_tokens", [None, 1000])
@pytest.mark.parametrize("budget", [Budget(usd=2.5), Budget(tokens=2500)])
async def test_subagents_overshoot_by_one_call_at_most(new_platform, budget, max_tokens):
    model = Metered(max_tokens=max_tokens)
    async with on(new_platform, model) as platform:
        run = await platform.run(MANY, budget=budget)
        assert (run.status, len(model.prompts)) == (Status.OVER_BUDGET, 3)
        run = await platform.resume(run.id, budget=Budget(usd=100))
    assert (run.result, run.usage.usd) == (8, 8)


async def test_workers_that_share_only_a_journal_keep_to_one_budget():
    engine, models = DictEngine({}), [Metered() for _ in range(3)]
    new_platform = partial(Platform, store="dict://", plugins=[engine])
    async with AsyncExitStack() as stack:
        platforms = [await stack.enter_async_context(on(new_platform, m)) for m in models]
        workers = cycle(map(Worker, platforms))
        engine.worker = SimpleNamespace(perform=lambda *job: next(workers).perform(*job))
        run = await platforms[0].run(MANY, budget=Budget(usd=4.5))
    assert (run.status, run.usage.usd) == (Status.OVER_BUDGET, 5)
    assert sum(bool(model.prompts) for model in models) > 1


async def test_a_cheap_first_call_says_nothing_of_the_others(new_platform):
    async with on(new_platform, Metered(1)) as platform:
        run = await platform.run(MANY, budget=Budget(usd=2))
    assert run.usage.usd == pytest.approx(2.001)


async def test_calls_that_the_budget_has_room_for_are_made_together(new_platform):
    async with on(new_platform, Metered(max_tokens=1000, together=8)) as platform:
        run = await asyncio.wait_for(platform.run(MANY, budget=Budget(usd=8)), 60)
    assert run.result == 8


async def test_a_call_that_waits_goes_on_when_the_others_prove_cheap(new_platform):
    model = Metered(*[1] * 8)
    async with on(new_platform, model) as platform:
        run = await platform.run(MANY, budget=Budget(usd=1))
    assert (run.result, model.peak, data_of(run, "suspended")) == (8, 1, [])


async def test_a_call_that_is_given_up_holds_nothing(new_platform):
    model = Metered()

    @goal
    async def impatient(ai: Ai) -> str:
        hanging = asyncio.create_task(ai.text("Hang"))
        await until_asked(model)
        hanging.cancel()
        with suppress(asyncio.CancelledError):
            await hanging
        return await ai.text("Hello.")

    async with on(new_platform, model) as platform:
        running = platform.run(Agent("Impatient", [impatient]), budget=Budget(usd=1))
        assert (await asyncio.wait_for(running, 60)).result == "ok"


async def until_asked(model):
    while not model.prompts:  # noqa: ASYNC110
        await asyncio.sleep(0.01)


async def test_a_call_that_a_crash_cut_off_holds_nothing(tmp_path):
    prompts = ["Hello.", "Hang"]

    @action
    async def think(ai: Ai) -> Slow:
        await ai.text(prompts.pop())
        return Slow()

    @goal
    def end(slow: Slow) -> Quick:
        return Quick()

    agent, model = Agent("Thinker", [think, end]), Metered()
    options = {"store": tmp_path / "runs.db", "models": {"default": model}, "settings": SETTINGS}
    async with Platform(agents=[agent], **options) as platform:
        run = await platform.start(agent, budget=Budget(usd=1))
        await until_asked(model)
    async with Platform(agents=[agent], **options) as platform:
        run = await asyncio.wait_for(platform.resume(run.id), 60)
    assert (run.status, model.prompts) == (Status.COMPLETED, ["Hang", "Hello."])


async def test_with_no_limit_on_spending_nothing_is_reserved(new_platform):
    async with on(new_platform, Metered()) as platform:
        run = await platform.run(ASKER, budget=Budget(actions=5))
    assert (run.result, data_of(run, "budget_reserved")) == ("ok", [])
