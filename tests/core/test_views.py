"""The view of a tree of runs, as a plugin gets it from events."""

import asyncio
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from goalward import Agent, Budget, Context, Event, Platform, Retry, RunSubagent, run
from goalward.views import TreeView
from tests.core.kit import aim, check, models, step

Draft, Out = models("Draft Out")
OPENING = {"agent": "A", "planner": "goap", "goals": [], "goal_keys": [], "inputs": []}
CLERK = Agent("Clerk", [aim("pay", [], Out, confirm="Pay?")])


def journal(*entries):
    """Events from their second, run, kind and data."""
    start = datetime(2030, 1, 1, tzinfo=UTC)
    return [
        Event(seq, id, ("A",), kind, start + timedelta(seconds=second), data)
        for seq, (second, id, kind, data) in enumerate(entries, 1)
    ]


def begun(*entries):
    """The view of a run whose step `s` starts after a second."""
    start = {"step": "s", "attempt": "s#2", "inputs": {}}
    opening = (0, "r", "run_started", OPENING), (1, "r", "step_started", start)
    return TreeView(journal(*opening, *entries))


def office(count=1):
    async def settle():
        return (await asyncio.gather(*(RunSubagent(CLERK, Out) for _ in range(count))))[0]

    return Agent("Office", [aim("settle", [], Out, settle)])


def only_step(run):
    [found] = run.steps.values()
    return found


async def test_every_try_is_kept_through_retries_and_a_resume():
    faults = ["second", "first"]

    def weigh(ctx):
        ctx.progress(f"{len(faults)} to go")
        if faults:
            raise OSError(faults.pop())
        return Out()

    agent = Agent("A", [aim("weigh", [Context], Out, weigh, retry=Retry(attempts=2))])
    async with Platform(settings={"backoff": 0}) as platform:
        done = await platform.resume((await platform.run(agent)).id)

    tries = only_step(TreeView(done.events).root).tries
    assert [(t.status, t.error and t.error["message"], t.calls[0].summary) for t in tries] == [
        ("FAILED", "OSError: first", "weigh: 2 to go"),
        ("FAILED", "OSError: second", "weigh: 1 to go"),
        ("COMPLETED", None, "weigh: 0 to go"),
    ]


async def test_a_step_in_doubt_has_a_new_try_once_it_asks():
    def pay():
        raise TimeoutError("bank")

    async with Platform() as platform:
        failed = await platform.run(Agent("A", [aim("pay", [], Out, pay, at_most_once=True)]))
        paying = only_step(TreeView((await platform.resume(failed.id)).events).root)

    assert ([t.status for t in paying.tries], paying.status) == (["FAILED", "RUNNING"], "WAITING")


async def test_a_step_waits_until_one_of_its_children_goes_on():
    async with Platform() as platform:
        waiting = await platform.run(office(2))
        after = await platform.answer(waiting.questions[0].id, True, by="Ada")
    tree = TreeView(waiting.events)
    settle = only_step(tree.root)

    assert [settle.status, *(child.status for child in settle.children)] == ["WAITING"] * 3
    answered, *rest = after.events[len(waiting.events) :]
    assert tree.add(answered) is only_step(settle.children[0])
    assert (tree.root.status, settle.status) == ("RUNNING", "RUNNING")
    assert tree.questions[waiting.questions[0].id].answer["by"] == "Ada"
    for event in rest:
        tree.add(event)
    assert [child.status for child in settle.children] == ["COMPLETED", "WAITING"]
    assert (tree.root.status, settle.status) == ("WAITING", "WAITING")


async def test_a_resume_lifts_a_refusal_at_any_depth():
    async def delegate():
        return await RunSubagent(office(), Out)

    async with Platform() as platform:
        parent = Agent("Parent", [aim("delegate", [], Out, delegate)])
        stopped = await platform.run(parent, budget=Budget(depth=1))
        done = await platform.resume(stopped.id, budget=Budget(depth=2))
    tree = TreeView(stopped.events)
    parts = [part for each in tree.runs.values() for part in (each, only_step(each))]

    assert [part.status for part in parts] == ["OVER_BUDGET"] * 4
    tree.add(done.events[len(stopped.events)])
    assert ([part.status for part in parts], tree.budget["depth"]) == (["RUNNING"] * 4, 2)


async def test_a_child_can_be_viewed_alone():
    async with Platform() as platform:
        done = await platform.answer((await platform.run(office())).questions[0].id, True)

    root = TreeView(done.children[0].events).root
    assert (root.agent, root.parent, root.status) == ("Clerk", None, "COMPLETED")
    assert [call.kind for call in only_step(root).calls] == ["question"]


def test_values_have_their_origin_and_their_fate():
    def revise(draft, ctx):
        ctx.bind("round", draft.n)
        return Draft(n=draft.n + 1)

    steps = [
        step("revise", [Draft, Context], Draft, revise, max_runs=5, post=["is_good"]),
        check("is_good", [Draft], lambda draft: draft.n == 2),
        aim("publish", [Draft], Out, pre=["is_good"]),
    ]
    values = TreeView(run(Agent("A", steps), Draft()).events).root.values.values()

    def of(kind):
        return [
            (v.record["data"], v.step and v.step.name, v.fate) for v in values if v.kind == kind
        ]

    assert of("value") == [
        ({"n": 0}, None, "replaced"),
        ({"n": 1}, "revise", "replaced"),
        ({"n": 2}, "revise", None),
        ({"n": 0}, "publish", None),
    ]
    assert of("bound") == [(0, "revise", "replaced"), (1, "revise", None)]
    assert [holds for holds, _, fate in of("condition") if not fate] == [True]


