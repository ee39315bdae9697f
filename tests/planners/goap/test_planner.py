"""What GOAP chooses, through the platform."""

import json
import os
import subprocess
import sys
import threading

import pytest

import goalward_goap
from goalward import Agent, NoPlan, NotFound, Plan, Platform, SearchLimit, Some, Status
from tests.benchmarks.typed import typed_agent
from tests.core.kit import aim, check, data_of, models, raises, step
from tests.planners.goap import tasks

In, A, B, C, Market, Out = models("In A B C Market Out")
LADDER = Agent("ladder", [aim("a", [In], A), aim("b", [A], B), aim("c", [B], C)])


@pytest.fixture
async def platform():
    async with Platform() as opened:
        yield opened


async def test_the_caller_names_a_goal_a_type_or_an_output(platform):
    assert (await platform.run(LADDER, In())).actions == ["a"]
    assert (await platform.run(LADDER, In(), goal="b")).actions == ["a", "b"]
    assert (await platform.run(LADDER, In(), goal=C)).actions == ["a", "b", "c"]
    named = Agent("a", [step("title", [In], str, lambda _: "x", output="title")])
    assert (await platform.run(named, In(), goal="title")).result == "x"
    with pytest.raises(NotFound, match="no goal named d"):
        await platform.run(LADDER, In(), goal="d")


def test_the_plan_is_the_same_under_every_hash_seed():
    code = (
        "import goalward; from tests.planners.goap.test_planner import *;"
        "print(goalward.run(LADDER, In(), goal=C).actions)"
    )
    for seed in ("1", "2"):
        done = subprocess.run(
            [sys.executable, "-c", code],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
            check=True,
        )
        assert done.stdout == "['a', 'b', 'c']\n"


async def test_a_type_is_reached_only_by_a_new_value_and_by_a_goal_if_any_returns_it(platform):
    draft = step("draft", [In], A, lambda _: A(n=1))
    assert (await platform.run(Agent("a", [draft]), In(), A(), goal=A)).result == A(n=1)
    final = aim("final", [A], A, lambda a: A(n=a.n + 1))
    assert (await platform.run(Agent("a", [draft, final]), In(), goal=A)).result == A(n=2)


async def test_a_free_step_that_the_goal_does_not_need_never_runs(platform):
    steps = [step("survey", [In], Market), step("make", [In], A), aim("end", [A], Out)]
    assert (await platform.run(Agent("a", steps), In())).actions == ["make", "end"]


async def test_the_cheapest_plan_then_fewer_steps_then_declared_first(platform):
    detour = [step("there", [In], B, cost=0.1), step("back", [B], A, cost=0.2)]
    end = aim("end", [A], Out)

    async def plan_with(cost):
        direct = [step("first", [In], A, cost=cost), step("second", [In], A, cost=cost)]
        return await platform.plan(Agent("a", [*detour, *direct, end]), In())

    assert await plan_with(0.31) == Plan(["there", "back", "end"], 0.3)
    assert await plan_with(0.3) == Plan(["first", "end"], 0.3)


async def test_the_goal_is_the_one_worth_most_after_its_cost(platform):
    async def actions(value, body=None):
        goals = [aim("near", [In], A, value=1), aim("far", [A], B, body, value=value, cost=2)]
        return await platform.run(Agent("a", goals, read_only=True), In())

    assert (await actions(3)).actions == ["near"]
    assert (await actions(3.5)).actions == ["near", "far"]
    assert (await actions(9, raises(OSError()))).result == A()


async def test_a_cost_that_depends_on_values_is_zero_until_they_exist(platform):
    steps = [
        step("weigh", [In], A, lambda given: A(n=given.n)),
        step("post", {"parcel": A}, B, cost=lambda parcel: parcel.n),
        step("courier", [A], B, cost=5),
        aim("end", [B], Out),
    ]
    agent = Agent("a", steps)
    assert (await platform.plan(agent, In(n=9))).actions == ["weigh", "post", "end"]
    assert (await platform.run(agent, In(n=9))).actions == ["weigh", "courier", "end"]
    assert (await platform.run(agent, In(n=2))).actions == ["weigh", "post", "end"]
    assert "can't be negative" in (await platform.run(agent, In(n=-1))).error


