import pytest

from goalward import All, DefinitionError, Status
from goalward_patterns import Blackboard
from tests.core.kit import aim, check, step
from tests.planners.patterns.parts import Draft, Note, Report, Review, Topic, under

SPECIALISTS = [
    step("first", [Topic], Draft),
    step("second", [Topic], Note),
    step("third", [Topic], Note, value=2, cost=1),
    step("follower", [Draft], Note),
]


@pytest.mark.parametrize(
    ("rule", "order"),
    [
        ("declared", "first second third follower"),
        ("value", "third first second follower"),
        ("recent", "first follower second third"),
        (lambda ready, _: ready[-1], "third second first follower"),
    ],
)
async def test_the_rule_picks_one_specialist_at_a_time(platform, rule, order):
    agent = under(Blackboard(rule=rule), aim("sum_up", [All[Note]], Report), *SPECIALISTS)
    run = await platform.run(agent, Topic())
    assert run.actions == [*order.split(), "sum_up"]
    kinds = [event.kind for event in run.events if event.kind.startswith("step_")]
    assert kinds == ["step_started", "step_finished"] * 5


def editors(max_runs):
    return under(
        "blackboard",
        step("review", [Draft], Review, lambda draft: Review(n=draft.n), max_runs=max_runs),
        step("rewrite", [Draft, Review], Draft, lambda d, _: Draft(n=d.n + 1), max_runs=9),
        check("good", [Review], lambda review: review.n == 2),
        aim("publish", [Draft], int, lambda draft: draft.n, pre="good"),
    )


async def test_a_rewritten_input_makes_a_specialist_ready_again_until_the_goal_is(platform):
    run = await platform.run(editors(9), Draft())
    assert (run.result, run.actions) == (2, ["review", "rewrite"] * 2 + ["review", "publish"])


async def test_running_out_of_runs_is_reported_as_that(platform):
    run = await platform.run(editors(2), Draft())
    assert run.status is Status.STUCK
    assert "max_runs=2" in run.explain()


async def test_a_goal_does_not_hide_that_specialists_ran_out_of_runs(platform):
    there = step("there", [Draft], Note, lambda draft: Note(n=draft.n + 1), max_runs=2)
    back = step("back", [Note], Draft, lambda note: Draft(n=note.n + 1), max_runs=2)
    run = await platform.run(under("blackboard", there, back, aim("end", [Draft], Report)), Draft())
    assert run.status is Status.STUCK
    assert "The limit of there (max_runs=2) was reached" in run.explain()


async def test_a_wrong_rule_is_refused(platform):
    with pytest.raises(DefinitionError, match="'declared', 'value', 'recent', or a function"):
        Blackboard(rule="random")
    agent = under(Blackboard(rule=lambda *_: "first"), *SPECIALISTS, aim("end", [Note], Report))
    assert "not one of the ready steps" in (await platform.run(agent, Topic())).error
