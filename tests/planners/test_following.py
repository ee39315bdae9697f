"""An outcome that a plan counted on needs no new search, and any other gets one."""

import pytest

import goalward
from goalward import Agent, DefinitionError, Plan, Platform, Status
from goalward._execution.planner import problems
from goalward_goap import Goap
from tests.core.kit import aim, check, data_of, models, step
from tests.core.random_agents import RandomAgent
from tests.planners import shapes

In, A, B, C, Miss, Out = models("In A B C Miss Out")


@pytest.fixture
def encodings(monkeypatch):
    made, encode = [], problems.encode_problem

    def counted(*arguments):
        made.append(encode(*arguments))
        return made[-1]

    monkeypatch.setattr(problems, "encode_problem", counted)
    return made


def plans_of(run):
    return [data["plan"]["actions"] for data in data_of(run, "decided") if "plan" in data]


@pytest.mark.parametrize("kind", ["plain", "condition", "union"])
@pytest.mark.parametrize("planner", ["goap", "hybrid", "bdi"])
def test_a_chain_is_encoded_at_its_ends_alone(planner, kind, encodings):
    run = goalward.run(*shapes.chain(12, kind, planner, value=1))
    assert len(run.actions) == 13
    assert len(encodings) <= 2


def test_another_branch_or_verdict_gets_a_new_plan():
    steps = [
        step("first", [In], A | Miss, lambda _: Miss()),
        step("recover", [Miss], A, cost=1),
        check("is_big", [A], lambda value: value.n > 5),
        step("quick", [A], B, pre="is_big"),
        step("slow", [A], B, cost=3),
        aim("end", [B], Out),
    ]
    run = goalward.run(Agent("a", steps), In())
    assert run.actions == ["first", "recover", "slow", "end"]
    assert plans_of(run) == [
        ["first", "quick", "end"],
        ["recover", "quick", "end"],
        ["slow", "end"],
    ]


def test_a_cost_that_a_result_changes_gets_a_new_plan():
    def by_size(value: A) -> float:
        return value.n

    steps = [
        step("measure", [In], A | None, lambda _: A(n=9)),
        step("sized", [A], B, cost=by_size),
        step("flat", [A], B, cost=3),
        aim("end", [B], Out),
    ]
    assert goalward.run(Agent("a", steps), In()).actions == ["measure", "flat", "end"]


def test_nothing_runs_on_a_later_guess_either():
    steps = [
        step("sure", [In], C),
        step("first", [In], A | None, lambda _: A()),
        step("second", [A], B | None, lambda _: None),
        aim("end", [B, C], Out),
    ]
    run = goalward.run(Agent("a", steps), In())
    assert (run.status, run.actions) == (Status.STUCK, ["first", "second"])
    assert len(plans_of(run)) == 1


def test_a_posted_condition_is_tested_again_before_the_plan_goes_on():
    steps = [
        check("is_open", [In], lambda _: False),
        step("knock", [In], None, post="is_open"),
        aim("enter", [In], Out, pre="is_open"),
    ]
    run = goalward.run(Agent("a", steps), In())
    assert (run.status, run.actions) == (Status.STUCK, ["knock"])


async def test_hybrid_s_reserve_neither_hides_nor_cancels_an_extra():
    extra = step("extra", [In], C, value=5, confirm="Too?", read_only=False)
    agent = Agent("a", [step("a", [In], A, value=9), extra, aim("end", [A], Out)], planner="hybrid")
    async with Platform() as platform:
        run = await platform.answer((await platform.run(agent, In())).questions[0].id, True)
    assert run.actions == ["a", "extra", "end"]
    assert not any("as_planned" in data or "plan" in data for data in data_of(run, "decided"))


class Forgetful:
    """GOAP, with plans that count on nothing."""

    needs_goals = True

    async def decide(self, situation):
        decision = await Goap().decide(situation)
        if plan := getattr(decision, "plan", None):
            decision.plan = Plan(plan.actions, after=plan.after, irreversible=plan.irreversible)
        return decision


async def test_following_a_plan_ends_as_planning_afresh_does():
    async with Platform(concurrency=1) as platform:
        for seed in range(30):
            made = RandomAgent(seed)
            agent = made.agent(read_only=True)
            runs = [await platform.run(agent, *made.inputs, planner=p) for p in (Goap, Forgetful)]
            assert not data_of(runs[0], "planner_failed"), seed
            assert runs[0].status is runs[1].status, seed


def test_a_plan_s_outcomes_are_kept_and_checked():
    plan = Plan(["a", "b"], outcomes=["A", "done"])
    assert Plan.from_dict(plan.to_dict()).outcomes == ("A", "done")
    with pytest.raises(DefinitionError, match="2 steps has 1 outcomes"):
        Plan(["a", "b"], outcomes=["A"])
