"""What UTILITY chooses, and how it ends."""

import asyncio

import pytest

from goalward import Agent, GoalwardError, PlannerType, Status
from goalward_utility import Utility
from tests.core.kit import aim, check, data_of, models, raises, step

In, A, B, C, Out = models("In A B C Out")


def agent(*functions):
    return Agent("a", functions, planner="utility")


def reasons(run):
    return [decision["reason"] for decision in data_of(run, "decided")]


@pytest.mark.parametrize("planner", ["utility", PlannerType.UTILITY, Utility()])
async def test_steps_run_by_score_and_the_last_value_is_the_result(platform, planner):
    steps = [
        step("free", [], A),
        step("dear", [], B, value=9, cost=8),
        step("best", [], C, value=3),
        step("loss", [], Out, value=1, cost=1.5),
    ]
    run = await platform.run(Agent("a", steps), planner=planner)
    assert (run.actions, run.result) == (["best", "dear", "free"], A())
    assert reasons(run) == [
        "highest score of best (3), dear (1), free (0), loss (-0.5)",
        "highest score of dear (1), free (0), loss (-0.5)",
        "highest score of free (0), loss (-0.5)",
        "Every step left scores below zero: loss (-0.5).",
    ]


@pytest.mark.parametrize(
    ("second", "order"), [(0.1 + 0.2, "za"), (0.3 + 1e-10, "za"), (0.3 + 1e-9, "az")]
)
async def test_scores_compare_to_nine_decimals_and_ties_go_to_the_first(platform, second, order):
    run = await platform.run(agent(step("z", [], A, value=0.3), step("a", [], B, value=second)))
    assert run.actions == list(order)


async def test_rounding_error_does_not_put_a_step_below_zero(platform):
    steps = step("even", [], A, value=0.3, cost=0.1 + 0.2), step("under", [], B, cost=1e-9)
    run = await platform.run(agent(*steps))
    assert run.actions == ["even"]
    assert reasons(run)[0] == "highest score of even (0), under (-1e-09)"


async def test_each_result_is_in_before_the_next_step_is_scored(platform):
    def worth(a: A) -> float:
        return 3 - a.n

    async def grow(a):
        await asyncio.sleep(0)
        return A(n=a.n + 1)

    steps = step("grow", [A], A, grow, value=worth, cost=0.5, max_runs=9), step("b", [], B, value=1)
    run = await platform.run(agent(*steps), A())
    assert (run.actions, run.result) == (["grow", "grow", "b", "grow"], A(n=3))


async def test_a_step_waits_for_its_inputs_and_conditions_whatever_its_score(platform):
    steps = [
        step("use", [A], B, value=5),
        step("barred", [A], C, value=9, pre="odd"),
        step("make", [], A),
        check("odd", [A], lambda a: a.n % 2 == 1),
    ]
    assert (await platform.run(agent(*steps))).actions == ["make", "use"]


async def test_it_goes_on_after_a_goal_whose_value_stays_the_result(platform):
    run = await platform.run(agent(aim("end", [], Out, value=2), step("tidy", [], A)))
    assert (run.actions, run.result) == (["end", "tidy"], Out())


async def test_the_most_valuable_goal_gives_the_result_and_then_the_last(platform):
    run = await platform.run(agent(aim("a", [], A, value=1), aim("b", [], B, value=5, cost=1)))
    assert (run.actions, run.result) == (["b", "a"], B())
    run = await platform.run(agent(aim("polish", [A], B), aim("sketch", [], A)))
    assert (run.actions, run.result) == (["sketch", "polish"], B())


@pytest.mark.parametrize(("goal", "result"), [("small", A()), (A, A()), (C, C()), ("note", C())])
async def test_asking_for_a_goal_picks_the_result_but_not_the_steps(platform, goal, result):
    steps = (
        aim("small", [], A, value=1),
        aim("big", [], B, value=2),
        step("c", [], C, output="note"),
    )
    run = await platform.run(agent(*steps), goal=goal)
    assert (run.actions, run.result) == (["big", "small", "c"], result)


async def test_asking_for_a_type_gives_its_last_revision(platform):
    revise = step("revise", [A], A, lambda a: A(n=a.n + 1), max_runs=2)
    run = await platform.run(agent(step("draft", [], A, value=5), revise), goal=A)
    assert run.result == A(n=2)


async def test_asking_for_a_type_that_is_not_made_is_stuck(platform):
    run = await platform.run(agent(step("a", [], A), step("b", [In], B)), goal=B)
    assert run.status is Status.STUCK
    assert (await platform.resume(run.id, In())).result == B()


async def test_a_goal_that_costs_more_than_its_value_is_stuck_with_a_cure(platform):
    run = await platform.run(agent(aim("end", [], Out, cost=2)))
    assert (run.status, run.actions) == (Status.STUCK, [])
    assert "below zero: end (-2)" in run.explain()
    assert "hybrid" in run.explain()


async def test_a_goal_that_a_later_step_makes_stale_is_no_result(platform):
    run = await platform.run(agent(aim("end", [A], Out, value=1), step("revise", [A], A)), A())
    assert (run.status, run.actions) == (Status.STUCK, ["end", "revise"])
    assert "stale" in run.explain()


async def test_a_failure_stops_no_other_step_and_fails_a_run_only_if_it_has_no_result(platform):
    broken = step("broken", [], A, raises(OSError("down")), value=1, read_only=True)
    run = await platform.run(agent(broken, step("b", [], B)))
    assert run.result == B()
    assert "broken failed" in run.explain()
    assert (await platform.run(agent(broken))).status is Status.FAILED
    assert (await platform.run(agent(broken, aim("b", [A], B)))).status is Status.FAILED


async def test_with_no_goal_and_nothing_to_do_it_completes_with_nothing(platform):
    run = await platform.run(agent(step("a", [In], A)))
    assert (run.status, run.result) == (Status.COMPLETED, None)


async def test_a_large_agent_has_short_reasons(platform):
    run = await platform.run(agent(*(step(f"s{n}", [], A, value=n) for n in range(100))))
    assert reasons(run)[0].endswith("s99 (99), s98 (98), s97 (97), s96 (96), s95 (95) and 95 more")


async def test_it_has_no_plan_to_show(platform):
    with pytest.raises(GoalwardError, match="utility"):
        await platform.plan(agent(aim("end", [], Out)))
