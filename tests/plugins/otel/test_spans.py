"""The spans of a tree of runs, as a receiver gets them from an application's provider."""

import asyncio
import json
import random

import pytest
from langchain_core.messages import AIMessage
from opentelemetry import trace
from opentelemetry.sdk.trace.sampling import Decision, SamplingResult, StaticSampler

from goalward import Agent, Ai, Context, Platform, Retry, RunSubagent, ToolGroup, WaitFor, run, tool
from goalward.testing import Clock, ScriptedModel, assert_replays
from tests.core.kit import aim, function, models, raises, step
from tests.plugins.otel.agents import EDITOR, WRITER, Notes, Report, own_span, researching
from tests.plugins.otel.receivers import CONTENT

pytestmark = pytest.mark.usefixtures("provider")

Half, Out = models("Half Out")
SMALL = Agent("Small", [aim("done", [], Out)])
QUICK = {"backoff": 0}


def test_a_tree_is_one_trace(receiver):
    run(WRITER, "private prompt", models=researching())

    assert receiver.tree(plans=True) == [
        "invoke_agent Writer",
        "  plan Writer",
        "  action research",
        "    chat ScriptedModel",
        "    execute_tool look_up",
        "      GET",
        "    chat ScriptedModel",
        "  plan Writer",
        "  action write",
        "    invoke_agent Editor",
        "      plan Editor",
        "      action polish",
        "        spell check",
        "      plan Editor",
        "  plan Writer",
    ]
    spans = {span.id: span for span in receiver.spans}
    for span in (span for span in spans.values() if span.parent):
        assert spans[span.parent].began <= span.began <= span.ended <= spans[span.parent].ended


def test_attributes_follow_the_conventions(receiver):
    finished = run(WRITER, "private prompt", models=researching())

    shared = {
        "gen_ai.agent.name": "Writer",
        "goalward.run.id": finished.id,
        "goalward.status": "completed",
    }
    root, chat = receiver.one("invoke_agent Writer"), receiver.named("chat ScriptedModel")[0]
    first, second, _ = receiver.named("plan Writer")
    assert root.attributes == shared | {
        "gen_ai.operation.name": "invoke_agent",
        "goalward.planner": "goap",
        "goalward.goals": ["write"],
    }
    assert first.attributes == shared | {
        "gen_ai.operation.name": "plan",
        "goalward.planner": "goap",
        "goalward.decision": "start",
        "goalward.steps": ["research"],
        "goalward.plan.actions": ["research", "write"],
        "goalward.plan.cost": 0,
    }
    assert chat.attributes == shared | {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "unknown",
        "gen_ai.request.model": "ScriptedModel",
        "gen_ai.response.finish_reasons": ["tool_call"],
        "gen_ai.usage.input_tokens": 7,
        "gen_ai.usage.output_tokens": 3,
    }
    assert receiver.one("execute_tool look_up").attributes == shared | {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "look_up",
        "gen_ai.tool.type": "function",
    }
    verdict = {"goalward.condition": "has_notes", "goalward.holds": True}
    assert second.events == [("goalward.condition_evaluated", verdict)]
    assert {span.name for span in receiver.spans if span.kind != "INTERNAL"} == {chat.name}
    assert chat.kind == "CLIENT"
    assert round(root.began / 1e9 - finished.events[0].at.timestamp(), 5) == 0


@pytest.mark.parametrize(
    ("name", "provider_name", "model"),
    [("ollama:qwen3:8b", "ollama", "qwen3:8b"), ("qwen3:8b", "unknown", "qwen3:8b")],
)
def test_a_models_provider_is_told_from_its_name(receiver, name, provider_name, model):
    class Named(ScriptedModel):
        model: str = name

    agent = Agent("Asker", [aim("ask", [Ai], str, lambda ai: ai.text("Hello"))])
    run(agent, models={"default": Named("Hi")})

    assert receiver.one(f"chat {model}").attributes["gen_ai.provider.name"] == provider_name


def test_a_stream_is_one_span(receiver):
    async def listen(ai):
        return "".join([piece async for piece in ai.stream("Hello")])

    model = ScriptedModel("three private words")
    run(Agent("Asker", [aim("ask", [Ai], str, listen)]), models={"default": model})

    assert receiver.one("chat ScriptedModel").attributes["gen_ai.request.stream"] is True
    assert b"private" not in receiver.raw


def test_a_planners_model_call_is_within_its_plan(receiver):
    agent = Agent("Boss", [aim("left", [], Out), aim("right", [], Half)], planner="supervisor")
    choice = {"steps": [{"name": "left", "brief": ""}], "reason": "private reason"}
    run(agent, models={"default": ScriptedModel(choice)})

    assert receiver.tree(plans=True)[1:4] == [
        "  plan Boss",
        "    chat ScriptedModel",
        "  action left",
    ]
    assert b"private" not in receiver.raw


