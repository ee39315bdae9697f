"""What HYBRID chooses, and how it ends."""

import threading

import pytest

from goalward import Agent, DefinitionError, NoPlan, Plan, PlannerType, SearchLimit, Status
from goalward_goap import solve
from goalward_hybrid import Hybrid
from tests.core.kit import aim, check, data_of, models, raises, step

In, A, B, C, Out = models("In A B C Out")


def agent(*functions):
    return Agent("a", functions, planner="hybrid")


def reasons(run):
    return [decision["reason"] for decision in data_of(run, "decided")]


def trap(flag):
    """Its best-scoring step bars its goal. Each flag gives problems that no cache has seen."""
    return agent(step("burn", [], A, value=9, post=flag), aim("end", [], Out, pre=f"not {flag}"))


@pytest.mark.parametrize("planner", ["hybrid", PlannerType.HYBRID, Hybrid()])
async def test_steps_run_by_score_until_the_first_goal(platform, planner):
    steps = [
        step("late", [], A),
        aim("end", [], Out, value=1),
        step("extra", [], B, value=3, cost=1),
        aim("richer", [A], C, value=9),
    ]
    run = await platform.run(Agent("a", steps), planner=planner)
    assert (run.actions, run.result) == (["extra", "end"], Out())
    assert reasons(run) == [
        "highest score of extra (2), end (1), late (0)",
        "highest score of end (1), late (0)",
        "It reached end.",
    ]


async def test_scores_compare_to_nine_decimals_with_zero_allowed_and_ties_to_the_first(platform):
    steps = [
        step("z", [], A, value=0.3, cost=0.1 + 0.2),
        step("a", [], B, value=1e-10),
        step("under", [], C, cost=1e-9),
        aim("end", [], Out),
    ]
    assert (await platform.run(agent(*steps))).actions == ["z", "a", "end"]


async def test_it_passes_over_a_step_that_bars_every_goal_where_utility_takes_it(platform):
    run = await platform.run(trap("burnt"))
    assert run.actions == ["end"]
    assert reasons(run)[0] == "highest score of end (0); would leave no goal in reach: burn (9)"
    assert (await platform.run(trap("burnt"), planner="utility")).status is Status.STUCK


async def test_it_passes_over_a_revision_that_would_make_a_needed_value_stale(platform):
    steps = step("b", [A], B, value=2), step("redo", [B], A, value=1), aim("end", [B], Out)
    assert (await platform.run(agent(*steps), A())).actions == ["b", "end"]


async def test_it_takes_a_step_whose_harm_can_be_undone(platform):
    steps = [
        step("open", [], A, value=9, post="ajar"),
        step("shut", [], B, cost=1, post="not ajar"),
        aim("end", [], Out, pre="not ajar"),
    ]
    assert (await platform.run(agent(*steps))).actions == ["open", "shut", "end"]


async def test_one_goal_in_reach_is_enough_unless_the_caller_asks_for_another(platform):
    steps = [
        step("burn", [], A, value=9, post="burnt"),
        aim("keep", [], Out, pre="not burnt"),
        aim("sweep", [A], B),
    ]
    assert (await platform.run(agent(*steps))).actions == ["burn", "sweep"]
    for goal in ("keep", Out):
        assert (await platform.run(agent(*steps), goal=goal)).actions == ["keep"]


async def test_a_step_that_was_passed_over_runs_once_it_is_safe(platform):
    steps = [
        step("seal", [], A, value=9, post="sealed"),
        step("copy", [], B, pre="not sealed"),
        aim("end", [B], Out),
    ]
    assert (await platform.run(agent(*steps))).actions == ["copy", "seal", "end"]


async def test_it_pays_for_the_cheapest_plan_and_scores_again_after_each_step(platform):
    steps = [
        step("dear", [], A, cost=5),
        step("cheap", [], A, cost=2),
        step("bonus", [A], B, value=1),
        aim("end", [A], Out, cost=1),
    ]
    run = await platform.run(agent(*steps))
    assert run.actions == ["cheap", "bonus", "end"]
    assert reasons(run)[0] == (
        "next in the cheapest plan to end, which costs 3; below zero: cheap (-2), dear (-5)"
    )
    assert await platform.plan(agent(*steps)) == Plan(["cheap", "end"], 3)


