import pytest

from goalward import Agent, DefinitionError, Status, Subagent
from goalward_patterns import Sequence
from tests.core.kit import aim, check, step
from tests.planners.patterns.parts import Draft, Note, Report, Topic, errors, flaky, reasons, under

WRITE, AUDIT = step("write", [Topic], Draft), step("audit", [Topic], None, cost=99)
SEND = aim("send", [Draft], Report)


async def test_it_skips_no_step_even_after_the_goal(platform):
    run = await platform.run(under("sequence", AUDIT, WRITE, SEND, step("log", [], Note)), Topic())
    assert (run.actions, run.result) == (["audit", "write", "send", "log"], Report())
    assert reasons(run) == [f"step {number} of 4" for number in (1, 2, 3, 4)]


async def test_steps_gives_the_order(platform):
    run = await platform.run(under(Sequence(["write", "audit"]), AUDIT, WRITE, SEND), Topic())
    assert run.actions == ["write", "audit", "send"]


async def test_subagents_go_in_before_the_first_function_that_needs_them(platform):
    writer = Agent("Writer", [aim("write", [Topic], Draft)])
    filer = Agent("Filer", [aim("file", [Topic], Note)])
    steps = AUDIT, step("proofread", [Draft], None), SEND
    run = await platform.run(under("sequence", *steps, subagents=[writer, filer]), Topic())
    assert run.actions == ["audit", "Writer", "proofread", "Filer", "send"]


async def test_a_failed_step_stops_it_and_resume_goes_on_from_there(platform):
    audit = step("audit", [Topic], None, flaky(lambda _: None))
    run = await platform.run(under("sequence", WRITE, audit, SEND), Topic())
    assert (run.status, run.actions) == (Status.FAILED, ["write"])
    assert "It doesn't go on without audit." in run.explain()
    assert (await platform.resume(run.id)).actions == ["write", "audit", "send"]


async def test_a_false_precondition_stops_it(platform):
    steps = check("ok", [Topic], lambda _: False), step("audit", [], None, pre="ok"), WRITE, SEND
    run = await platform.run(under("sequence", *steps), Topic())
    assert (run.status, run.actions) == (Status.STUCK, [])
    assert 'audit is next, but its precondition "ok" does not hold' in run.explain()


async def test_what_serves_only_another_goal_is_not_run(platform):
    steps = AUDIT, WRITE, SEND, aim("quote", [Topic], Note)
    run = await platform.run(under("sequence", *steps), Topic(), goal="quote")
    assert run.actions == ["audit", "quote"]


async def test_an_input_replaced_by_resume_has_its_readers_run_again(platform):
    write = step("write", [Topic], Draft, lambda topic: Draft(n=topic.n), max_runs=2)
    send = aim("send", [Draft], Report, flaky(lambda draft: Report(n=draft.n)))
    run = await platform.run(under("sequence", step("log", [], Note), write, send), Topic(n=1))
    run = await platform.resume(run.id, Topic(n=2))
    assert (run.result, run.actions) == (Report(n=2), ["log", "write", "write", "send"])


async def test_a_wrong_set_up_is_found_before_anything_runs(platform):
    backwards = under("sequence", SEND, WRITE)
    [error] = errors(backwards)
    assert "send needs Draft, but comes before write, which makes it" in error
    with pytest.raises(DefinitionError, match="comes before write"):
        await platform.run(backwards, Topic())
    assert await platform.runs() == []
    assert errors(Agent("Parent", subagents=[Subagent(backwards)], planner="utility")) == [error]


def test_steps_must_name_each_step_once():
    assert "Did you mean write?" in errors(under(Sequence(["writ"]), WRITE, SEND))[0]
    assert "leaves out audit" in errors(under(Sequence(["write"]), AUDIT, WRITE, SEND))[0]
    assert "write 2 times" in errors(under(Sequence(["write", "write"]), WRITE, SEND))[0]
    with pytest.raises(DefinitionError, match="a list of steps' names"):
        Sequence("write")


def test_an_input_that_a_later_step_revises_is_in_order():
    assert errors(under("sequence", AUDIT, step("widen", [Topic], Topic), WRITE, SEND)) == []