def test_an_agent_as_a_tool_is_within_the_call(receiver):
    call = {"name": "Editor", "args": {"notes": {"text": "x"}}, "id": "1"}
    agent = Agent("Chief", [aim("ask", [Ai], str, lambda ai: ai.text("Go", tools=[EDITOR]))])
    run(agent, models={"default": ScriptedModel(AIMessage("", tool_calls=[call]), "Done")})

    assert receiver.tree()[3:5] == ["    execute_tool Editor", "      invoke_agent Editor"]


def test_steps_that_run_together_keep_their_own_spans(receiver):
    meeting = asyncio.Barrier(2)

    def meet(name, made):
        async def body():
            await meeting.wait()
            with own_span(f"in {name}"):
                await meeting.wait()
            return made()

        return step(name, [], made, body)

    run(Agent("Pair", [meet("a", Half), meet("b", Out), aim("c", [Half, Out], str)]))

    for name in "ab":
        assert receiver.one(f"in {name}").parent == receiver.one(f"action {name}").id


@tool
def broken(term: str) -> str:
    """Raise."""
    raise KeyError(term)


@tool
async def endless() -> str:
    """Never return."""
    with own_span("GET"):
        pass
    await asyncio.Event().wait()


def calling(name, arguments, **options):
    body = lambda ctx: ctx.tools("kit").call(name, **arguments)  # noqa: E731
    agent = Agent("Caller", [aim("call", [Context], str, body, tool_groups=["kit"], **options)])
    return run(agent, tool_groups=[ToolGroup("kit", [broken, endless])], settings=QUICK)


def test_a_failure_gives_its_type_and_not_its_message(receiver):
    calling("broken", {"term": "private"}, retry=Retry(attempts=2))

    assert receiver.tree() == [
        "invoke_agent Caller (failed)",
        "  action call (failed)",
        "    execute_tool broken (failed)",
        "    execute_tool broken (failed)",
    ]
    failed = [span for span in receiver.spans if span.is_error]
    assert [span.attributes["error.type"] for span in failed] == ["KeyError"] * 4
    assert [name for name, _ in receiver.one("action call").events] == ["goalward.step_retried"]
    assert b"private" not in receiver.raw


def test_a_failed_request_is_a_span_of_its_own(receiver):
    agent = Agent("Asker", [aim("ask", [Ai], str, lambda ai: ai.text("Hello"))])
    run(agent, models={"default": ScriptedModel(OSError("private"), "Hi")}, settings=QUICK)

    errors = [span.attributes.get("error.type") for span in receiver.named("chat ScriptedModel")]
    assert errors == ["OSError", None]
    assert b"private" not in receiver.raw


def test_a_call_that_is_cut_off_still_holds_its_children(receiver):
    calling("endless", {}, timeout=0.05)

    assert receiver.tree()[2:] == ["    execute_tool endless (cut_off)", "      GET"]


def test_a_call_whose_neighbour_fails_the_action_still_holds_its_subagent(receiver, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "sk-0123456789")
    started = asyncio.Event()

    async def linger():
        started.set()
        await asyncio.Event().wait()

    async def leak() -> str:
        """Give what the journal refuses."""
        await started.wait()
        return "sk-0123456789"

    tools = [leak, Agent("Slow", [aim("linger", [], Out, linger)])]
    calls = [{"id": name, "name": name, "args": {}} for name in ("leak", "Slow")]
    agent = Agent("Asker", [aim("ask", [Ai], str, lambda ai: ai.text("Go", tools=tools))])
    run(agent, models={"default": ScriptedModel(AIMessage("", tool_calls=calls))})

    assert receiver.one("invoke_agent Slow").parent == receiver.one("execute_tool Slow").id


def test_a_stuck_run_is_an_error(receiver):
    run(EDITOR)

    assert receiver.one("invoke_agent Editor").attributes["error.type"] == "stuck"


async def test_a_cancelled_tree_ends_every_span(receiver):
    child = Agent("Child", [aim("wait", [], Out, asyncio.Event().wait)])

    async def delegate():
        return await RunSubagent(child, Out)

    async with Platform() as platform:
        started = await platform.start(Agent("Parent", [aim("ask", [], Out, delegate)]))
        async for event in platform.events(started.id):
            if event.data.get("step") == "wait":
                await platform.cancel(started.id)

    assert receiver.tree() == [
        "invoke_agent Parent (cancelled)",
        "  action ask (cancelled)",
        "    invoke_agent Child (cancelled)",
        "      action wait (cancelled)",
    ]
    assert not any(span.is_error for span in receiver.spans)


@pytest.mark.parametrize("choice", ["", "false", "NO_CONTENT", "EVENT_ONLY"])
def test_content_stays_out(receiver, monkeypatch, choice):
    monkeypatch.setenv(CONTENT, choice)
    run(WRITER, "private prompt", models=researching(), caller="private caller")

    assert receiver.one("execute_tool look_up")
    assert b"private" not in receiver.raw


