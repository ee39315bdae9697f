"""A trace goes on through waits and crashes, and needs nothing but the journal."""

import gc
from collections.abc import Sequence
from importlib.metadata import entry_points

from goalward import Agent, Context, Platform, RunSubagent, ToolGroup, run, tool
from tests.core.kit import aim, models, step
from tests.plugins.otel.agents import WRITER, own_span, researching
from tests.plugins.otel.receivers import python

Half, Out = models("Half Out")


def pay():
    with own_span("POST"):
        return Out()


async def delegate(_):
    return await RunSubagent(CLERK, Out)


CLERK = Agent("Clerk", [aim("pay", [], Out, pay, confirm="Pay private sum?")])
OFFICE = Agent("Office", [step("file", [], Half), aim("settle", [Half], Out, delegate)])


async def test_a_wait_ends_the_spans_and_an_answer_continues_them(receiver, tracer, tmp_path):
    options = {"store": tmp_path / "runs.db", "agents": [OFFICE, CLERK]}
    async with Platform(**options) as platform:
        with tracer.start_as_current_span("request"):
            waiting = await platform.run(OFFICE)
    before = receiver.tree()
    async with Platform(**options) as platform:
        with tracer.start_as_current_span("another trace"):
            await platform.answer(waiting.questions[0].id, True, by="private name")

    assert before == [
        "request",
        "  invoke_agent Office (waiting)",
        "    action file",
        "    action settle (waiting)",
        "      invoke_agent Clerk (waiting)",
        "        action pay (waiting)",
    ]
    assert receiver.tree(receiver.one("request").trace) == [
        *before,
        "    invoke_agent Office",
        "      action settle",
        "        invoke_agent Clerk",
        "          action pay",
        "            POST",
    ]
    for name in ("invoke_agent Office", "action settle", "invoke_agent Clerk", "action pay"):
        first, second = receiver.named(name)
        assert (first.links, second.links) == ([], [first.id])
        assert first.ended < second.began
    assert b"private" not in receiver.raw


async def test_a_gated_call_waits_and_is_then_made(receiver, provider):
    @tool(confirm=True)
    def wire() -> str:
        """Send money."""
        return "sent"

    body = lambda ctx: ctx.tools("bank").call("wire")  # noqa: E731
    agent = Agent("Teller", [aim("send", [Context], str, body, tool_groups=["bank"])])
    async with Platform(tool_groups=[ToolGroup("bank", [wire])]) as platform:
        await platform.answer((await platform.run(agent)).questions[0].id, True)

    assert receiver.tree() == [
        "invoke_agent Teller (waiting)",
        "  action send (waiting)",
        "    execute_tool wire (cut_off)",
        "  invoke_agent Teller",
        "    action send",
        "      execute_tool wire",
    ]


async def test_a_resumed_failure_continues_its_child(receiver, provider):
    outcomes = [Out(), "wrong"]
    child = Agent("Child", [aim("try", [], Out, outcomes.pop)])

    async def ask():
        return await RunSubagent(child, Out)

    async with Platform() as platform:
        failed = await platform.run(Agent("Parent", [aim("ask", [], Out, ask)]))
        await platform.resume(failed.id)

    names = ["invoke_agent Parent", "  action ask", "    invoke_agent Child", "      action try"]
    assert receiver.tree() == [*(f"{n} (failed)" for n in names), *(f"  {n}" for n in names)]
    assert len([span for span in receiver.spans if span.links]) == 4


async def test_a_run_that_began_untraced_is_traced_from_then_on(receiver, provider, tmp_path):
    options = {"store": tmp_path / "runs.db", "agents": [CLERK]}
    async with Platform(**options, settings={"plugins": {"disable": ["otel"]}}) as platform:
        waiting = await platform.run(CLERK)
    async with Platform(**options) as platform:
        await platform.answer(waiting.questions[0].id, True)

    root, action = receiver.one("invoke_agent Clerk"), receiver.one("action pay")
    assert (root.parent, action.parent, receiver.one("POST").parent) == ("", root.id, action.id)
    assert len({span.trace for span in receiver.spans}) == 1


CRASHING = """
import sys, goalward
from tests.plugins.otel.agents import FRAGILE, MANAGER, own_span
from opentelemetry import trace

goalward.Platform().plugins
request = trace.get_tracer("application").start_span(sys.argv[1])
request.end()
with trace.use_span(request):
    goalward.run(MANAGER, "hello", id="one", store="runs.db", agents=[MANAGER, FRAGILE])
"""


def test_the_next_process_ends_the_spans_of_one_that_died(receiver, tmp_path):
    python(tmp_path, receiver.variables, "-c", CRASHING, "request", code=9)
    python(tmp_path, receiver.variables, "-c", CRASHING, "another trace")

    assert receiver.tree(receiver.one("request").trace) == [
        "request",
        "  invoke_agent Manager (interrupted)",
        "    action note",
        "    action delegate (interrupted)",
        "      invoke_agent Fragile (interrupted)",
        "        action survive (interrupted)",
        "          query",
        "    invoke_agent Manager",
        "      action delegate",
        "        invoke_agent Fragile",
        "          action survive",
        "            query",
        "        second try",
    ]
    first, second = receiver.named("action survive")
    assert (first.is_error, second.is_error, second.links) == (True, False, [first.id])


class Earlier(Sequence):
    """Events, as another engine would show them. It counts how many are read."""

    reads = 0

    def __init__(self, events):
        self._events = events

    def __len__(self):
        return len(self._events)

    def __getitem__(self, place):
        Earlier.reads += 1
        return self._events[place]


def worker():
    return entry_points(group="goalward")["otel"].load()()


def test_any_worker_gives_an_event_the_same_spans(receiver, provider):
    events = run(WRITER, "hello", models=researching()).events
    ours = {span.id: span for span in receiver.spans if "goalward.run.id" in span.attributes}
    receiver.requests.clear()

    for place, event in enumerate(events):
        worker().goalward_event(event, Earlier(events[:place]))

    assert len(receiver.spans) == len(ours) == 13
    assert {span.id: span for span in receiver.spans} == ours


def test_a_worker_reads_a_few_events_for_each_however_long_the_journal(provider):
    def chatter(ctx):
        for number in range(500):
            ctx.progress(str(number))
        return Out()

    events = run(Agent("Chatty", [aim("talk", [Context], Out, chatter)])).events
    workers, most = [worker(), worker()], 0
    for place, event in enumerate(events):
        Earlier.reads = 0
        workers[place % 2].goalward_event(event, Earlier(events[:place]))
        most = max(most, Earlier.reads)

    assert most == 3  # The first, the last that it had read, and the other worker's.


async def test_memory_does_not_grow_with_the_number_of_runs(provider):
    def kept():
        gc.collect()
        modules = (type(each).__module__ for each in gc.get_objects())
        return sum(str(module).startswith("goalward_otel") for module in modules)

    counts = []
    async with Platform() as platform:
        for _ in range(2):
            for _ in range(150):
                await platform.run(CLERK)
            counts.append(kept())

    assert 0 < counts[1] <= counts[0]