async def test_some_waits_for_every_producer_that_can_run(platform):
    steps = [
        step("sort", [In], A | B, lambda _: B()),
        step("from_a", [A], C),
        step("from_b", [B], C),
        step("broken", [In], C, raises(OSError()), read_only=True),
        check("never", [In], lambda _: False),
        step("barred", [In], C, pre="never"),
        step("dear", [In], C, cost=100),
        step("afterwards", [Market], C),
        step("gather", [Some[C]], Market, lambda found: Market(n=len(found))),
        aim("end", [Market], Out, lambda market: Out(n=market.n)),
    ]
    run = await platform.run(Agent("a", steps), In())
    assert (run.actions[-2:], run.result) == (["gather", "end"], Out(n=2))


async def test_plan_runs_no_action_and_prints_three_ways(platform):
    steps = [
        step("x", [In], A, raises(OSError())),
        step("y", [In], B, cost=0.5),
        aim("end", [A, B], Out),
    ]
    plan = await platform.plan(Agent("a", steps), In())
    assert str(plan) == "x → y → end (cost 0.5)"
    assert json.loads(plan.to_json())["after"] == [[], [], [0, 1]]
    assert plan.to_mermaid().endswith("s0 --> s2\n    s1 --> s2")
    assert await platform.runs() == []
    with pytest.raises(NoPlan, match="x needs In, which no step makes"):
        await platform.plan(Agent("a", steps))


async def test_a_plan_is_made_once_while_the_world_goes_as_predicted(platform):
    run = await platform.run(LADDER, In(), goal=C)
    assert ["plan" in data for data in data_of(run, "decided")] == [True, False, False, False]
    assert run.status is Status.COMPLETED


async def test_a_large_catalogue_over_subclasses_is_planned_optimally(platform):
    problem = tasks.services(600, seed=1)
    operators = [
        {
            "name": o.name,
            "needs": sorted(o.needs),
            "adds": [f"{f}x" for f in sorted(o.adds)],
            "cost": 1,
        }
        for o in problem.operators
    ]
    supertypes = {f"{fact}x": fact for o in problem.operators for fact in o.adds}
    task = {"start": sorted(problem.start), "goal": ["Out"], "operators": operators}
    agent, inputs = typed_agent(task | {"supertypes": supertypes})
    plan = await platform.plan(agent, *inputs)
    assert (plan.cost, plan.optimal) == (13, True)
    assert (await platform.run(agent, *inputs)).actions == plan.actions


async def test_a_long_search_holds_up_no_other_run(platform, monkeypatch):
    other_run_is_done, solve = threading.Event(), goalward_goap.solve

    def slow(problem, exact):
        assert len(problem.operators) < 20 or other_run_is_done.wait(20)
        return solve(problem, exact)

    monkeypatch.setattr("goalward_goap._plans.solve", slow)
    parts = models(" ".join(f"Slow{n}" for n in range(30)))
    big = Agent("big", [*(step(part.__name__, [], part) for part in parts), aim("end", parts, Out)])
    started = await platform.start(big)
    assert (await platform.run(LADDER, In())).status is Status.COMPLETED
    other_run_is_done.set()
    assert (await platform.wait(started.id)).status is Status.COMPLETED


async def test_the_search_limit_is_not_reported_as_no_plan(platform, monkeypatch):
    monkeypatch.setattr("goalward_goap._plans.solve", raises(SearchLimit("Out of effort.")))
    agent = Agent("a", [aim("never_planned_before", [In], Out)])
    assert "Goap(exact=True)" in (await platform.run(agent, In())).error
    with pytest.raises(SearchLimit):
        await platform.plan(agent, In())


async def test_a_producer_that_may_not_apply_does_not_hide_the_only_plan(platform):
    steps = [
        step("look", [In], A),
        check("is_rare", [A], lambda _: False),
        step("usual", [In], B),
        step("special", [A], B, pre="is_rare"),
        step("gather", [Some[B]], C),
        aim("end", [C], Out, pre="not is_rare"),
    ]
    assert (await platform.run(Agent("a", steps), In())).result == Out()
