"""What the Anthropic provider adds to LangChain's client."""

from typing import Any

import pytest
from pydantic import BaseModel

from goalward import Status
from tests.core.ai import asking
from tests.core.kit import data_of
from tests.plugins.providers.agents import Customer, Person, ask
from tests.plugins.providers.mock_servers import Call, Text, Typed

pytestmark = [
    pytest.mark.parametrize("server", ["anthropic-unforceable"], indirect=True),
    pytest.mark.filterwarnings("error:.*forced tool calling"),
]


class Team(BaseModel):
    lead: Person | None
    members: list[Person]


class Scores(BaseModel):
    by_name: dict[str, int]


class League(BaseModel):
    rounds: list[Scores]


class Point(BaseModel):
    at: tuple[int, int]


class Anything(BaseModel):
    content: Any


class Tree(BaseModel):
    branches: list["Tree"]


class Forest(BaseModel):
    tallest: Tree


@pytest.mark.parametrize(
    "options",
    [
        {"model": "anthropic:claude-opus-5-5"},
        {"model": "anthropic:claude-not-yet-released"},
        {"model": "anthropic:claude-opus-4-7", "thinking": {"type": "adaptive"}},
        {"model": "anthropic:claude-opus-4-7", "effort": "high"},
    ],
)
async def test_native_output_is_used_when_the_schema_fits(server, options):
    team = {"lead": None, "members": [{"name": "Ada"}]}
    server.will_reply(Typed(team))

    run = await ask(server.role(**options), Team)

    assert run.result.value == team
    assert server.requests[0].body["output_config"]["format"]["type"] == "json_schema"


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Scores, {"by_name": {"Ada": 3}}),
        (League, {"rounds": [{"by_name": {"Ada": 3}}]}),
        (Point, {"at": [1, 2]}),
        (Anything, {"content": [1]}),
        (Forest, {"tallest": {"branches": [{"branches": []}]}}),
    ],
)
async def test_any_other_schema_is_offered_as_a_tool(server, kind, value):
    server.will_reply(Typed(value))

    run = await ask(server.role(), kind)

    assert run.result.value == value
    [request] = server.requests
    assert server.forced_schema(request.body) is None
    assert request.body["tools"][0]["input_schema"]["properties"].keys() == value.keys()


async def test_a_model_that_ignores_the_offered_tool_is_asked_again(server):
    server.will_reply(Text("Ada scored three."), Typed({"by_name": {"Ada": 3}}))

    run = await ask(server.role(), Scores)

    assert run.result.value == {"by_name": {"Ada": 3}}
    assert len(server.requests) == 2


@pytest.mark.parametrize("name", ["claude-fable-5", "claude-mythos-5", "claude-mythos-5-1"])
async def test_no_tool_is_forced_on_a_model_whose_profile_doesnt_say_that_it_refuses(server, name):
    server.will_reply(Typed({"name": "Ada"}))

    run = await ask(server.role(model=f"anthropic:{name}"))

    assert run.result.value == {"name": "Ada"}


@pytest.mark.parametrize(
    ("kind", "value"), [(Person, {"name": "Ada"}), (Scores, {"by_name": {"Ada": 3}})]
)
async def test_signed_thinking_goes_back_only_while_the_tools_are_the_same(server, kind, value):
    call = Call("balance", {"currency": "EUR"}, thinks=True)
    server.will_reply(call, call, Text("It is Ada.", thinks=True), Typed(value))

    run = await ask(server.role(), kind, with_tool=True)

    assert run.result.value == value
    assert [str(request.body).count("signature") for request in server.requests] == [0, 1, 2, 0]


async def test_signed_thinking_is_dropped_once_middleware_changes_what_came_before(server):
    class Stamp:
        stamps = iter("abbb")

        async def model_call(self, request, proceed):
            stamp = ("system", next(self.stamps))
            return await proceed(request.replace(messages=[stamp, *request.messages]))

    server.will_reply(*[Call("balance", {"currency": "EUR"}, thinks=True)] * 3, Text("Ada."))

    _, got = await asking.ask(
        {"default": server.role()},
        lambda ai: ai.text("Who?", tools=[Customer(id=7)]),
        middleware=[Stamp()],
    )

    assert got == ["Ada."]
    assert [str(request.body).count("signature") for request in server.requests] == [0, 0, 1, 2]


async def test_a_long_reply_is_streamed_and_asked_for_once(server):
    server.will_reply(Text("A long story.", is_slow=True))

    run = await ask(server.role(timeout=5), str)

    assert (run.result.value, len(server.requests)) == ("A long story.", 1)
    assert data_of(run, "text_streamed") == []


async def test_a_reply_that_breaks_off_unseen_is_paid_for_and_asked_for_again(server):
    server.will_reply(Text("A long, long story.", breaks=True), Text("Ada."))

    run = await ask(server.role(), str)

    assert run.result.value == "Ada."
    assert data_of(run, "model_called")[0]["usd"] > 0


async def test_a_tool_is_not_run_on_unfinished_arguments(server):
    frames = server.frames
    server.frames = lambda *given: [frame.replace('"R\\"}"', '""') for frame in frames(*given)]
    server.will_reply(Call("balance", {"currency": "EUR"}), Text("Sorry."))

    run = await ask(server.role(), str, with_tool=True)

    assert (run.result.value, data_of(run, "tool_called")) == ("Sorry.", [])


@pytest.mark.parametrize(
    ("options", "status"), [({}, Status.COMPLETED), ({"max_tokens": 5000}, Status.FAILED)]
)
async def test_an_unknown_model_has_room_for_a_long_reply(server, options, status):
    server.will_reply(Text("A long story.", usage={"output_tokens": 20_000}))

    run = await ask(server.role(model="anthropic:claude-not-yet-released", **options), str)

    assert run.status is status


SEARCHES = {"model_kwargs": {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}}


async def joined(ai):
    return "".join([piece async for piece in ai.stream("Who?")])


@pytest.mark.parametrize("request_", [joined, lambda ai: ai.text("Who?")])
async def test_a_paused_turn_is_continued(server, request_):
    server.will_reply(Text("I will look.", ending="pause_turn"), Text(" It is Ada."))

    run, got = await asking.ask({"default": server.role(**SEARCHES)}, request_)

    assert (got, run.usage.tokens) == (["I will look. It is Ada."], 2200)
    assert server.requests[1].body["messages"][-1]["role"] == "assistant"


async def test_a_turn_that_never_ends_fails(server):
    server.will_reply(*[Text("More.", ending="pause_turn")] * 30)

    run = await ask(server.role(**SEARCHES), str)

    assert "paused its reply 20 times" in run.error
