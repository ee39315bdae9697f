"""A server's list of tools is read again when it may have changed."""

import asyncio
import json
import sys
from pathlib import Path

import mcp_types as types
import pytest
from mcp.server import MCPServer, Server
from mcp.server.mcpserver import Context as ServerContext

from goalward import Status
from goalward.commands import check_lock
from goalward.testing import ScriptedModel
from goalward_mcp._client import listing
from tests.core.cli.command import goalward
from tests.plugins.mcp.client.helpers import (
    calling,
    platform_with,
    prompting,
    raw,
    results,
    why_unavailable,
)
from tests.plugins.mcp.http.servers import PATIENCE, in_process

ADD, REMOVE = ("add", {"name": "new"}), ("remove", {"name": "new"})


def lists_read():
    return len(Path("calls.lists").read_text().split())


class Silent:
    """A server that changes its tools without a word."""

    def __init__(self, ttl_ms):
        self.names, self.ttl_ms = ["old"], ttl_ms
        self.server = Server("silent", on_list_tools=self.list_tools, on_call_tool=self.call_tool)

    async def list_tools(self, ctx, params):
        tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in self.names]
        return types.ListToolsResult(tools=tools, ttl_ms=self.ttl_ms)

    async def call_tool(self, ctx, params):
        return types.CallToolResult(content=[types.TextContent(text=params.name)])


@pytest.fixture
def later(monkeypatch):
    """Moves on the clock by which lists expire."""
    now = [0.0]
    monkeypatch.setattr(listing, "monotonic", lambda: sum(now))
    return now.append


async def test_an_older_server_tells_of_new_and_removed_tools():
    models = {"default": ScriptedModel("done")}
    async with platform_with({"s": raw("changing")}, models=models) as platform:
        got = await results(platform, "s", "new", ADD, "new", "new")
        assert lists_read() == 2
        run = await platform.run(prompting("s"))
        gone = await results(platform, "s", REMOVE, "new")

    assert "has no tool new" in got[0]
    assert got[2:] == ["changing did new"] * 2
    assert "new" in next(e.data["tools"] for e in run.events if e.kind == "model_called")
    assert "has no tool new" in gone[1]


async def test_a_restarted_server_is_asked_again_and_runs_share_the_request():
    async with platform_with({"s": raw("changing")}) as platform:
        await results(platform, "s", ADD, "new", "exit")
        after = await asyncio.gather(*(results(platform, "s", "new") for _ in range(5)))

    assert all("has no tool new" in error for [error] in after)
    assert lists_read() == 3


async def test_allow_and_confirm_apply_to_new_tools():
    server = raw("changing", allow=["add", "re*"], confirm=["re*"])
    async with platform_with({"s": server}) as platform:
        got = await results(platform, "s", ADD, ("add", {"name": "refund"}), "new")
        run = await platform.run(calling("s", "refund"))

    assert "has no tool new" in got[2]
    assert run.status is Status.WAITING


async def test_a_group_is_unavailable_while_a_tool_that_it_guards_is_gone():
    groups = {"g": {"servers": ["s"], "confirm": ["flood"]}}
    async with platform_with({"s": raw("changing")}, groups) as platform:
        await results(platform, "g", ("remove", {"name": "flood"}))
        assert "confirm names flood" in await why_unavailable(platform, "g")

        await results(platform, "s", ("add", {"name": "flood"}))
        assert await results(platform, "g", ADD) == ["changing did add"]


@pytest.fixture
def locked():
    """An agent whose reach is pinned in the working folder."""
    Path(".mcp.json").write_text(json.dumps({"s": raw("changing", confirm=["flood"])}))
    Path("locked.py").write_text(
        "from goalward import Agent, goal\n"
        "@goal(export=True, tool_groups='s')\ndef use() -> str: ...\n"
        "User = Agent('User', [use])\n"
    )
    assert goalward("check locked.py --lock").exit_code == 0
    return sys.modules.pop("locked").User


async def test_a_checked_lock_keeps_later_tools_out(locked):
    async with platform_with({}, agents=[locked]) as platform:
        await check_lock(platform)
        added, error = await results(platform, "s", ADD, "new")
        await results(platform, "s", ("remove", {"name": "flood"}))
        assert "confirm names flood" in await why_unavailable(platform, "s")

    assert added == "changing did add"
    assert "has no tool new" in error


@pytest.mark.parametrize(
    ("protocol", "ttl_ms", "seconds"),
    [("auto", 0, 0), ("auto", 5000, 5), ("auto", 10**12, 3600), ("legacy", 0, 60)],
)
async def test_a_list_is_read_again_once_it_has_expired(protocol, ttl_ms, seconds, later):
    silent = Silent(ttl_ms)
    async with (
        in_process(silent.server.streamable_http_app(stateless_http=True)) as base,
        platform_with({"s": {"url": f"{base}/mcp", "protocol": protocol}}) as platform,
    ):
        assert await results(platform, "s", "old") == ["old"]
        silent.names.append("new")
        if seconds:
            later(seconds - 1)
            assert "has no tool new" in (await results(platform, "s", "new"))[0]
            later(1)

        assert await results(platform, "s", "new") == ["new"]


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
async def test_a_server_over_http_tells_of_a_change(protocol, later):
    server = MCPServer("growing")

    @server.tool()
    async def grow(ctx: ServerContext) -> None:
        server.add_tool(lambda: "here", name="new")
        if protocol == "legacy":
            await ctx.session.send_tool_list_changed()
        else:
            await ctx.notify_tools_changed()

    lists = []
    list_tools = server.list_tools

    async def counted():
        lists.append(1)
        return await list_tools()

    server.list_tools = counted
    async with (
        in_process(server.streamable_http_app()) as base,
        platform_with({"s": {"url": f"{base}/mcp", "protocol": protocol}}) as platform,
        asyncio.timeout(PATIENCE),
    ):
        before = None
        while before != len(lists):  # Until it has subscribed, and so has stopped asking.
            before = len(lists)
            await results(platform, "s")
        await results(platform, "s", "grow")
        while (got := await results(platform, "s", "new")) != ["here"]:
            assert "has no tool new" in got[0]
