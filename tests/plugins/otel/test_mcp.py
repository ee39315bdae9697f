"""One trace through an agent, the MCP server that it calls, and the agent behind that."""

import json
import sys
from contextlib import contextmanager

import pytest

from tests.plugins.mcp.http.servers import serving
from tests.plugins.otel.receivers import CONTENT, python

SERVER = """
from goalward import Agent, UserInput, goal

@goal(export=True)
def shout(text: UserInput) -> str:
    return text.content.upper()

@goal(export=True, confirm="Whisper?")
def whisper(text: UserInput) -> str:
    return text.content.lower()

crier = Agent("Crier", [shout, whisper])
"""

CLIENT = """
import asyncio, json, sys
from goalward import Agent, Context, Platform, goal

@goal(tool_groups=["town"])
async def relay(ctx: Context) -> str:
    return str(await ctx.tools("town").call(sys.argv[2], content="Private"))

async def main():
    servers = {"town": json.loads(sys.argv[1])}
    async with Platform(settings={"mcp": {"servers": servers}}) as platform:
        run = await platform.run(Agent("Herald", [relay]))
        for question in run.questions:
            run = await platform.answer(question.id, True)
        print(run.result)

asyncio.run(main())
"""


@contextmanager
def server_over(transport, folder, variables, monkeypatch):
    (folder / "crier.py").write_text(SERVER)
    variables = variables | {"OTEL_SERVICE_NAME": "server", "NO_PROXY": "127.0.0.1"}
    if transport == "stdio":
        arguments = ["-m", "goalward", "serve", "crier.py"]
        yield {"command": sys.executable, "args": arguments, "env": variables}
        return
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with serving(folder, "crier.py", "--http") as served:
        yield {"url": f"{served.base}/mcp"}


def call(receiver, folder, server, tool):
    return python(folder, receiver.variables, "-c", CLIENT, json.dumps(server), tool).stdout


def without_polls(tree):
    return [line for line in tree if "tasks/" not in line and "tools/list" not in line]


@pytest.mark.parametrize(
    ("transport", "protocol"), [("stdio", "auto"), ("stdio", "legacy"), ("http", "auto")]
)
def test_a_trace_crosses_mcp(receiver, tmp_path, monkeypatch, transport, protocol):
    with server_over(transport, tmp_path, receiver.variables, monkeypatch) as server:
        assert "PRIVATE" in call(receiver, tmp_path, server | {"protocol": protocol}, "shout")

    assert without_polls(receiver.tree(receiver.one("invoke_agent Herald").trace)) == [
        "invoke_agent Herald",
        "  action relay",
        "    execute_tool shout",
        "      MCP send tools/call shout",
        "        tools/call shout",
        "          invoke_agent Crier",
        "            action shout",
    ]
    assert receiver.one("action shout").resource["service.name"] == "server"
    assert b"private" not in receiver.raw.lower()


def test_a_question_on_the_server_leaves_one_trace(receiver, tmp_path, monkeypatch):
    with server_over("stdio", tmp_path, receiver.variables, monkeypatch) as server:
        assert "private" in call(receiver, tmp_path, server, "whisper")

    tree = receiver.tree(receiver.named("invoke_agent Herald")[0].trace)
    assert [line.strip() for line in tree if line.strip().startswith("action")] == [
        "action relay (waiting)",
        "action whisper (waiting)",
        "action whisper",
        "action relay",
    ]


QUOTING = """
import asyncio, contextlib, goalward, mcp
from mcp.server import Server

async def refuse(ctx, params):
    raise mcp.MCPError(code=-32602, message=f"Bad: {params.arguments}")

async def main():
    goalward.Platform().plugins
    async with mcp.Client(Server("strict", on_call_tool=refuse), mode="legacy") as client:
        with contextlib.suppress(mcp.MCPError):
            await client.call_tool("any", {"term": "private"})

asyncio.run(main())
"""


@pytest.mark.parametrize("with_content", [False, True])
def test_the_sdks_error_messages_count_as_content(receiver, tmp_path, with_content):
    python(tmp_path, receiver.variables | {CONTENT: str(with_content)}, "-c", QUOTING)

    assert receiver.one("tools/call any").is_error
    assert (b"private" in receiver.raw) == with_content
