"""What a dead end blames, and what it advises."""

import goalward
from goalward import Agent, Platform, RunSubagent, Status
from tests.core.kit import aim, check, models, raises, step

In, Key, A, B, Out = models("In Key A B Out")


def stop_of(run):
    return run.events[-1].data


def roots_of(run):
    return [cause["text"] for cause in stop_of(run)["causes"] if cause["is_root"]]


def test_the_setter_of_a_flag_is_blamed_and_not_a_step_that_could_run():
    steps = [
        step("review", [In], A),
        step("notify", [In], None, post="notified", tool_groups="mail"),
        step("retract", [In], None, post="not notified"),
        aim("publish", [A], Out, pre="notified"),
    ]
    run = goalward.run(Agent("a", steps), In())
    assert "review" not in run.explain()
    assert "retract" not in run.explain()
    assert roots_of(run)[-1].startswith("notify is left out")
    assert stop_of(run)["advice"] == ["Set up the model or tools of notify, and resume the run."]


def test_a_flag_that_the_only_route_spoils_is_the_cause():
    steps = [step("make", [In], A, post="opened"), aim("end", [A], Out, pre="not opened")]
    run = goalward.run(Agent("a", steps), In())
    assert roots_of(run) == ["end needs not opened, which no longer holds after make"]


def test_an_input_comes_with_what_must_be_true_of_it():
    steps = [check("is_valid", [In], lambda _: True), aim("end", [In], Out, pre="is_valid")]
    assert stop_of(goalward.run(Agent("a", steps)))["advice"] == [
        "Give the run an In for which is_valid is true."
    ]
    either_way = Agent("a", [*steps, aim("other", [In], Out, pre="not is_valid")])
    assert stop_of(goalward.run(either_way))["advice"] == ["Give the run an In."]


def test_a_result_is_forged_only_as_a_last_resort():
    end = aim("end", [A], Out)
    agent = Agent("a", [step("find", [In], A | None, lambda _: None), end])
    assert stop_of(goalward.run(agent, In()))["advice"] == [
        "Raise the max_runs of find, and give the run another In.",
        "Or give the run an A, in place of the result of find.",
    ]
    harmless = Agent("a", agent.functions, read_only=True)
    assert stop_of(goalward.run(harmless, In()))["advice"][0] == "Give the run another In."


def test_nothing_is_advised_in_place_of_an_effect():
    steps = [
        step("charge", [In], A | None, lambda _: None, at_most_once=True),
        step("bill", [A], B),
        aim("end", [B], Out),
    ]
    run = goalward.run(Agent("a", steps), In())
    assert (run.status, stop_of(run)["advice"]) == (Status.STUCK, [])


async def test_a_stuck_child_is_given_an_input_through_its_parent(platform):
    steps = [
        step("guess", [In], A | None, lambda _: None),
        step("look_up", [In, Key], A, cost=5),
        aim("tell", [A], B, inputs=[In, Key | None]),
    ]
    parent = Agent("Parent", [aim("end", [B], Out)], subagents=[Agent("Child", steps)])
    run = await platform.run(parent, In())
    assert stop_of(run)["advice"] == ["Give the run a Key."]
    assert (await platform.resume(run.id, Key())).result == Out()


async def test_what_no_resume_can_bring_a_child_is_not_advised(platform):
    child = Agent("Child", [aim("tell", [In, Key], B)])
    ask = step("ask", [In], RunSubagent[B], lambda given: RunSubagent(child, B, given))
    run = await platform.run(Agent("Parent", [ask, aim("end", [B], Out)]), In())
    assert stop_of(run)["notes"] == ["A resume can't give Child a Key: ask has to pass that on."]
    assert stop_of(run)["remedies"] == [{"give": ["B"], "forged": ["B"]}]
    assert (await platform.resume(run.id, B())).result == Out()


async def test_a_child_s_step_is_named_from_above():
    child = Agent("Child", [aim("tell", [In], B, tool_groups="mail")])
    async with Platform() as platform:
        run = await platform.run(Agent("P", [aim("end", [B], Out)], subagents=[child]), In())
    assert stop_of(run)["remedies"] == [{"equip": ["Child.tell"]}]


async def test_a_declined_run_gets_no_advice_as_it_cannot_be_resumed(platform):
    ask = step("ask", [In], A, confirm="Go?", on_decline="reroute")
    agent = Agent("a", [ask, step("other", [Key], A), aim("end", [A], Out)])
    run = await platform.decline((await platform.run(agent, In())).questions[0].id)
    assert (run.status, stop_of(run)["advice"]) == (Status.DECLINED, [])


def test_the_input_of_a_long_chain_is_found_among_its_results():
    links = models(" ".join(f"Link{at}" for at in range(150)))
    steps = [step(f"s{at}", [links[at]], links[at + 1]) for at in range(149)]
    broken = step("shortcut", [], links[-1], raises(OSError()), cost=999, tool_groups="none")
    run = goalward.run(Agent("a", [*steps, broken, aim("end", links[-1:], Out)]))
    assert stop_of(run)["advice"][0] == "Give the run a Link0."
