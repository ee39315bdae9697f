import pytest

from goalward import Budget, DefinitionError, Status
from goalward_patterns import Loop, P2p
from tests.core.kit import aim, check, raises, step
from tests.planners.patterns.parts import Draft, Report, Review, Topic, errors, flaky, under

GOOD = check("good", [Review], lambda review: review.n >= 8)
PUBLISH = aim("publish", [Draft, Review], str, lambda d, r: f"draft {d.n} scored {r.n}")
BEST = {"best": Review, "key": lambda review: review.n}


def writing(*scores, rounds=3, takes=(Topic, Review | None)):
    """Draft n gets the nth score."""
    drafts = iter(range(1, 99))
    write = step("write", takes, Draft, lambda *_: Draft(n=next(drafts)), max_runs=rounds)
    review = step("review", [Draft], Review, lambda d: Review(n=scores[d.n - 1]), max_runs=rounds)
    return write, review, GOOD


async def test_it_repeats_until_the_condition_holds(platform):
    run = await platform.run(under(Loop(until="good"), *writing(2, 9, 9), PUBLISH), Topic())
    assert (run.result, run.actions) == ("draft 2 scored 9", ["write", "review"] * 2 + ["publish"])
    assert "In round 2 of 3, good held." in run.explain()


async def test_by_name_it_waits_for_what_the_goal_does(platform):
    publish = aim("publish", [Draft], Report, lambda draft: Report(n=draft.n), pre="good")
    run = await platform.run(under("loop", *writing(2, 9, 9), publish), Topic())
    assert run.result == Report(n=2)


async def test_running_out_of_rounds_is_no_success(platform):
    run = await platform.run(under(Loop(until="good"), *writing(2, 3, 4), PUBLISH), Topic())
    assert (run.status, run.actions) == (Status.STUCK, ["write", "review"] * 3)
    assert "The limit of 3 rounds was reached before good held." in run.explain()
    assert (await platform.resume(run.id)).actions == run.actions


async def test_with_no_condition_it_runs_every_round(platform):
    run = await platform.run(under(Loop(rounds=2), *writing(9, 1), PUBLISH), Topic())
    assert run.result == "draft 2 scored 1"


@pytest.mark.parametrize("takes", [(Topic,), (Topic, Review | None)], ids=["afresh", "revising"])
async def test_the_best_attempt_comes_whole_with_its_own_review(platform, takes):
    agent = under(Loop(until="good", **BEST), *writing(2, 7, 7, takes=takes), PUBLISH)
    run = await platform.run(agent, Topic())
    assert run.result == "draft 2 scored 7"
    assert "limit of 3 rounds was reached before good held. The best" in run.explain()


async def test_the_best_attempt_is_the_result_where_no_goal_takes_it(platform):
    def agent():
        return under(Loop(**BEST), *writing(2, 7, 3))

    assert (await platform.run(agent(), Topic(), goal=Draft)).result == Draft(n=2)
    assert (await platform.run(agent(), Topic())).result == Review(n=7)


async def test_the_best_attempt_must_still_pass_the_goals_precondition(platform):
    publish = aim("publish", [Draft], Report, pre="good")
    run = await platform.run(under(Loop(**BEST), *writing(2, 7, 3), publish), Topic())
    assert run.status is Status.STUCK


async def test_a_draft_that_passed_is_not_revised_again(platform):
    _, review, _ = writing(2, 9, 1)
    revise = step("revise", [Draft, Review], Draft, lambda d, _: Draft(n=d.n + 1), max_runs=3)
    first = step("first", [Topic], Draft, lambda _: Draft(n=1))
    loop = Loop(steps=["review", "revise"], until="good")
    run = await platform.run(under(loop, first, review, revise, GOOD, PUBLISH), Topic())
    assert run.actions == ["first", "review", "revise", "review", "publish"]


async def test_a_failure_is_not_retried_by_the_next_round(platform):
    write, _, _ = writing()
    review = step("review", [Draft], Review, flaky(lambda d: Review(n=d.n * 4)), max_runs=3)
    run = await platform.run(under(Loop(until="good"), write, review, GOOD, PUBLISH), Topic())
    assert (run.status, run.actions) == (Status.FAILED, ["write"])
    assert (await platform.resume(run.id)).result == "draft 2 scored 8"


async def test_a_condition_that_raises_is_not_taken_for_false(platform):
    write, review, _ = writing(1, 1, 1)
    broken = check("good", [Review], raises(KeyError("score")))
    agent = under(Loop(until="good", **BEST), write, review, broken, PUBLISH)
    run = await platform.run(agent, Topic())
    assert (run.status, run.actions) == (Status.FAILED, ["write", "review"])
    assert "KeyError" in run.error


async def test_it_stops_at_the_budget_and_goes_on_with_more(platform):
    agent = under(Loop(until="good"), *writing(2, 3, 9), PUBLISH)
    run = await platform.run(agent, Topic(), budget=Budget(actions=3))
    assert run.status is Status.OVER_BUDGET
    assert (await platform.resume(run.id, budget=Budget(actions=9))).result == "draft 3 scored 9"


@pytest.mark.parametrize("planner", [Loop(steps=["grow"]), P2p(peers=["grow", "review"])])
async def test_what_rewrites_the_loops_value_goes_where_it_is_declared(platform, planner):
    steps = [step(name, [Draft], Draft) for name in ("before", "grow", "after")]
    review = [step("review", [Draft], Review)] * isinstance(planner, P2p)
    run = await platform.run(under(planner, aim("end", [Draft], Draft), *steps, *review), Draft())
    assert [name for name in run.actions if name != "review"] == ["before", "grow", "after", "end"]


@pytest.mark.parametrize("silence", ["none", "pre"])
async def test_a_verdict_on_an_earlier_attempt_never_passes_a_later_one(platform, silence):
    first = check("first", [Draft], lambda draft: draft.n == 1)
    options = {"max_runs": 2} | ({"pre": "first"} if silence == "pre" else {})
    review = step(
        "review", [Draft], Review | None, lambda d: Review() if d.n == 1 else None, **options
    )
    ready = check("ready", [Draft, Review], lambda draft, _: draft.n == 2)
    for planner in (Loop(until="ready"), Loop()):
        write, _, _ = writing(rounds=2, takes=(Topic,))
        run = await platform.run(under(planner, write, review, first, ready, PUBLISH), Topic())
        assert (run.status, "publish" in run.actions) == (Status.STUCK, False)


def test_a_wrong_set_up_is_reported():
    def first_error(**options):
        return errors(under(Loop(**options), *writing(), PUBLISH))[0]

    assert "write has max_runs=3, too few for 4 rounds" in first_error(rounds=4)
    assert "Did you mean good?" in first_error(until="god")
    assert "it can never change" in first_error(until="good", steps=["write"])
    assert "best= is Report, which none of" in first_error(best=Report, key=len)
    with pytest.raises(DefinitionError, match="best="):
        Loop(key=len)
    with pytest.raises(DefinitionError, match="how a Review scores"):
        Loop(best=Review)
