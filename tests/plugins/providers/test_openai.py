"""What the OpenAI provider adds to LangChain's client, for OpenAI and for compatible servers."""

import pytest
from langchain_openai import ChatOpenAI

from goalward import Status
from tests.core.ai import asking
from tests.plugins.providers.agents import Customer, Person, ask
from tests.plugins.providers.mock_servers import (
    KEY,
    BothOpenAIServer,
    Call,
    Error,
    ReasoningServer,
    Text,
    Typed,
)

ADA = {"name": "Ada"}
BALANCE = Call("balance", {"currency": "EUR"}, thinks=True)


@pytest.fixture
def server():
    with BothOpenAIServer() as running:
        yield running


async def streamed(ai):
    return "".join([piece async for piece in ai.stream("Who?", tools=[Customer(id=7)])])


async def whole(ai):
    return await ai.text("Who?", tools=[Customer(id=7)])


@pytest.mark.parametrize("request_", [whole, streamed])
@pytest.mark.parametrize(
    "options",
    [{"model": "openai:gpt-5.6-terra"}, {"model": "openai:gpt-5.4", "reasoning_effort": "low"}],
)
async def test_a_model_that_reasons_gets_its_tools_through_responses(server, options, request_):
    server.will_reply(BALANCE, Text("Ada."))

    _, got = await asking.ask({"default": server.role(**options)}, request_)

    assert got == ["Ada."]
    assert [(r.path, r.body["store"]) for r in server.requests] == [("/v1/responses", False)] * 2
    assert "sealed" in str(server.requests[1].body)


@pytest.mark.parametrize("name", ["gpt-5.6", "gpt-6"])
async def test_a_typed_reply_can_follow_those_turns(server, name):
    server.will_reply(BALANCE, Text("It is Ada.", thinks=True), Typed(ADA))

    run = await ask(server.role(model=f"openai:{name}"), with_tool=True)

    assert run.result.value == ADA


@pytest.mark.parametrize("options", [{"use_responses_api": False}, {"reasoning_effort": "none"}])
async def test_on_chat_completions_its_reasoning_is_off(server, options):
    server.will_reply(BALANCE, Text("Ada."))

    run = await ask(server.role(model="openai:gpt-5.6-luna", **options), str, with_tool=True)

    assert run.result.value == "Ada."
    assert {request.path for request in server.requests} == {"/v1/chat/completions"}


@pytest.mark.parametrize("is_given", [False, True])
async def test_a_filtered_typed_reply_is_paid_for_and_not_asked_for_again(server, is_given):
    server.will_reply(*[Text("", ending="content_filter")] * 3)
    given = ChatOpenAI(model="gpt-4.1-mini", base_url=server.url, api_key=KEY, max_retries=0)

    run = await ask(given if is_given else server.role(), Person)

    assert "content filter" in run.error
    assert (len(server.requests), run.usage.usd) == (1, pytest.approx(server.usd_per_request))


@pytest.mark.parametrize(
    ("status", "advice", "ending"), [(500, "false", Status.FAILED), (400, "true", Status.COMPLETED)]
)
async def test_the_server_says_whether_to_ask_again(server, status, advice, ending):
    server.will_reply(Error(status, "no", {"x-should-retry": advice}), Text("Ada."))

    assert (await ask(server.role(), str)).status is ending


async def test_the_server_says_how_long_to_wait(server):
    server.will_reply(Error(429, "no", {"retry-after-ms": "400", "retry-after": "50"}), Text("Hi"))

    run, _ = await asking.ask(
        {"default": server.role()}, lambda ai: ai.text("Hi"), settings={"backoff": 0.001}
    )

    first, second = (event.at for event in run.events if event.kind == "model_called")
    assert 0.4 <= (second - first).total_seconds() < 40


DETAILS = [
    {"type": "reasoning.text", "text": "Let me look.", "signature": "s", "format": "f", "index": 0},
    {"type": "reasoning.encrypted", "data": "one", "format": "f", "index": 0},
    {"type": "reasoning.encrypted", "data": "two", "format": "f", "index": 0},
]


@pytest.mark.parametrize("request_", [whole, streamed])
@pytest.mark.parametrize(
    ("reasoning", "of_the_call"),
    [
        ({"reasoning_content": "Let me look it up."}, {}),
        ({"reasoning_details": DETAILS}, {}),
        ({}, {"extra_content": {"google": {"thought_signature": "signed"}}}),
    ],
    ids=["DeepSeek", "OpenRouter", "Gemini"],
)
async def test_a_compatible_server_gets_its_reasoning_back(reasoning, of_the_call, request_):
    with ReasoningServer(reasoning, of_the_call) as server:
        server.will_reply(BALANCE, BALANCE, Text("Ada."))

        _, got = await asking.ask({"default": server.role()}, request_)

    assert got == ["Ada."]
    assert server.tool_results(server.requests[2].body) == ["42 EUR"] * 2
