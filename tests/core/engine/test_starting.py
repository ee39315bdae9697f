"""The options of `Start`, and what a planner may ask before it gives them."""

import asyncio

import pytest

from goalward import Agent, All, DefinitionError, Status
from goalward.planning import Entry, Finish, Start, Wait
from goalward.testing import check_planner
from tests.core.kit import aim, check, data_of, models, raises, step

A, B, C = models("A B C")


class Script:
    """Makes one decision each time that no step is running, or each time if it is `eager`."""

    needs_goals = False

    def __init__(self, *decisions, eager=False):
        self.decisions, self.eager = decisions, eager

    async def decide(self, situation):
        made = situation.memo or 0
        if situation.running and (not self.eager or made == len(self.decisions)):
            return Wait()
        if made == len(self.decisions):
            return Finish()
        decision = self.decisions[made](situation)
        decision.memo = made + 1
        return decision


async def test_a_precondition_tests_the_value_that_is_handed_over(platform):
    steps = check("odd", [A], lambda a: a.n % 2 == 1), step("f", [A], B, pre="odd", max_runs=2)

    def start(situation):
        assert situation.obstacle("f", [A(n=2)]) == 'its precondition "odd" does not hold'
        return Start(["f", "f"], [[A(n=1)], [A(n=3)]])

    run = await platform.run(Agent("a", steps, planner=Script(start)), A(n=0))
    assert run.actions == ["f", "f"]


async def test_an_entry_is_handed_over_as_it_is_even_once_replaced(platform):
    steps = step("bump", [A], A, lambda a: A(n=a.n + 1)), aim("end", [A], int, lambda a: a.n)
    script = Script(lambda _: Start(["bump"]), lambda s: Start(["end"], [s.history[0].inputs]))
    assert (await platform.run(Agent("a", steps, planner=script), A(n=4))).result == 4


async def test_an_entry_cannot_be_made_up(platform):
    script = Script(lambda _: Start(["f"], [Entry("A", None, None, {"n": 1})]))
    run = await platform.run(Agent("a", [step("f", [A], B)], planner=script))
    assert "not one of this run's" in run.error


async def test_steps_that_see_only_some_entries_get_no_others(platform):
    steps = [step(name, [All[A] | None], A, lambda all: A(n=len(all or ()))) for name in "fg"]
    script = Script(lambda s: Start(["f", "g"], sees=s.blackboard[:1]))
    run = await platform.run(Agent("a", steps, planner=script), A(), A())
    assert [data["values"][0]["data"]["n"] for data in data_of(run, "step_finished")] == [1, 1]


async def test_stop_spares_an_at_most_once_action_that_has_begun(platform):
    begun, released = asyncio.Event(), asyncio.Event()

    async def pay():
        begun.set()
        await released.wait()
        return B()

    async def after_it_begins():
        await begun.wait()

    steps = [
        step("pay", [], B, pay, at_most_once=True),
        step("dawdle", [], A, asyncio.Event().wait),
        step("quick", [], None, after_it_begins),
        step("queued", [], None),
        step("release", [], C, lambda: released.set() or C()),
    ]
    script = Script(
        lambda _: Start(["pay", "dawdle", "quick", "queued"], at_most=3),
        lambda _: Start(["release"], stop=["pay", "dawdle", "queued"]),
        eager=True,
    )
    run = await platform.run(Agent("a", steps, planner=script))
    assert sorted(run.actions) == ["pay", "quick", "release"]
    assert [(d["step"], d["status"]) for d in data_of(run, "step_failed")] == [
        ("dawdle", "cancelled")
    ]


async def test_a_planner_can_tell_a_broken_condition_and_a_failed_step(platform):
    seen = []

    def look(situation):
        seen[:] = situation.error_of("ok"), [step.name for step in situation.left_out]
        return Start(["g"])

    steps = (
        check("ok", [], raises(OSError("no"))),
        step("f", [], A, raises(OSError()), read_only=True),
    )
    agent = Agent("a", [*steps, step("g", [], B)], planner=Script(lambda _: Start(["f"]), look))
    assert (await platform.run(agent)).status is Status.COMPLETED
    assert seen == ["OSError: no", ["f"]]


class Fussy(Script):
    def check(self, outline):
        return [f"{name} is too short a name." for name in outline.steps if len(name) < 9]


async def test_a_planners_own_check_keeps_a_run_from_starting(platform):
    agent = Agent("a", [step("f", [], A)], planner=Fussy())
    assert [str(finding) for finding in platform.check(agent)] == [
        "error: a: f is too short a name."
    ]
    with pytest.raises(DefinitionError, match="f is too short"):
        await platform.run(agent)


def test_a_check_that_refuses_every_agent_does_not_pass_the_contract():
    with pytest.raises(AssertionError, match="finds fault with every plain agent"):
        check_planner(Fussy())
