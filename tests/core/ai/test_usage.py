import pytest
from langchain_core.messages import AIMessage

from goalward import Agent, Ai, Budget, Platform, Status, goal
from goalward.testing import ScriptedModel
from tests.core.ai.asking import Done, ask

PRICES = {"prices": {"ScriptedModel": {"input": 10, "output": 50}}}
USAGE = {"input_tokens": 1000, "output_tokens": 200, "total_tokens": 1200}


def paid(*texts):
    return [AIMessage(text, usage_metadata=USAGE) for text in texts]


@goal
async def thrice(ai: Ai) -> str:
    return "".join([await ai.text("again") for _ in range(3)])


THRICE = Agent("Thrice", [thrice])


async def test_rejected_replies_are_charged_too():
    model = ScriptedModel(*paid("nonsense", "{}"))
    run, _ = await ask(model, lambda ai: ai.create(Done, "go"), settings=PRICES)
    assert (run.usage.tokens, run.usage.usd) == (2400, 0.04)


async def test_a_known_model_is_priced_without_settings():
    class Named(ScriptedModel):
        model_name: str = "gpt-4.1-mini"

    run, _ = await ask(Named(*paid("hi")), lambda ai: ai.text("go"))
    assert run.usage.usd == pytest.approx((1000 * 0.4 + 200 * 1.6) / 1e6)


@pytest.mark.parametrize(
    ("small", "large"),
    [(Budget(tokens=2000), Budget(tokens=9000)), (Budget(usd=0.03), Budget(usd=1))],
)
async def test_a_larger_budget_goes_on_without_repeating_a_call(small, large):
    model = ScriptedModel(*paid(*"abc"))
    async with Platform(models={"default": model}, settings=PRICES) as platform:
        run = await platform.run(THRICE, budget=small)
        assert (run.status, len(model.prompts)) == (Status.OVER_BUDGET, 2)
        run = await platform.resume(run.id, budget=large)
    assert (run.result, len(model.prompts)) == ("abc", 3)
    assert (run.usage.actions, run.usage.tokens, run.usage.usd) == (1, 3600, 0.06)


async def test_a_repair_goes_on_from_where_the_budget_stopped_it():
    @goal
    async def typed(ai: Ai) -> Done:
        return await ai.create(Done, "go")

    model = ScriptedModel(*paid("one", "two", "three", "{}"))
    async with Platform(models={"default": model}) as platform:
        run = await platform.run(Agent("Typed", [typed]), budget=Budget(tokens=1))
        run = await platform.resume(run.id, budget=Budget())
    assert (run.status, len(model.prompts)) == (Status.FAILED, 3)


async def test_a_budget_in_usd_stops_at_a_model_of_unknown_price():
    async with Platform(models={"default": ScriptedModel(*paid(*"abc"))}) as platform:
        run = await platform.run(THRICE, budget=Budget(usd=5))
    assert run.status is Status.OVER_BUDGET
    assert "[prices]" in run.explain()
