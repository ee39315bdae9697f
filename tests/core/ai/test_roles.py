import pytest

from goalward import Agent, Ai, GoalwardError, Platform, Status, action, goal, hookimpl
from goalward.testing import ScriptedModel
from tests.core.ai.asking import ask, run_with


@action(model="fast", output="draft")
async def sketch(ai: Ai) -> str:
    return await ai.text("sketch")


@goal
async def polish(draft: str, ai: Ai) -> str:
    return await ai.text(draft)


WRITER = Agent("Writer", [sketch, polish])


def provider(make):
    class Acme:
        @hookimpl
        def goalward_model_providers(self):
            return {"acme": make}

    return Acme()


async def test_each_action_gets_the_model_of_its_role():
    fast, default = ScriptedModel("rough"), ScriptedModel("smooth")
    run = await run_with({"fast": fast, "default": default}, WRITER)
    assert (run.result, fast.prompts, default.prompts) == ("smooth", ["sketch"], ["rough"])


async def test_a_role_without_a_model_says_how_to_set_it():
    run = await run_with(ScriptedModel(), WRITER)
    assert run.status is Status.STUCK
    assert "--model fast=provider:name" in run.explain()


@pytest.mark.parametrize(("models", "result"), [({}, "no model"), (None, "a model")])
async def test_an_optional_ai_is_none_without_a_model(models, result):
    @goal
    async def either(ai: Ai | None) -> str:
        return await ai.text("go") if ai else "no model"

    chosen = ScriptedModel("a model") if models is None else models
    assert (await run_with(chosen, Agent("Either", [either]))).result == result


async def test_a_provider_gets_the_name_and_the_options_of_the_role_over_its_own():
    made = []

    def make(name, **options):
        made.append((name, options))
        return ScriptedModel("hi")

    _, got = await ask(
        {"default": {"model": "acme:small:2b", "temperature": 1}},
        lambda ai: ai.text("go"),
        plugins=[provider(make)],
        settings={"providers": {"acme": {"temperature": 0, "region": "eu"}}},
    )
    assert got == ["hi"]
    assert made == [("small:2b", {"temperature": 1, "region": "eu"})]


async def test_a_model_that_cannot_be_set_up_is_left_out_without_its_key():
    def make(name, api_key):
        raise ValueError(f"{api_key} is malformed")

    role = {"default": {"model": "acme:x", "api_key": "not-a-real-key"}}
    run, _ = await ask(role, lambda ai: ai.text("go"), plugins=[provider(make)])
    assert run.status is Status.STUCK
    assert "[redacted] is malformed" in run.explain()
    assert "not-a-real-key" not in repr(run.events)


async def test_a_key_that_a_server_echoes_stays_out_of_the_journal(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "not-a-real-key")
    model = ScriptedModel(*[RuntimeError("bad key not-a-real-key")] * 3)
    run, _ = await ask(model, lambda ai: ai.text("go"))
    assert "bad key [redacted]" in run.error
    assert "not-a-real-key" not in repr(run.events)


async def test_a_misspelt_provider_is_named_with_the_near_one():
    run, _ = await ask("acmee:x", lambda ai: ai.text("go"), plugins=[provider(ScriptedModel)])
    assert "Did you mean acme?" in run.explain()


@pytest.mark.parametrize("choice", ["qwen3", "ollama:", ":x", "", 3, {"temperature": 0}])
def test_a_model_without_provider_and_name_is_refused(choice):
    with pytest.raises(GoalwardError, match="provider:name"):
        Platform(models={"default": choice})
