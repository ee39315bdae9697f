from goalward import Status, WaitFor
from goalward_patterns import Bdi
from tests.core.kit import aim, check, models, raises, step
from tests.planners.patterns.parts import Draft, Note, Report, Review, Topic, errors, reasons, under

(Alarm,) = models("Alarm")
WRITE, REVIEW = step("write", [Topic], Draft), step("review", [Draft], Review)
PUBLISH = aim("publish", [Review], Report, value=1)


async def test_desires_are_met_from_the_highest_down_each_by_its_cheapest_plan(platform):
    steps = step("buy", [Topic], Review, cost=5), WRITE, REVIEW, PUBLISH, aim("jot", [Topic], Note)
    run = await platform.run(under("bdi", *steps), Topic())
    assert (run.actions, run.result) == (["write", "review", "publish", "jot"], Report())
    agent = under(Bdi(priorities={"jot": 2}), *steps)
    run = await platform.run(agent, Topic())
    assert (run.actions, run.result) == (["jot", "write", "review", "publish"], Note())
    assert (await platform.plan(agent, Topic())).actions == ["jot"]


async def test_a_desire_whose_priority_rises_pre_empts_and_the_first_is_resumed(platform):
    def urgency(draft: Draft) -> float:
        return 9

    agent = under("bdi", WRITE, REVIEW, PUBLISH, aim("back_up", [Draft], Note, value=urgency))
    run = await platform.run(agent, Topic())
    assert run.actions == ["write", "back_up", "review", "publish"]
    assert reasons(run)[1].endswith("back_up (priority 9), which pre-empts publish")
    assert reasons(run)[2].endswith("publish (priority 1), which it takes up again")


async def test_a_new_belief_pre_empts_a_plan_that_waits(platform):
    ask = step("ask", [Draft], WaitFor[Review], lambda _: WaitFor.form(Review, "Well?"))
    agent = under("bdi", WRITE, ask, PUBLISH, aim("evacuate", [Alarm], Note, value=9))
    run = await platform.resume((await platform.run(agent, Topic())).id, Alarm())
    assert (run.status, run.actions) == (Status.WAITING, ["write", "evacuate"])
    run = await platform.answer(run.questions[0].id, Review())
    assert (run.actions[2:], run.result) == (["ask", "publish"], Note())


async def test_a_desire_that_is_out_of_reach_is_passed_over_and_named(platform):
    steps = check("hot", [Draft], lambda _: False), aim("cool", [Draft], Note, pre="hot", value=9)
    run = await platform.run(under("bdi", WRITE, REVIEW, PUBLISH, *steps), Topic())
    assert run.result == Report()
    assert "It reached publish. It found no way to cool." in run.explain()
    assert reasons(run)[1].endswith("with no way left to cool")


async def test_with_no_desire_met_it_fails(platform):
    write = step("write", [Topic], Draft, raises(OSError("no ink")))
    assert (await platform.run(under("bdi", write, REVIEW, PUBLISH), Topic())).status == "FAILED"


def test_a_wrong_set_up_is_reported():
    steps = WRITE, REVIEW, PUBLISH
    assert "write, which is not a @goal" in errors(under(Bdi(priorities={"write": 1}), *steps))[0]
    assert "Did you mean publish?" in errors(under(Bdi(priorities={"publis": 1}), *steps))[0]
    assert "has no @goal" in errors(under("bdi", WRITE))[0]