def test_of_two_settings_of_a_flag_that_of_the_later_start_stands():
    def finished(name, attempt, is_set):
        return {"step": name, "attempt": attempt, "values": [], "flags": {"open": is_set}}

    tree = begun(
        (2, "r", "step_started", {"step": "t", "attempt": "t#3", "inputs": {}}),
        (3, "r", "step_finished", finished("t", "t#3", True)),
        (4, "r", "step_finished", finished("s", "s#2", False)),
    )

    fates = [(value.step.name, value.fate) for value in tree.root.values.values()]
    assert fates == [("t", None), ("s", "replaced")]


def test_a_decision_tells_what_it_follows_and_what_was_left_of_the_plan():
    def fail():
        raise OSError

    routes = [step("post", [], Draft, fail, cost=1), step("van", [], Draft, cost=2)]
    events = run(Agent("A", [*routes, aim("bill", [Draft], Out)], read_only=True)).events

    assert [(d.plan, d.expected, d.after) for d in TreeView(events).root.decisions] == [
        (["post", "bill"], [], ""),
        (["van", "bill"], ["post", "bill"], "post failed"),
    ]
    assert TreeView(events[:3]).root.planned == ["bill"]


def test_a_tool_has_a_time_of_its_own():
    began = datetime(2030, 1, 1, 0, 0, 3, tzinfo=UTC).isoformat()
    used = {"scope": "s#2", "call": "c", "tool": "t", "began": began, "arguments": {}, "result": 1}

    [call] = only_step(begun((7, "r", "tool_called", used)).root).calls

    assert (call.kind, call.began, call.ended) == ("tool", 3, 7)


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("run_resumed", {"inputs": [], "replaces": [], "stale": [], "budget": None}),
        ("cancel_requested", {"reason": ""}),
    ],
)
def test_time_after_a_process_died_is_not_work(kind, data):
    failed = {"step": "s", "attempt": "s#2", "status": "cancelled", "error": {"message": ""}}
    tree = begun(
        (5, "r", "progress", {"scope": "s#2", "step": "s", "text": "alive"}),
        (65, "r", kind, data),
        (66, "r", "step_failed", failed),
    )

    [tried] = only_step(tree.root).tries
    assert (tree.clock, tried.began, tried.ended) == (6, 1, 6)


def test_a_reply_that_starts_again_drops_its_text_and_one_that_is_retried_keeps_it():
    def piece(text, **more):
        return 2, "r", "text_streamed", {"scope": "s#2", "call": "c", "text": text, **more}

    retry = 2, "r", "step_retried", {"scope": "s#2", "attempt": "s#2", "error": {"message": "x"}}
    tree = begun(piece("a"), piece("b", restart=True), piece("c"), retry, piece("d"))

    replies = [(call.pieces, call.status) for call in only_step(tree.root).calls]
    assert replies == [(["b", "c"], "CANCELLED"), (["d"], "RUNNING")]


@pytest.mark.parametrize("id", ["finished", "waiting", "cut-off", "in-doubt"])
async def test_the_journals_of_an_old_store_can_be_viewed(tmp_path, id):
    store = shutil.copy(Path(__file__).parent / "store/format_1/runs.db", tmp_path)
    async with Platform(store=store) as platform:
        stored = await platform.get(id)
        for each in TreeView(stored.events).runs.values():
            own = await platform.get(each.id)
            returned = [step.name for step in each.steps.values() if step.status == "COMPLETED"]
            assert (each.status, returned) == (own.status, own.actions)


def fan_out(count):
    """A step that joins children which all wait, and are then answered one at a time."""
    ids, start = [f"r~{n}" for n in range(count)], {"step": "s", "attempt": "s#2", "inputs": {}}
    yield from (("r", "run_started", OPENING), ("r", "step_started", start))
    for id in ids:
        yield id, "run_started", OPENING | {"parent": {"run": "r", "scope": "s#2", "call": id}}
        yield id, "step_started", start
        yield id, "question_asked", {"scope": "s#2", "call": "c", "question": f"{id}q"}
        yield id, "run_stopped", {"status": "WAITING"}
    yield "r", "suspended", {"scope": "s#2", "on": [], "joins": [ids], "refusal": None}
    for id in ids:
        yield "r", "run_stopped", {"status": "WAITING"}
        yield id, "question_answered", {"question": f"{id}q", "accepted": True, "by": None}
        yield id, "step_finished", {"step": "s", "attempt": "s#2", "values": []}
        yield id, "run_stopped", {"status": "COMPLETED"}


def rounds(count):
    """A step that sets one flag again and again."""
    yield "r", "run_started", OPENING
    for n in range(count):
        names = {"step": "s", "attempt": f"s#{n}"}
        yield "r", "decided", {"decision": "start", "reason": "", "steps": ["s"]}
        yield "r", "step_started", names | {"inputs": {}}
        yield "r", "step_finished", names | {"values": [], "flags": {"on": True}}


@pytest.mark.parametrize("shape", [fan_out, rounds])
def test_ten_times_the_events_run_ten_times_the_lines(shape):
    def lines_run(count):
        events, lines, before = journal(*((0, *each) for each in shape(count))), 0, sys.gettrace()

        def trace(*_):
            nonlocal lines
            lines += 1
            return trace

        sys.settrace(trace)
        try:
            TreeView(events)
        finally:
            sys.settrace(before)
        return lines

    assert lines_run(500) <= 10.1 * lines_run(50)
