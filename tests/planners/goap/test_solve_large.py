"""Large tasks. A plan that is optimal by default was proved so within the limit of effort."""

import pytest

from goalward import NoPlan
from goalward.planning import Operator, Problem
from goalward_goap import solve
from tests.planners.goap import tasks
from tests.planners.goap.brute_force import replay


def proved(problem):
    plan = solve(problem)
    replay(plan, problem)
    assert plan.optimal
    return plan


@pytest.fixture(
    scope="module",
    params=[tasks.fan_in(200, cost=0), tasks.services(1000, 1), tasks.catalogue(200, 1)],
    ids=["fan-in", "services", "catalogue"],
)
def large(request):
    return request.param


@pytest.mark.parametrize("problem", [tasks.chain(5000), tasks.fan_in(4999)], ids=["chain", "fan"])
def test_five_thousand_steps(problem):
    assert proved(problem).operators == problem.operators


def test_a_long_chain_that_uses_up_its_facts():
    problem = tasks.rewritten(
        tasks.chain(5000), lambda o: [Operator(o.name, o.needs, o.adds, removes=o.needs)]
    )
    assert len(proved(problem).actions) == 5000


def test_a_long_chain_with_a_choice_at_each_link():
    problem = tasks.rewritten(tasks.chain(1200), lambda o: [o, Operator("free", o.needs, o.adds)])
    assert proved(problem).actions == ["free"] * 1200


def test_order_and_names_do_not_change_the_cost_or_length(large):
    plans = [proved(tasks.disguised(large, seed)) for seed in range(3)]
    assert len({(plan.cost, len(plan.actions)) for plan in plans}) == 1


def test_every_action_may_fail(large):
    def branches(old):
        spent = [f"spent:{old.name}"]
        outcomes = ([*old.adds, *spent], ["Error", *spent])
        return [Operator(old.name, old.needs, adds, old.cost, [], spent) for adds in outcomes]

    assert proved(tasks.rewritten(large, branches)).cost == proved(large).cost


def test_both_branches_of_one_action_are_out_of_reach(large):
    with pytest.raises(NoPlan):
        solve(tasks.extended(large, tasks.either("pick", large.goal, ["A", "B"]), ["A", "B"]))


def test_a_condition_cannot_come_out_both_ways(large):
    steps = [
        Operator("test", large.goal, ["yes", "no", "spent"], forbids=["spent"]),
        Operator("if_yes", ["yes"], ["A"], removes=["no"]),
        Operator("if_no", ["no"], ["B"], removes=["yes"]),
    ]
    with pytest.raises(NoPlan):
        solve(tasks.extended(large, steps, ["A", "B"]))


def test_a_dearer_step_stands_in_for_the_other_branch(large):
    steps = [*tasks.either("pick", large.goal, ["A", "B"]), Operator("buy", [], ["B"], 5)]
    plan = proved(tasks.extended(large, steps, ["A", "B"]))
    assert plan.cost == pytest.approx(proved(large).cost + 5)


def test_a_flag_that_many_steps_forbid_is_set_last(large):
    steps = [Operator(o.name, o.needs, o.adds, o.cost, forbids=["shut"]) for o in large.operators]
    problem = Problem([Operator("shut", adds=["shut"]), *steps], large.start, {*large.goal, "shut"})
    assert proved(problem).actions[-1] == "shut"


def test_a_revision_after_the_rest(large):
    plan = proved(tasks.extended(large, tasks.revision(large.goal, "Post"), ["Post"]))
    assert plan.actions[-5:] == ["draft", "review", "revise", "review", "publish"]


def test_a_revision_that_makes_the_result_stale(large):
    revise = Operator("revise", large.goal, ["revised"], removes=large.goal, forbids=["revised"])
    plan = proved(tasks.extended(large, [revise], {*large.goal, "revised"}))
    assert "revise" in plan.actions[:-1]


def test_many_independent_loops_and_unions():
    steps, goal = [], []
    for at in range(60):
        steps += tasks.either(f"pick{at}", [], [f"A{at}", f"B{at}"])
        steps += [Operator("buy", [], [f"B{at}"], 1), *tasks.revision([f"A{at}"], f"C{at}", at)]
        goal += [f"B{at}", f"C{at}"]
    plan = proved(Problem(steps, [], goal))
    assert (plan.cost, len(plan.actions)) == (60, 60 * 7)
