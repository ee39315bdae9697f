import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk

from goalward import Agent, Ai, Budget, Context, GoalwardError, Platform, Retry, Status, goal
from goalward._journal.events import event_to_json
from goalward.testing import ScriptedModel, assert_replays
from tests.core.ai.asking import ask, calls, run_with
from tests.core.kit import data_of

SECRET = "sk-abab-sk-abac-0123"
FOREVER = object()
USAGE = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}


class Chunks(ScriptedModel):
    """Each reply is a list of contents, errors to raise, and `FOREVER`."""

    hung_up: int = 0

    async def _astream(self, messages, *args, **kwargs):
        self.prompts.append(messages[-1].text)
        for part in self.replies.pop(0):
            if part is FOREVER:
                try:
                    await asyncio.Event().wait()
                finally:
                    self.hung_up += 1
            if isinstance(part, Exception):
                raise part
            yield ChatGenerationChunk(message=AIMessageChunk(part))


async def pieces(ai, **options):
    return [piece async for piece in ai.stream("go", **options)]


def journalled(run):
    return "".join(data["text"] for data in data_of(run, "text_streamed"))


def cut(text, places):
    ends = sorted({0, len(text), *(place % (len(text) + 1) for place in places)})
    return [text[start:end] for start, end in zip(ends, ends[1:], strict=False)] or [""]  # noqa: RUF007


async def test_pieces_are_journalled_under_the_key_of_their_call():
    run, got = await ask(ScriptedModel(AIMessage("one two three", usage_metadata=USAGE)), pieces)
    assert got == [["one ", "two ", "three"]]
    [called] = data_of(run, "model_called")
    first = {"scope": "think#1", "call": called["call"], "text": "one "}
    assert data_of(run, "text_streamed")[0] == first
    assert (journalled(run), run.usage.tokens) == ("one two three", 10)
    kinds = [event.kind for event in run.events]
    assert "text_streamed" not in kinds[kinds.index("model_called") :]


async def test_pieces_are_batched_and_none_waits_for_the_next():
    @goal
    async def talk(ai: Ai) -> str:
        return "".join(await pieces(ai))

    model, texts = Chunks([*["a"] * 500, FOREVER]), []
    async with Platform(models={"default": model}) as platform:
        run = await platform.start(Agent("a", [talk]))
        async for event in platform.events(run.id):
            texts += [event.data["text"]] if event.kind == "text_streamed" else []
            if "".join(texts) == "a" * 500:
                run = await platform.cancel(run.id)
    assert len(texts) < 50
    assert (run.status, model.hung_up) == (Status.CANCELLED, 1)


async def test_a_model_that_cannot_stream_gives_one_piece():
    model = FakeMessagesListChatModel(responses=[AIMessage("all at once")])
    run, got = await ask(model, pieces)
    assert (got, journalled(run)) == ([["all at once"]], "all at once")


TOKENS = st.sampled_from(["<think>", "</think>", "<thinking>", "</thinking>", "<", " \n", "word"])


@settings(max_examples=60, deadline=None)
@given(st.lists(TOKENS, max_size=6).map("".join), st.lists(st.integers(0, 60), max_size=12))
def test_the_pieces_add_up_to_what_text_gives(reply, places):
    _, [whole] = asyncio.run(ask(ScriptedModel(reply), lambda ai: ai.text("go")))
    _, [parts] = asyncio.run(ask(Chunks(cut(reply, places)), pieces))
    assert "".join(parts) == whole


@pytest.mark.parametrize("size", [1, 3, 11])
@pytest.mark.parametrize("wrap", [str, lambda text: [{"type": "text", "text": text}]])
async def test_a_secret_is_blanked_however_it_is_split(monkeypatch, size, wrap):
    monkeypatch.setenv("ACME_API_KEY", SECRET)
    monkeypatch.setattr("goalward._execution.transcripts._SECONDS_A_BATCH", 0)

    class Slow(Chunks):
        async def _astream(self, *args, **kwargs):
            async for chunk in super()._astream(*args):
                yield chunk
                await asyncio.sleep(0.001)

    text = f"sk-ab{SECRET}{SECRET} asks"
    run, _ = await ask(Slow([wrap(part) for part in cut(text, range(0, 50, size))]), pieces)
    assert journalled(run) == "sk-ab[redacted][redacted] asks"
    assert "holds an API key" in run.error
    assert "reply" not in data_of(run, "model_called")[0]


@pytest.mark.parametrize("ending", [ConnectionError(), FOREVER])
async def test_a_reply_that_stops_within_a_secret_gives_none_of_it_away(monkeypatch, ending):
    monkeypatch.setenv("ACME_API_KEY", SECRET)
    run, _ = await ask(Chunks([f"It is {SECRET[:-1]}", ending]), lambda ai: anext(ai.stream("go")))
    assert journalled(run) == "It is [redacted]"
    assert SECRET[:8] not in repr(run.events)


