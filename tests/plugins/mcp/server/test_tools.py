"""Exported goals as tools, in both eras of the protocol."""

import asyncio
from decimal import Decimal
from typing import Annotated

import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError
from pydantic import BaseModel, Field

from goalward import (
    Agent,
    DefinitionError,
    GoalwardError,
    Platform,
    RunNotFinished,
    Status,
    UserInput,
    action,
    goal,
)
from goalward_mcp._server import build_server
from tests.plugins.mcp.server.serving import serving
from tests.plugins.mcp.server.shop import Office, Shop

eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


class Item(BaseModel):
    unit_price: Decimal = Field(alias="unitPrice")
    parts: list["Item"] = []


@goal(export=True)
def nothing() -> int:
    """Take nothing."""
    return 7


@goal(export="shout")
def upper(words: UserInput) -> str:
    return words.content.upper()


@goal(export=True)
def repeat(item: Item, times: int = 2) -> list[Item]:
    return [item] * times


@goal(export=True)
def same(item: Item) -> Item:
    return item


@goal
def hidden() -> float:
    return 1.0


@action
def find() -> Item | None:
    return None


@goal(export=True)
def price(item: Item) -> str:
    return str(item.unit_price)


@goal(export=True)
def explode() -> str:
    raise ValueError("The fuse blew.")


SHAPES = [Agent(f.__name__.title(), [f]) for f in (nothing, upper, repeat, same, hidden)]


@eras
async def test_every_shape_of_goal_has_object_schemas_and_works(mode):
    async with serving(*SHAPES) as (url, _), Client(url, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools)[:4] == ["nothing", "shout", "repeat", "same"]
        assert "hidden" not in tools
        for tool in list(tools.values())[:4]:
            assert tool.input_schema["type"] == tool.output_schema["type"] == "object"
        assert tools["nothing"].description == "Take nothing."
        assert list(tools["shout"].input_schema["properties"]) == ["content"]

        item, stored = {"unitPrice": "1.50"}, {"unit_price": "1.50", "parts": []}
        for name, arguments, expected in [
            ("nothing", None, {"result": 7}),
            ("shout", {"content": "hi"}, {"result": "HI"}),
            ("repeat", {"item": item}, {"result": [stored, stored]}),
            ("same", {"item": item}, stored),
        ]:
            assert (await client.call_tool(name, arguments)).structured_content == expected


async def test_a_parameter_keeps_its_limits_and_description():
    @goal(export=True)
    def halve(count: Annotated[int, Field(gt=0, description="How many")]) -> float:
        return count / 2

    async with serving(Agent("A", [halve])) as (url, _), Client(url) as client:
        schema = (await client.list_tools()).tools[0].input_schema
        assert schema["properties"]["count"]["description"] == "How many"
        assert "greater than 0" in (await client.call_tool("halve", {"count": 0})).content[0].text
        assert (await client.call_tool("halve", {"count": 3})).structured_content == {"result": 1.5}


async def test_bad_calls_start_no_run():
    async with serving(*SHAPES) as (url, platform), Client(url) as client:
        for arguments, fault in [
            ({}, "content: Field required"),
            ({"content": 3}, "content: Input should be a valid string"),
            ({"content": "a", "more": 1}, "more: Extra inputs"),
        ]:
            result = await client.call_tool("shout", arguments)
            assert result.is_error
            assert fault in result.content[0].text
        with pytest.raises(MCPError, match="There is no tool 'hidden'"):
            await client.call_tool("hidden")
        assert await platform.runs() == []


@eras
async def test_runs_without_a_result_are_explained(mode):
    agents = Agent("Stuck", [find, price]), Agent("Failing", [explode])
    async with serving(*agents) as (url, _), Client(url, mode=mode) as client:
        stuck, failed = await client.call_tool("price"), await client.call_tool("explode")
    assert stuck.is_error
    assert "STUCK" in stuck.content[0].text
    assert "needs Item" in stuck.content[0].text
    assert failed.is_error
    assert "The fuse blew." in failed.content[0].text
    assert "Traceback" not in failed.content[0].text


@eras
async def test_progress_is_reported_and_cancelling_the_call_cancels_the_run(mode, tmp_path):
    heard, looking = [], asyncio.Event()

    async def hear(progress, total, message):
        heard.append(message)
        if "looking" in message:
            looking.set()

    async with serving(Office) as (url, platform), Client(url, mode=mode) as client:
        arguments = {"path": str(tmp_path / "never")}
        call = asyncio.create_task(client.call_tool("wait_for", arguments, progress_callback=hear))
        async with asyncio.timeout(30):
            await looking.wait()
            call.cancel()
            [run] = await platform.runs()
            assert (await platform.wait(run.id)).status is Status.CANCELLED
    assert heard == ["wait_for started", "wait_for: looking"]


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        ([Agent("Quiet", [hidden])], {}, r"Quiet\.hidden.*@goal\(export=True\)"),
        ([], {}, "no agent with a goal is served"),
        ([Agent("A", [nothing]), Agent("B", [nothing])], {}, "A.nothing and B.nothing"),
        ([Shop], {"task_only": ["shop"]}, "task_only names shop.*ship"),
        ([Shop], {"max_runs": 0}, "max_runs must be 1 or more"),
    ],
)
def test_a_server_that_would_mislead_is_refused(agents, options, message):
    with pytest.raises(GoalwardError, match=message):
        build_server(Platform(agents=agents), **options)


@pytest.mark.parametrize("name", ["two words", "goalward_status", "x" * 129])
def test_a_name_that_cannot_be_a_tool_is_refused(name):
    @goal(export=name)
    def named() -> int:
        return 1

    with pytest.raises(GoalwardError, match=r"A\.named can't be published"):
        build_server(Platform(agents=[Agent("A", [named])]))


def test_scopes_are_checked_where_they_are_written():
    def read() -> int:
        return 1

    with pytest.raises(DefinitionError, match="without spaces"):
        goal(scopes="read write")(read)


async def test_an_export_serves_any_program():
    @goal(export=True, scopes="notes")
    def join(content: str, words: UserInput) -> str:
        return content + words.content

    async with Platform(agents=[Agent("A", [join]), Shop]) as platform:
        export, _ = platform.exports
        inputs = export.inputs({"content": "b", "content_1": "a"})
        run = await platform.run(export.agent, *inputs, goal=export.goal, caller={"id": 1})
        waiting = await platform.run(Shop, {"item": "tea"})
    assert export.scopes == ("notes",)
    assert (export.output(run), run.caller) == ({"result": "ab"}, {"id": 1})
    with pytest.raises(RunNotFinished):
        _ = waiting.result_json
