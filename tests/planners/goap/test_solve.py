"""What a plan is, and which of several is returned."""

import pytest

from goalward import NoPlan
from goalward.planning import Operator, Plan, Problem
from goalward_goap import solve
from tests.planners.goap import tasks
from tests.planners.goap.brute_force import replay


def actions(*operators, start=(), goal=("goal",)):
    problem = Problem(operators, start, goal)
    plan = solve(problem)
    replay(plan, problem)
    assert plan.optimal
    return plan.actions


@pytest.mark.parametrize("goal", [[], ["done"]])
def test_a_goal_that_holds_needs_no_steps(goal):
    assert solve(Problem([Operator("again", adds=["done"])], ["done"], goal)) == Plan([])


def test_a_cheap_detour_beats_a_dear_step():
    direct = Operator("ask_model", adds=["goal"], cost=0.9)
    look_up = Operator("look_up", adds=["Row"], cost=0.1)
    tidy = Operator("tidy", ["Row"], ["goal"], 0.2)
    assert solve(Problem([direct, tidy, look_up], [], ["goal"])) == Plan(["look_up", "tidy"], 0.3)


@pytest.mark.parametrize(
    ("cost", "expected"),
    [(0.1 + 0.2, ["direct"]), (0.3000000004, ["direct"]), (0.300000001, ["one", "two"])],
)
def test_costs_compare_to_nine_decimals_and_then_fewer_steps_win(cost, expected):
    detour = Operator("one", adds=["half"], cost=0.1), Operator("two", ["half"], ["goal"], 0.2)
    assert actions(*detour, Operator("direct", adds=["goal"], cost=cost)) == expected


def test_a_huge_cost_does_not_hide_a_tiny_one():
    dear = Operator("dear", ["half"], ["goal"], 1e300)
    halves = Operator("tiny", adds=["half"], cost=1e-9), Operator("free", adds=["half"])
    assert actions(dear, *halves) == ["free", "dear"]


def test_the_step_declared_first_wins_even_if_it_needs_more():
    first, second = Operator("first", ["part"], ["goal"]), Operator("second", adds=["goal"])
    part = Operator("part", adds=["part"])
    assert actions(first, second, part, goal=["goal", "part"]) == ["part", "first"]


def test_steps_keep_their_declared_order_where_they_can():
    join = Operator("join", ["a", "b", "c"], ["goal"])
    parts = Operator("c", ["a"], ["c"]), Operator("b", adds=["b"]), Operator("a", adds=["a"])
    assert actions(join, *parts) == ["b", "a", "c", "join"]


def test_a_step_goes_before_the_one_that_would_forbid_it():
    lock, edit = (
        Operator("lock", adds=["locked"]),
        Operator("edit", [], ["goal"], 0, [], ["locked"]),
    )
    assert actions(lock, edit, goal=["goal", "locked"]) == ["edit", "lock"]


def test_a_fact_that_is_both_removed_and_added_holds():
    assert actions(Operator("renew", [], ["a", "goal"], removes=["a"]), goal=["a", "goal"])


def test_an_operator_can_run_again():
    expected = ["draft", "review", "revise", "review", "publish"]
    assert actions(*tasks.revision([], "goal")) == expected


def test_a_plan_can_be_far_longer_than_its_task():
    assert len(actions(*tasks.counter(8).operators, goal=tasks.counter(8).goal)) == 255


def test_the_chosen_branch_is_returned_as_it_was_given():
    branches = tasks.either("triage", [], ["Bug", "Question"])
    (chosen,) = solve(Problem(branches, [], ["Question"])).operators
    assert chosen is branches[1]


def test_hints_for_running_a_plan_are_ignored():
    step = Operator("step", adds=["goal"], guesses=["goal"], reads=["x"], awaits=["x"])
    assert actions(Operator("extra", adds=["x"]), step) == ["step"]


def test_steps_cannot_supply_each_other_in_a_circle():
    circle = [Operator("hen", ["egg"], ["hen"]), Operator("egg", ["hen"], ["egg"])]
    with pytest.raises(NoPlan, match=r"No plan reaches egg: no step .* Add a step"):
        solve(Problem(circle, [], ["egg"]))


def test_no_plan_says_when_facts_exclude_each_other():
    with pytest.raises(NoPlan, match=r"No plan reaches A, B: .* forbids .* Add another route"):
        solve(Problem(tasks.either("pick", [], ["A", "B"]), [], ["A", "B"]))


def test_a_long_goal_is_cut_short_in_the_message():
    with pytest.raises(NoPlan, match="a, b, c, d, e and 2 more"):
        solve(Problem([], [], list("abcdefg")))
