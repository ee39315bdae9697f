"""`ai.stream`, with each provider's real client against a mock of its wire format."""

import asyncio

import pytest

from goalward import Status
from tests.core.ai.asking import ask
from tests.core.kit import data_of
from tests.plugins.providers.agents import Customer
from tests.plugins.providers.mock_servers import (
    INPUT_TOKENS,
    KEY,
    OUTPUT_TOKENS,
    Call,
    Error,
    Text,
)

STORY = "Once upon a time, there was a planner that never guessed."
TOKENS = INPUT_TOKENS + OUTPUT_TOKENS


async def stream(server, **options):
    pieces = []

    async def read(ai):
        async for piece in ai.stream("Tell me.", **options):
            pieces.append(piece)  # noqa: PERF401 - those before a failure are wanted too

    run, _ = await ask({"default": server.role()}, read)
    return run, pieces


async def test_text_comes_in_pieces_and_is_paid_for(server):
    server.will_reply(Error(503, "Try later"), Text(f"<think>Hm.</think>\n{STORY}"))

    run, pieces = await stream(server)

    assert len(pieces) > 10
    assert "".join(pieces) == STORY == "".join(d["text"] for d in data_of(run, "text_streamed"))
    assert (run.status, run.usage.tokens) == (Status.COMPLETED, TOKENS)
    assert run.usage.usd == pytest.approx(server.usd_per_request)


async def test_a_streamed_tool_call_is_made(server):
    server.will_reply(Call("balance", {"currency": "EUR"}), Text(STORY))

    run, pieces = await stream(server, tools=[Customer(id=7)])

    assert "".join(pieces) == STORY
    assert server.tool_results(server.requests[1].body) == ["42 EUR"]
    assert run.usage.tokens == 2 * TOKENS


async def test_a_cut_off_reply_is_reported(server):
    server.will_reply(Text(STORY, cut_off=True))

    run, _ = await stream(server)

    assert "cut off" in run.error
    assert run.usage.tokens == TOKENS


async def test_a_reply_that_breaks_off_fails_and_is_not_repeated(server):
    server.will_reply(Text(STORY, breaks=True), Text(STORY))

    run, pieces = await stream(server)

    assert run.status is Status.FAILED
    assert pieces
    assert STORY.startswith("".join(pieces))
    assert len(server.requests) == 1
    assert run.usage.tokens > 0


async def test_leaving_early_hangs_up(server):
    server.will_reply(Text(STORY, stalls=True))

    async def first(ai):
        async for piece in ai.stream("Tell me."):
            return piece
        return None

    run, got = await ask({"default": server.role()}, first)

    assert got == ["Once"]
    assert run.usage.tokens > 0
    assert await asyncio.to_thread(server.hung_up.wait, 15)


async def test_a_key_that_the_model_echoes_is_never_recorded(server):
    server.will_reply(Text(f"The key is {KEY}."))

    run, _ = await stream(server)

    assert "".join(d["text"] for d in data_of(run, "text_streamed")) == "The key is [redacted]."
    assert "holds an API key" in run.error
    assert KEY[:8] not in repr(run.events)


@pytest.mark.parametrize("server", ["ollama"], indirect=True)
async def test_an_ollama_that_is_down_is_explained(server):
    server.stop()

    run, _ = await stream(server)

    assert "ollama serve" in run.error


def rewrite_frames(server, old, new):
    frames = server.frames
    server.frames = lambda whole, body: [frame.replace(old, new) for frame in frames(whole, body)]


@pytest.mark.parametrize("server", ["openai", "anthropic"], indirect=True)
async def test_a_tool_is_not_run_on_unfinished_arguments(server):
    rewrite_frames(server, '"R\\"}"', '""')
    server.will_reply(Call("balance", {"currency": "EUR"}), Text(STORY))

    run, pieces = await stream(server, tools=[Customer(id=7)])

    assert data_of(run, "tool_called") == []
    assert server.tool_results(server.requests[1].body) == [
        "The arguments of balance are not a valid JSON object."
    ]
    assert "".join(pieces) == STORY


@pytest.mark.parametrize("server", ["openai"], indirect=True)
async def test_a_refusal_is_not_an_empty_reply(server):
    rewrite_frames(server, '{"content":', '{"refusal":')
    server.will_reply(Text("I can't."))

    run, pieces = await stream(server)

    assert (run.status, pieces, run.usage.tokens) == (Status.FAILED, [], TOKENS)
    assert "refused to answer" in run.error


@pytest.mark.parametrize("server", ["openai"], indirect=True)
@pytest.mark.parametrize("call", [lambda ai: ai.text("Hi"), lambda ai: ai.create(str, "Hi")])
async def test_a_refusal_that_is_not_streamed_is_quoted(server, call):
    success = server.success

    def refusing(reply, request):
        whole = success(reply, request)
        whole["choices"][0]["message"] |= {"content": None, "refusal": reply.text}
        return whole

    server.success = refusing
    server.will_reply(Text("I can't."))

    run, _ = await ask({"default": server.role()}, call)

    assert (run.status, len(server.requests)) == (Status.FAILED, 1)
    assert "It said: I can't." in run.error


@pytest.mark.parametrize("server", ["anthropic"], indirect=True)
async def test_a_prompt_that_is_counted_only_at_the_start_is_paid_for(server):
    closing = f'"output_tokens": {OUTPUT_TOKENS}'
    rewrite_frames(server, f'"input_tokens": {INPUT_TOKENS}, {closing}', closing)
    server.will_reply(Text(STORY))

    run, _ = await stream(server)

    assert run.usage.tokens == TOKENS
