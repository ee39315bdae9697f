"""`assert_before` and `assert_plan`."""

import pytest

from goalward import Agent, Ai, All, NotFound, Status
from goalward.testing import assert_before, assert_plan
from tests.core.kernel.test_properties import Reckless
from tests.core.kit import aim, check, models, step
from tests.core.random_agents import RandomAgent

Claim, Approval, Rejection, Small, Large, Paid = models("Claim Approval Rejection Small Large Paid")
APPROVE = step("approve", [Claim], Approval | Rejection)
PAY = aim("pay", [Claim, Approval], Paid)


def counterexample(*steps, inputs=()):
    with pytest.raises(AssertionError) as failure:
        assert_before(Agent("claims", steps), "approve", "pay", *inputs)
    return [line.strip() for line in str(failure.value).splitlines()]


def test_it_holds_by_a_type_or_by_a_flag():
    assert assert_before(Agent("a", [APPROVE, PAY]), "approve", "pay") is None
    flagged = [step("approve", [Claim], None, post="ok"), aim("pay", [Claim], Paid, pre="ok")]
    assert assert_before(Agent("a", flagged), "approve", "pay") is None


def test_a_dearer_route_behind_a_branch_and_a_condition_is_printed():
    assert counterexample(
        APPROVE,
        step("size_up", [Claim], Large | Small, cost=9),
        check("tiny", [Small], bool),
        step("wave_through", [Small], Approval, pre="tiny"),
        PAY,
    ) == [
        "pay can start before approve has finished. Given Claim:",
        "size_up → Small",
        "wave_through (if tiny) → Approval",
        "pay",
    ]


def test_what_only_looks_like_an_order_is_no_proof():
    posts = step("approve", [Claim], None, post="ok")
    assert counterexample(posts, check("ok", [Claim], bool), aim("pay", [], Paid, pre="ok"))
    assert counterexample(APPROVE, aim("pay", [Claim, Approval | None], Paid))
    assert counterexample(
        APPROVE, step("other", [Claim], Approval), aim("pay", [All[Approval]], Paid)
    )
    assert counterexample(APPROVE, PAY, inputs=(Claim(), Approval()))


def test_a_result_that_may_be_a_subclass_counts():
    [Note] = models("Note")
    [Signed] = models("Signed", Note)
    steps = step("approve", [Claim], Signed), step("jot", [Claim], Note), aim("pay", [Signed], Paid)
    assert "jot → Note" in counterexample(*steps)


def test_branches_that_exclude_each_other_make_no_route():
    both = step("both", [Small, Large], Approval)
    once, twice = (step("size_up", [Claim], Small | Large, max_runs=n) for n in (1, 2))
    assert assert_before(Agent("a", [APPROVE, once, both, PAY]), "approve", "pay") is None
    assert counterexample(APPROVE, twice, both, PAY)


def test_an_input_that_a_union_accepts_is_a_way_around():
    assert "Claim, Small" in counterexample(APPROVE, aim("pay", [Claim, Approval | Small], Paid))[0]


def test_a_step_that_can_never_start_is_not_a_pass():
    assert "can never start" in counterexample(APPROVE, PAY, inputs=("text",))[0]


def test_a_misspelt_step_is_not_a_pass():
    with pytest.raises(NotFound, match="Did you mean approve"):
        assert_before(Agent("a", [APPROVE, PAY]), "aprove", "pay")


async def test_no_run_of_a_random_agent_contradicts_a_proof(platform):
    proofs = 0
    for seed in range(120):
        random = RandomAgent(seed)
        agent = random.agent()
        run = await platform.run(agent, *random.inputs, planner=Reckless(seed))
        assert run.status is not Status.RUNNING
        finished = set()
        for event in run.events:
            if event.kind == "step_finished":
                finished.add(event.data["step"])
            elif event.kind == "step_started":
                for first in random.specs.keys() - {event.data["step"]}:
                    try:
                        assert_before(agent, first, event.data["step"], *random.inputs)
                    except AssertionError:
                        continue
                    proofs += 1
                    assert first in finished, (seed, first, event.data["step"])
    assert proofs > 20


async def test_assert_plan():
    agent = Agent("a", [step("approve", [Claim, Ai], Approval, cost=2), PAY])
    assert assert_plan(agent, ["approve", "pay"], Claim(), cost=2).optimal
    with pytest.raises(AssertionError, match=r"expected: pay\n  found:    approve → pay"):
        assert_plan(agent, ["pay"], Claim())
    with pytest.raises(AssertionError, match="cost 1"):
        assert_plan(agent, ["approve", "pay"], Claim(), cost=1)
    with pytest.raises(AssertionError, match="no model is set"):
        assert_plan(agent, ["approve", "pay"], Claim(), models={})