async def test_a_failure_is_retried_only_until_there_is_text():
    model = Chunks(["<think>hm", ConnectionError()], ["a", ConnectionError("lost")], ["b"])
    run, _ = await ask(model, pieces)
    assert "lost" in run.error
    assert (journalled(run), len(model.prompts)) == ("a", 2)


async def test_what_a_model_says_around_its_tool_calls_is_kept_apart():
    def count() -> int:
        return 3

    model = ScriptedModel(AIMessage("Counting.", tool_calls=calls("count").tool_calls), "Three.")
    run, got = await ask(model, lambda ai: pieces(ai, tools=[count]))
    assert "".join(got[0]) == "Counting.\n\nThree."
    assert [data["result"] for data in data_of(run, "tool_called")] == [3]


async def test_a_budget_stops_the_next_stream_and_the_journal_answers_the_first():
    @goal
    async def twice(ai: Ai) -> str:
        return "|".join([*await pieces(ai), *await pieces(ai)])

    model = ScriptedModel(AIMessage("a b", usage_metadata=USAGE), "c")
    async with Platform(models={"default": model}) as platform:
        run = await platform.run(Agent("a", [twice]), budget=Budget(tokens=5))
        assert run.status is Status.OVER_BUDGET
        run = await platform.resume(run.id, budget=Budget())
    assert (run.result, journalled(run), run.usage.tokens) == ("a |b|c", "a bc", 10)


async def test_a_question_between_pieces_meets_the_same_reply_again():
    @goal
    async def careful(ai: Ai, ctx: Context) -> str:
        said = ""
        async for piece in ai.stream("go"):
            said += piece
            if piece == "a ":
                await ctx.ask("Go on?", {"type": "object", "properties": {}})
        return said

    async with Platform(models={"default": ScriptedModel("a " + "b " * 200)}) as platform:
        run = await platform.run(Agent("a", [careful]))
        run = await platform.answer(run.questions[0].id, True)
    assert run.result == journalled(run) == "a " + "b " * 200


def reader(most):
    @goal
    async def read(ai: Ai) -> str:
        said, stream = [], ai.stream("go")
        try:
            async for piece in stream:
                said.append(piece)
                if len(said) == most:
                    break
        except GoalwardError:
            said.append("broke")
        return "|".join(said)

    return Agent("Reader", [read])


@pytest.mark.parametrize(
    ("reply", "most", "result"),
    [
        (["a", "bc", "d"], 9, "a|bc|d"),
        (["a", "bc", FOREVER], 2, "a|bc"),
        (["a", "bc", ConnectionError()], 9, "a|bc|broke"),
    ],
)
def test_a_replay_gets_the_same_pieces(tmp_path, reply, most, result):
    run = asyncio.run(run_with(Chunks(reply), reader(most)))
    assert run.result == result
    assert run.usage.tokens > 0
    assert data_of(run, "model_called")[0]["estimated"] is True
    path = tmp_path / "case.jsonl"
    path.write_text("".join(f"{event_to_json(event)}\n" for event in run.events))
    assert_replays(path, reader(most))
    with pytest.raises(AssertionError):
        assert_replays(path, reader(9 if most == 2 else 1))


async def test_a_timeout_hangs_up_and_the_next_try_is_a_restart():
    @goal(retry=Retry(attempts=2))
    async def talk(ai: Ai) -> str:
        async with asyncio.timeout(None) as deadline:
            async for piece in ai.stream("go"):
                if piece == "slow":
                    deadline.reschedule(0)
        return piece

    model = Chunks(["slow", FOREVER], ["quick"])
    run = await run_with(model, Agent("a", [talk]))
    assert (run.result, model.hung_up) == ("quick", 1)
    assert [d.get("restart") for d in data_of(run, "text_streamed")] == [None, True]
    assert ["reply" in d for d in data_of(run, "model_called")] == [False, True]


async def test_a_call_that_was_cut_off_says_that_it_restarts(tmp_path):
    options = {"agents": [reader(9)], "store": tmp_path / "runs.db"}
    async with Platform(models={"default": Chunks(["old", FOREVER])}, **options) as platform:
        run = await platform.start("Reader")
        await anext(e async for e in platform.events(run.id) if e.kind == "text_streamed")
    async with Platform(models={"default": Chunks(["new", "er"])}, **options) as platform:
        run = await platform.resume(run.id)
    streamed = data_of(run, "text_streamed")
    told = [(data["text"], data.get("restart")) for data in streamed]
    assert told == [("old", None), ("new", True), ("er", None)]
    assert len({data["call"] for data in streamed}) == 1
