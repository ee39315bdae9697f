"""Typed replies from Claude when a tool can't be forced."""

from typing import Any

import pytest
from pydantic import BaseModel

from tests.plugins.providers.agents import Person, ask
from tests.plugins.providers.mock_servers import Text, Typed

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
