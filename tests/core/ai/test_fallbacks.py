"""A role with several models, and the limits on each."""

import asyncio
import time

import pytest
from langchain_core.messages import AIMessage

from goalward import GoalwardError, Platform, Status, hookimpl
from goalward._ai import limits
from goalward.testing import ScriptedModel
from tests.core.ai.asking import ask, calls
from tests.core.ai.test_retries import refusal
from tests.core.kit import data_of

USAGE = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
PRICES = {"prices": {"first": {"input": 1, "output": 1}, "second": {"input": 8, "output": 8}}}


class Named(ScriptedModel):
    model_name: str


def pair(first, second):
    return [Named(*first, model_name="first"), Named(*second, model_name="second")]


def hello(ai):
    return ai.text("Hello.")


def asked(run):
    return [data["model"] for data in data_of(run, "model_called")]


@pytest.mark.parametrize(
    "join", [list, lambda models: models[0].with_fallbacks(models[1:])], ids=["list", "LangChain"]
)
async def test_the_journal_and_the_price_name_the_model_that_answered(join):
    models = pair([refusal(503)], [AIMessage("Hi.", usage_metadata=USAGE)])
    run, got = await ask({"default": join(models)}, hello, settings=PRICES)
    assert (got, asked(run), run.usage.usd) == (["Hi."], ["first", "second"], 0.008)


async def test_fallbacks_within_another_runnable_are_billed_by_their_reply():
    reply = AIMessage("Hi.", usage_metadata=USAGE, response_metadata={"model_name": "second"})
    first, second = pair([refusal(503)], [reply])
    wrapped = first.with_fallbacks([second]).with_config(tags=["mine"])
    run, _ = await ask(wrapped, hello, settings=PRICES)
    assert (asked(run), run.usage.usd) == (["second"], 0.008)


async def test_a_refused_request_goes_no_further_unless_langchain_would_take_it():
    first, second = pair([refusal(400)] * 2, ["Hi."])
    run, _ = await ask({"default": [first, second]}, hello)
    assert (run.status, second.prompts) == (Status.FAILED, [])
    assert (await ask(first.with_fallbacks([second]), hello))[1] == ["Hi."]


async def test_while_all_are_down_those_that_may_recover_get_three_requests():
    (spent := refusal(429)).code = "insufficient_quota"
    run, _ = await ask({"default": pair([spent], [refusal(503)] * 9)}, hello)
    assert (run.status, asked(run)) == (Status.FAILED, ["first", *["second"] * 3])


async def test_a_call_keeps_to_the_model_that_answered_and_the_next_starts_afresh():
    async def twice(ai):
        return [await hello(ai), await hello(ai)]

    run, got = await ask({"default": pair([refusal(503), "b"], [calls("x"), "a"])}, twice)
    assert (got, asked(run)) == ([["a", "b"]], ["first", "second", "second", "first"])


async def test_a_fallback_that_cant_be_set_up_is_reported_before_it_is_needed():
    run, _ = await ask({"default": [ScriptedModel("Hi."), "absent:model"]}, hello)
    assert "no provider named absent" in run.explain()


class Timed(ScriptedModel):
    starts: list = []  # noqa: RUF012 - pydantic copies it
    under_way: int = 0
    peak: int = 0

    async def _agenerate(self, *args, **kwargs):
        self.starts.append(time.monotonic())
        self.under_way += 1
        self.peak = max(self.peak, self.under_way)
        await asyncio.sleep(0.02)
        self.under_way -= 1
        return await super()._agenerate(*args, **kwargs)


async def six_at_once(ai):
    async def streamed():
        return "".join([piece async for piece in ai.stream("Hello.")])

    return await asyncio.gather(*(each for _ in range(3) for each in (hello(ai), streamed())))


async def test_max_concurrent_comes_from_a_variable_and_never_reaches_the_provider(monkeypatch):
    model = Timed(*"abcdef")

    class Plugin:
        @hookimpl
        def goalward_model_providers(self):
            return {"acme": lambda name: model}

    monkeypatch.setenv("GOALWARD_PROVIDERS__ACME__MAX_CONCURRENT", "2")
    run, _ = await ask("acme:small", six_at_once, plugins=[Plugin()])
    assert (run.status, model.peak) == (Status.COMPLETED, 2)


async def test_no_minute_has_more_than_per_minute(monkeypatch):
    monkeypatch.setattr(limits, "_MINUTE", 0.3)
    model = Timed(*"abcdef")
    await ask({"default": {"model": model, "per_minute": 2}}, six_at_once)
    assert len(model.starts) == 6
    assert model.starts[4] - model.starts[0] > 0.45
    assert model.peak == 2


async def test_roles_share_the_limits_of_a_model_that_they_both_name():
    table = {"model": Timed(), "max_concurrent": 1}
    async with Platform(models={"a": table, "b": [table]}) as platform:
        [one], [other] = [await platform._host.models.get(role) for role in "ab"]
    assert one.limiter is other.limiter


@pytest.mark.parametrize(
    ("role", "fault"),
    [
        ([], "Write it as"),
        ({"model": "a:b", "per_minute": 0}, "per_minute .* from 1 up"),
        ({"model": "a:b", "max_concurrent": 1.5}, "max_concurrent .* whole number"),
        ({"model": ScriptedModel(), "temperature": 0}, "can't take temperature"),
    ],
)
def test_a_bad_role_is_refused(role, fault):
    with pytest.raises(GoalwardError, match=fault):
        Platform(models={"default": role})


async def test_a_variable_can_hold_a_list(monkeypatch):
    models = {"a": ScriptedModel(refusal(503)), "b": ScriptedModel("Hi.")}

    class Plugin:
        @hookimpl
        def goalward_model_providers(self):
            return {"acme": models.get}

    monkeypatch.setenv("GOALWARD_MODELS__DEFAULT", '["acme:a", {"model": "acme:b"}]')
    run, got = await ask({}, hello, plugins=[Plugin()])
    assert (got, asked(run)) == (["Hi."], ["acme:a", "acme:b"])