async def test_it_falls_back_on_the_goal_that_is_worth_most_after_its_costs(platform):
    steps = aim("near", [], B, cost=1), step("a", [], A, cost=3), aim("far", [A], Out, value=9)
    assert (await platform.run(agent(*steps))).actions == ["a", "far"]


async def test_it_routes_around_a_failure_and_a_false_condition(platform):
    steps = [
        step("broken", [], A, raises(OSError("down")), value=2, read_only=True),
        step("guess", [], B, value=1),
        check("odd", [B], lambda b: b.n % 2 == 1),
        step("lucky", [B], A, pre="odd"),
        step("dear", [], A, cost=5),
        aim("end", [A], Out),
    ]
    assert (await platform.run(agent(*steps))).actions == ["guess", "dear", "end"]


async def test_with_no_goal_in_reach_it_spends_nothing_and_can_be_resumed(platform):
    lacking = agent(step("extra", [], A, value=1), aim("end", [In], Out))
    run = await platform.run(lacking)
    assert (run.status, run.actions) == (Status.STUCK, [])
    assert "extra (1)" in run.explain()
    assert (await platform.resume(run.id, In())).actions == ["extra", "end"]
    with pytest.raises(NoPlan, match="end needs In"):
        await platform.plan(lacking)


async def test_it_needs_a_goal_or_a_type_to_aim_for(platform):
    steps = [step("a", [], A, cost=1), step("b", [A], B, value=1)]
    with pytest.raises(DefinitionError, match="goal"):
        await platform.run(Agent("a", steps), planner="hybrid")
    assert (await platform.run(Agent("a", steps), planner="hybrid", goal=A)).actions == ["a"]


async def test_a_large_agent_has_short_reasons(platform):
    traps = [step(f"trap{n}", [], A, value=1, post="burnt") for n in range(40)]
    losses = [step(f"loss{n}", [], B, cost=1) for n in range(40)]
    run = await platform.run(agent(*traps, *losses, aim("end", [], Out, cost=1, pre="not burnt")))
    assert run.actions == ["end"]
    assert reasons(run)[0].count(" more") == 2
    assert len(reasons(run)[0]) < 300


async def test_the_search_limit_does_not_rule_a_step_out(platform, monkeypatch):
    for search in ("find_plan", "solve"):
        monkeypatch.setattr(f"goalward_hybrid._reach.{search}", raises(SearchLimit("No effort.")))
    run = await platform.run(trap("limited"))
    assert run.actions == ["burn"]
    assert "the search hit its limit" in reasons(run)[0]


async def test_the_search_limit_on_its_plan_is_a_failure_and_no_dead_end(platform, monkeypatch):
    monkeypatch.setattr("goalward_goap._plans.solve", raises(SearchLimit("Out of effort.")))
    run = await platform.run(agent(aim("hybrid_has_not_planned_this", [], Out, cost=1)))
    assert run.status is Status.FAILED
    assert "The search for a plan reached its limit of effort" in run.error


async def test_a_long_search_holds_up_no_other_run(platform, monkeypatch):
    other_run_is_done, searches = threading.Event(), []

    def slow(problem):
        if any(operator.name == "burn" for operator in problem.operators):
            searches.append(other_run_is_done.wait(20))
        return solve(problem)

    monkeypatch.setattr("goalward_hybrid._reach.find_plan", slow)
    started = await platform.start(trap("slow"))
    assert (await platform.run(agent(step("a", [], A), aim("end", [A], Out)))).result == Out()
    other_run_is_done.set()
    assert ((await platform.wait(started.id)).actions, {*searches}) == (["end"], {True})


async def test_it_passes_over_a_revision_that_is_one_only_by_the_route_taken(platform):
    steps = [
        step("b", [A], B, value=2, post="ready"),
        step("spare", [], B, cost=1, pre="ready"),
        step("redo", [B], A, value=1),
        aim("end", [B], Out),
    ]
    assert (await platform.run(agent(*steps), A())).status is Status.COMPLETED
