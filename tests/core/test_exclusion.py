"""`assert_exclusive`, and the check for two points of no return."""

from contextlib import suppress
from itertools import combinations

import pytest

from goalward import Agent, All, Platform, Status
from goalward.testing import assert_exclusive
from tests.core.kernel.test_effect_properties import KINDS, SEEDS, Reckless
from tests.core.kernel.test_undo_properties import World
from tests.core.kit import aim, function, models, step

Order, Paid, Sent, Good, Bad, Out = models("Order Paid Sent Good Bad Out")
ONCE, UNDO = {"at_most_once": True}, {"undo": function("undo", [], None, lambda: None)}
END = aim("end", [Paid], Out)
SORT = step("sort", [Order], Good | Bad)


def either(a, b):
    return Agent("a", [step("a", [Order], Paid, **a), step("b", [Order], Paid, **b), END])


def refusal(agent):
    with pytest.raises(AssertionError) as failure:
        assert_exclusive(agent, "a", "b")
    return str(failure.value)


@pytest.mark.parametrize(("a", "b"), [(ONCE, ONCE), (ONCE, UNDO), (UNDO, UNDO)])
def test_alternatives_that_are_guarded_or_undone_exclude_each_other(a, b):
    assert assert_exclusive(either(a, b), "a", "b") is None


def test_a_plain_alternative_may_be_abandoned():
    assert "b has no at_most_once, confirm or undo" in refusal(either(ONCE, {}))


def test_branches_exclude_each_other_unless_their_step_runs_again():
    steps = [step("a", [Good], Paid), step("b", [Bad], Paid), END]
    assert assert_exclusive(Agent("a", [SORT, *steps]), "a", "b") is None
    twice = step("sort", [Order], Good | Bad, max_runs=2)
    assert refusal(Agent("a", [twice, *steps])).endswith("sort → Good\n  sort → Bad\n  a\n  b")


@pytest.mark.parametrize(
    "steps",
    [
        [step("a", [Order], Sent, **ONCE), step("b", [Sent], Paid, **ONCE), END],
        [step("a", [], Paid, **ONCE), step("b", [], Sent, **ONCE), aim("end", [Paid, Sent], Out)],
        [step("a", [], Paid, **ONCE), step("b", [], Paid, **ONCE), aim("end", [All[Paid]], Out)],
    ],
)
def test_steps_of_one_plan_are_reported(platform, steps):
    agent = Agent("a", steps)
    assert "b is not another route" in refusal(agent)
    [warning] = [each for each in platform.check(agent) if each.level == "warning"]
    assert "two points of no return: if b fails or is declined, a stays" in warning.message


def test_a_step_that_can_never_start_proves_nothing():
    steps = [step("a", [Order], Paid), step("b", [Sent], Paid), END]
    with pytest.raises(AssertionError, match="Given Order, b can never start"):
        assert_exclusive(Agent("a", steps), "a", "b", Order())


@pytest.mark.parametrize(
    "agent",
    [
        either(ONCE, ONCE),
        Agent("a", [step("a", [], Sent, **ONCE, **UNDO), step("b", [Sent], Paid, **ONCE), END]),
        Agent("a", [SORT, step("a", [Good], Paid, **ONCE), step("b", [Bad], Paid, **ONCE), END]),
    ],
)
def test_one_point_of_no_return_on_each_route_is_no_fault(platform, agent):
    assert [each for each in platform.check(agent) if each.level != "info"] == []


@pytest.mark.parametrize("planner", ["goap", "utility", "reckless"])
async def test_no_run_leaves_a_proven_pair_in_effect(planner):
    planner, proven = Reckless() if planner == "reckless" else planner, 0
    async with Platform() as platform:
        for seed in range(SEEDS):
            pairs = None
            for faulty in range(8):
                world = World(seed, f"s{faulty}", "None")
                agent = Agent("Random", world.steps, subagents=world.subagents, planner=planner)
                if pairs is None:
                    proven += len(pairs := list(exclusive_pairs(agent)))
                run = await platform.run(agent, KINDS[0]())
                run = run if run.status is Status.COMPLETED else await platform.cancel(run.id)
                standing = {*world.in_effect, *world.paid}
                assert not any(standing.issuperset(pair) for pair in pairs), run.explain()
    assert proven > SEEDS // 2


def exclusive_pairs(agent):
    for pair in combinations([f"s{number}" for number in range(len(KINDS) + 3)], 2):
        with suppress(AssertionError):
            assert_exclusive(agent, *pair, KINDS[0]())
            yield pair
