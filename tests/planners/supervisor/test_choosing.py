"""What the model is shown, what it may choose, and what happens when it doesn't."""

import asyncio

import pytest
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from goalward import Agent, All, Budget, DefinitionError, NoPlan, Platform, Some, Status, hookimpl
from goalward.testing import ScriptedModel, check_planner
from goalward_supervisor import Supervisor
from tests.core.kit import aim, check, data_of, models, raises, step
from tests.planners.supervisor.models import Answering, choose, names_in, reasons

Topic, Notes, Report, Other = models("Topic Notes Report Other")


def desk(*more, **options):
    research = step("research", [Topic], Notes, cost=2)
    research.__doc__ = "Read the literature."
    steps = [research, step("guess", [Topic], Notes, cost=1), aim("write", [Notes], Report)]
    return Agent("Desk", [*steps, *more], planner=Supervisor(**options))


async def test_the_models_choices_are_taken_and_its_words_recorded(platform):
    model = ScriptedModel(
        choose("research", reason="be thorough"), choose("write", reason="enough")
    )
    run = await platform.run(desk(model=model), Topic())
    assert (run.result, run.actions) == (Report(), ["research", "write"])
    assert reasons(run) == ["be thorough", "enough"]


async def test_the_model_sees_instructions_descriptions_values_and_only_legal_names(platform):
    model = Answering(answer=lambda offered: choose(offered[0]))
    agent = Agent(
        "Desk",
        [
            *desk().functions[:2],
            step("shred", [Topic], None, post="shredded"),
            aim("write", [Notes], Report, pre="not shredded"),
        ],
    )
    await platform.run(agent, Topic(n=7), planner=Supervisor("Be thrifty.", model))
    assert [names_in(schema) for schema, _ in model.requests] == [
        ["research", "guess"],
        ["guess", "write"],
    ]
    system, prompt = (message.text for message in model.requests[1][1])
    assert "Be thrifty." in system
    assert 'Topic: {"n": 7}\n- Notes from research: {"n": 0}' in prompt
    assert "research (costs 2): Read the literature." in model.requests[0][1][1].text


async def test_the_view_of_the_blackboard_is_bounded(platform):
    class Page(BaseModel):
        text: str

    model = ScriptedModel(choose("guess"), choose("write"))
    read = step("read", [All[Page]], None)
    await platform.run(desk(read, model=model), *[Page(text="x" * 10_000)] * 100, Topic())
    assert len(model.prompts[0]) < 6000
    assert "91 older values are not shown" in model.prompts[0]


async def test_the_model_is_not_asked_where_there_is_nothing_to_choose(platform):
    model = ScriptedModel()
    agent = Agent("Line", [step("research", [Topic], Notes), aim("write", [Notes], Report)])
    run = await platform.run(agent, Topic(), planner=Supervisor(model=model))
    assert (run.status, model.prompts) == (Status.COMPLETED, [])


@pytest.mark.parametrize(
    "wrong",
    [choose("researcher"), choose("write"), choose(), choose("guess", "guess"), "All done!", "{}"],
    ids=["unknown", "not runnable", "finished", "twice", "prose", "empty"],
)
async def test_a_wrong_reply_gets_one_correction_that_lists_the_names(platform, wrong):
    model = ScriptedModel(wrong, choose("research"), choose("write"))
    run = await platform.run(desk(model=model), Topic())
    assert run.actions == ["research", "write"]
    assert model.prompts[1].endswith("from: research, guess.")


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (choose("researcher"), "'researcher' is not one of the steps on offer"),
        ("All done!", "no valid Choice"),
        (ConnectionError("down"), "down"),
        (AIMessage("{", response_metadata={"finish_reason": "length"}), "cut off"),
    ],
)
async def test_after_two_requests_the_cheapest_plans_next_step_is_taken(platform, reply, why):
    model = ScriptedModel(reply, reply, choose("write"))
    run = await platform.run(desk(model=model), Topic())
    assert (run.actions, len(model.prompts)) == (["guess", "write"], 3)
    assert "cheapest plan, guess → write (cost 1)" in reasons(run)[0]
    assert why in reasons(run)[0]


@pytest.mark.parametrize(
    ("model", "why"), [("default", "no model is set"), ("smart", '"smart"'), ("acme:big", "acme")]
)
async def test_with_no_model_it_follows_the_cheapest_plan_and_says_so(platform, model, why):
    run = await platform.run(desk(model=model), Topic())
    assert run.actions == ["guess", "write"]
    assert all("cheapest plan" in reason and why in reason for reason in reasons(run))


@pytest.mark.parametrize("name", ["boss", "acme:big"])
async def test_the_model_may_be_a_role_or_a_providers(name):
    chat, default = ScriptedModel(choose("research"), choose("write")), ScriptedModel()

    class Acme:
        @hookimpl
        def goalward_model_providers(self):
            return {"acme": lambda name: {"big": chat}[name]}

    async with Platform(models={"default": default, "boss": chat}, plugins=[Acme()]) as platform:
        run = await platform.run(desk(model=name), Topic())
    assert (run.actions, default.prompts) == (["research", "write"], [])