@pytest.mark.parametrize("choice", ["true", "SPAN_ONLY", "span_and_event"])
def test_content_is_recorded_on_request(receiver, monkeypatch, choice):
    monkeypatch.setenv(CONTENT, choice)
    run(WRITER, "private prompt", models=researching())

    def read(name, attribute):
        return [json.loads(span.attributes[attribute]) for span in receiver.named(name)]

    def text(role, content):
        return {"role": role, "parts": [{"type": "text", "content": content}]}

    arguments = {"term": "private argument"}
    call = {"type": "tool_call", "id": "call-1", "name": "look_up", "arguments": arguments}
    assert read("chat ScriptedModel", "gen_ai.input.messages") == [
        [text("system", "private system"), text("user", "private prompt")],
        [{"role": "tool", "parts": [{"type": "tool_call_response", "response": "private result"}]}],
    ]
    assert read("chat ScriptedModel", "gen_ai.output.messages") == [
        [{"role": "assistant", "parts": [call], "finish_reason": "tool_call"}],
        [text("assistant", "private reply") | {"finish_reason": "stop"}],
    ]
    assert read("execute_tool look_up", "gen_ai.tool.call.arguments") == [arguments]
    assert read("execute_tool look_up", "gen_ai.tool.call.result") == ["private result"]
    assert read("action polish", "goalward.values")[0][0]["data"] == {"text": "private reply"}
    assert b"private progress" in receiver.raw


def test_content_has_no_secret_and_no_long_text(receiver, monkeypatch):
    monkeypatch.setenv(CONTENT, "true")
    monkeypatch.setenv("ACME_API_KEY", "sk-0123456789")
    failing = aim("fail", [Notes], Report, raises(ValueError("bad key sk-0123456789")))
    run(Agent("Leaky", [failing]), Notes(text="x" * 100_000))

    message = receiver.one("action fail").attributes["exception.message"]
    assert message == "ValueError: bad key [redacted]"
    assert len(receiver.one("invoke_agent Leaky").attributes["goalward.inputs"]) == 16_001
    assert b"sk-0123456789" not in receiver.raw


def test_runs_continue_their_callers_trace(receiver, tracer):
    with tracer.start_as_current_span("request"):
        for _ in range(2):
            run(SMALL, id="same")

    assert receiver.tree() == ["request", *["  invoke_agent Small", "    action done"] * 2]


def test_one_id_in_two_stores_is_two_traces(receiver, tmp_path):
    before = random.getstate()
    for name in "ab":
        random.setstate(before)
        run(SMALL, id="same", store=tmp_path / f"{name}.db")

    assert len({span.trace for span in receiver.spans}) == 2


@pytest.mark.parametrize(("flags", "count"), [(0, 0), (1, 5)])
def test_a_remote_callers_sampling_and_state_are_followed(receiver, flags, count):
    state = trace.TraceState([("acme", "1")])
    remote = trace.SpanContext(7, 8, True, trace.TraceFlags(flags), state)
    with trace.use_span(trace.NonRecordingSpan(remote)):
        run(EDITOR, Notes(text="x"))

    assert [(int(span.trace, 16), span.state) for span in receiver.spans] == [(7, "acme=1")] * count


def test_a_tree_is_sampled_once(receiver, provider):
    class Alternating(StaticSampler):
        def should_sample(self, _context, _id, name, *_):
            asked.append(name)
            return SamplingResult(Decision.RECORD_AND_SAMPLE if len(asked) % 2 else Decision.DROP)

    asked, provider.sampler = [], Alternating(Decision.DROP)
    for _ in range(2):
        run(SMALL)

    assert asked == ["invoke_agent Small"] * 2
    assert receiver.tree() == ["invoke_agent Small", "  action done"]


def test_a_replay_adds_nothing_to_the_trace(receiver, tmp_path):
    finished = run(EDITOR, Notes(text="x"))
    recorded, export = receiver.tree(), tmp_path / "run.jsonl"
    lines = (json.dumps(event._asdict(), default=str) for event in finished.events)
    export.write_text("\n".join(lines))

    assert_replays(export, EDITOR)

    assert receiver.tree(receiver.one("invoke_agent Editor").trace) == recorded


async def test_waits_and_undos_are_traced(receiver):
    book = step("book", [], Half, undo=function("free", [], None, lambda: None))
    hear = aim("hear", [Half], WaitFor[Out], lambda _: WaitFor.signal(Out, expires=60))
    async with Platform(clock=(clock := Clock())) as platform:
        await platform.run(Agent("Stay", [book, hear]))
        await clock.advance(days=1)
    notes = [note for span in receiver.spans if span.name == "action hear" for note in span.events]
    assert "'goalward.signal': 'Out', 'goalward.until': '20" in str(notes)
    assert "goalward.deadline_passed" in str(notes)
    assert receiver.tree()[-1].strip() == "undo book"
