"""A subagent that takes `UserInput` gets a brief, and `check` knows what subagents get."""

import pytest
from pydantic import BaseModel

from goalward import Agent, All, NoPlan, Platform, Status, Subagent, UserInput, hookimpl
from goalward.planning import Entry, Finish, Start
from goalward.testing import ScriptedModel
from goalward_supervisor import Assignment, Choice, Supervisor
from tests.core.kit import aim, check, models, step
from tests.planners.supervisor.models import choose

Topic, Invoice = models("Topic Invoice")


class Heard(BaseModel):
    text: str


class Digest(BaseModel):
    texts: list[str]


def echo(name="echo", more=(), **options):
    answer = aim("answer", [UserInput, *more], Heard, lambda brief, *_: Heard(text=brief.content))
    return Subagent(Agent(name, [answer], description="Look things up."), **options)


def boss(*subagents, planner="supervisor", more=(), **options):
    texts = lambda heard: Digest(texts=[each.text for each in heard])  # noqa: E731
    digest = aim("digest", [All[Heard]], Digest, texts, **options)
    return Agent("Boss", [digest, *more], subagents=subagents, planner=planner)


def scripted(*replies):
    return Supervisor(model=ScriptedModel(*replies))


def faults(findings, level):
    return [finding.message for finding in findings if finding.level == level]


@pytest.mark.parametrize("inputs", [[], ["the caller's words"]])
async def test_a_lone_subagent_gets_the_models_brief(platform, inputs):
    run = await platform.run(boss(echo(), planner=scripted(choose(echo="find bees"))), *inputs)
    assert run.result.texts == ["find bees"]
    assert run.get(UserInput) == (UserInput(content=inputs[0]) if inputs else None)


@pytest.mark.parametrize("planner", ["supervisor", scripted(choose(echo=" "))])
async def test_where_the_model_writes_none_the_brief_is_the_callers_words(platform, planner):
    run = await platform.run(boss(echo(), planner=planner), "find wasps")
    assert run.result.texts == ["find wasps"]


async def test_without_those_it_is_the_task_and_what_is_known(platform):
    [brief] = (await platform.run(boss(echo()), Topic(n=3))).result.texts
    assert brief.startswith("Look things up.")
    assert 'Topic: {"n": 3}' in brief


@pytest.mark.parametrize("more", [[], [Topic]])
async def test_a_different_brief_counts_as_newer_up_to_max_runs(platform, more):
    planner = scripted(choose(echo="a"), choose(echo="a"), choose(echo="b"))
    run = await platform.run(boss(echo(more=more, max_runs=2), planner=planner), Topic())
    assert run.result.texts == ["a", "b"]
    assert "echo needs a different brief" in planner.model.prompts[2]
    assert len(planner.model.prompts) == 3


async def test_the_same_brief_will_do_once_another_input_is_newer(platform):
    planner = scripted(choose(echo="a"), choose("retopic"), choose(echo="a"))
    agent = boss(echo(more=[Topic], max_runs=2), more=[step("retopic", [], Topic)], planner=planner)
    assert (await platform.run(agent, Topic())).result.texts == ["a", "a"]


async def test_one_subagent_may_be_started_with_several_briefs(platform):
    def briefs(texts):
        return Choice(steps=[Assignment(name="echo", brief=text) for text in texts])

    planner = scripted(briefs("abcd"), briefs("abc"))
    run = await platform.run(boss(echo(max_runs=3), planner=planner))
    assert run.result.texts == ["a", "b", "c"]
    assert "the most is 3" in planner.model.prompts[1]


async def test_the_fallback_varies_its_brief_to_try_again(platform):
    is_enough = check("is_enough", [All[Heard]], lambda heard: len(heard) == 3)
    agent = boss(echo(more=[Topic], max_runs=3), more=[is_enough], pre="is_enough")
    first, second, third = (await platform.run(agent, Topic(), "find wasps")).result.texts
    assert first != second != third


@pytest.mark.parametrize(("words", "status"), [("please", Status.COMPLETED), ("now", Status.STUCK)])
async def test_a_precondition_tests_the_blackboard_and_not_the_brief(platform, words, status):
    is_polite = check("is_polite", [UserInput], lambda text: text.content == "please")
    planner = scripted(choose(echo="now" if words == "please" else "please"))
    run = await platform.run(boss(echo(pre="is_polite"), more=[is_polite], planner=planner), words)
    assert run.status is status


async def test_plan_and_check_count_on_a_brief_under_a_supervisor_alone(platform):
    for own, asked in [("supervisor", None), ("goap", "supervisor"), ("goap", Supervisor())]:
        agent = boss(echo(), planner=own, inputs=[Topic])
        assert (await platform.plan(agent, planner=asked)).actions == ["echo", "digest"]
        assert platform.check(agent, planner=asked) == []
    agent = boss(echo(), inputs=[Topic])
    with pytest.raises(NoPlan, match="echo needs UserInput"):
        await platform.plan(agent, planner="goap")
    assert "it needs UserInput" in faults(platform.check(agent, planner="goap"), "error")[-1]


async def test_a_supervisor_needs_no_text_from_its_parent_but_passes_on_any(platform):
    finish = aim("finish", [Digest], Heard, lambda digest: Heard(text=digest.texts[0]))
    top = Agent("Top", [finish], subagents=[boss(echo())])
    assert platform.check(top) == []
    assert (await platform.plan(top)).actions == ["Boss", "finish"]
    assert (await platform.run(top)).result.text.startswith("Look things up.")
    assert (await platform.run(top, "from above")).result.text == "from above"
    briefed = await platform.run(top, planner=scripted(choose(Boss="from the top")))
    assert briefed.result.text == "from the top"


async def test_any_planner_may_write_briefs_and_read_the_blackboard():
    seen = []

    class Terse:
        needs_goals = writes_briefs = True

        async def decide(self, situation):
            seen[:] = situation.blackboard
            if situation.reached:
                return Finish()
            [step] = situation.runnable
            return Start([step.name], {step.name: ["go"]} if step.takes_brief else None)

    class Plugin:
        @hookimpl
        def goalward_planners(self):
            return {"terse": Terse}

    async with Platform(plugins=[Plugin()]) as own:
        await own.run(boss(echo(post="asked"), planner="terse"), Topic(n=1))
    assert seen == [
        Entry("Topic", None, None, {"n": 1}),
        Entry("Heard", None, "echo", {"text": "go"}),
        Entry("Digest", None, "digest", {"texts": ["go"]}),
    ]


def test_a_subagent_that_its_parent_cannot_supply_is_an_error(platform):
    subagents = echo(more=[Topic]), echo("billing", [Invoice])
    [error] = faults(platform.check(boss(*subagents, inputs=[Topic])), "error")
    assert "Boss.billing can never start: it needs Invoice" in error
    supplied = boss(*subagents, more=[step("find", [Topic], Invoice)], inputs=[Topic])
    assert platform.check(supplied) == []


def test_a_subagent_that_only_these_inputs_leave_out_is_a_warning(platform):
    findings = platform.check(boss(echo(more=[Topic]), echo("billing", [Invoice])), Topic())
    assert list(map(str, findings)) == [
        "warning: The subagent Boss.billing can't start with these inputs: it needs Invoice."
    ]