async def test_the_key_of_its_own_model_stays_out_of_the_journal(platform):
    class Keyed(ScriptedModel):
        api_key: str

    key = "a-key-for-this-test-only"
    run = await platform.run(desk(model=Keyed(OSError(f"bad key {key}"), api_key=key)), Topic())
    assert "bad key" in str(run.events)
    assert key not in str(run.events)


@pytest.mark.parametrize("options", [{"model": 3}, {"model": "acme:"}, {"instructions": ["a"]}])
def test_bad_options_are_refused(options):
    with pytest.raises(DefinitionError, match="supervisor's"):
        Supervisor(**options)


async def test_a_step_gets_the_blackboards_value_and_not_the_models(platform):
    retyped = '{"steps": [{"name": "score", "brief": "{\\"n\\": 99}", "in0": {"n": 99}}]}'
    score = aim("score", [Topic], Report, lambda topic: Report(n=topic.n))
    run = await platform.run(desk(score, model=ScriptedModel(retyped)), Topic(n=7))
    assert (run.result, run.actions) == (Report(n=7), ["score"])


async def test_workers_run_at_once_and_a_goal_chosen_with_them_waits(platform):
    both = asyncio.Barrier(2)

    async def meet(_):
        await both.wait()
        return Notes()

    workers = [step(name, [Topic], Notes, meet, timeout=10) for name in ("left", "right")]
    write = aim("write", [Some[Notes]], Report, lambda notes: Report(n=len(notes)))
    model = ScriptedModel(choose("write", "left", "right"))
    agent = Agent("Team", [*workers, write], planner=Supervisor(model=model))
    run = await platform.run(agent, Topic(), Notes())
    assert (run.result, len(model.prompts)) == (Report(n=3), 1)


async def test_steps_that_together_lose_every_goal_are_refused(platform):
    steps = [
        step("burn_boats", [Topic], None, post="no_boats"),
        step("burn_bridge", [Topic], None, post="no_bridge"),
        aim("sail", [Topic], Report, pre="not no_boats"),
        aim("walk", [Topic], Report, pre="not no_bridge"),
    ]
    model = ScriptedModel(choose("burn_boats", "burn_bridge"), choose("burn_boats"))
    run = await platform.run(Agent("Army", steps), Topic(), planner=Supervisor(model=model))
    assert run.actions == ["burn_boats", "walk"]
    assert "together, burn_boats, burn_bridge would put every goal out of reach" in model.prompts[1]


async def test_a_step_that_would_read_anothers_result_is_put_off(platform):
    model = ScriptedModel(choose("research", "polish", reason="both"), choose("write"))
    run = await platform.run(desk(step("polish", [Notes], Other), model=model), Topic(), Notes())
    assert run.actions == ["research", "write"]
    assert reasons(run)[0] == "both (put off, as it can't run beside the others: polish)"


async def test_a_failed_worker_is_shown_and_routed_around(platform):
    model = ScriptedModel(choose("ask"), choose("guess"), choose("write"))
    ask = step("ask", [Topic], Notes, raises(OSError("nobody home")), read_only=True)
    run = await platform.run(desk(ask, model=model), Topic())
    assert run.actions == ["guess", "write"]
    assert "ask: failed" in model.prompts[1]
    assert "nobody home" in model.prompts[1]


async def test_with_no_goal_in_reach_it_is_stuck_without_asking(platform):
    model = ScriptedModel()
    steps = [
        aim("write", [Topic], Report, pre="is_big"),
        check("is_big", [Topic], lambda t: t.n > 1),
    ]
    agent = Agent("Desk", [*steps, step("idle", [], Other)], planner=Supervisor(model=model))
    run = await platform.run(agent, Topic())
    assert (run.status, run.actions, model.prompts) == (Status.STUCK, [], [])
    assert "is_big, which is false" in run.explain()
    with pytest.raises(NoPlan):
        await platform.plan(agent, Topic())


async def test_its_requests_count_against_the_budget(platform):
    usage = {"input_tokens": 8, "output_tokens": 2, "total_tokens": 10}
    first = AIMessage(choose("research").model_dump_json(), usage_metadata=usage)
    agent = desk(model=ScriptedModel(first, choose("write")))
    run = await platform.run(agent, Topic(), budget=Budget(tokens=10))
    assert (run.status, run.usage.tokens) == (Status.OVER_BUDGET, 10)
    run = await platform.resume(run.id, budget=Budget(tokens=100))
    assert (run.actions, len(data_of(run, "model_called"))) == (["research", "write"], 2)


async def test_its_plan_is_the_cheapest(platform):
    assert (await platform.plan(desk(), Topic())).actions == ["guess", "write"]


def test_it_keeps_the_planner_contract():
    check_planner("supervisor")
    check_planner(Supervisor(model=Answering(answer=lambda offered: choose(*reversed(offered)))))
