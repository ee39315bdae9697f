"""`goalward serve`, as a host or a person starts it."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client

from goalward import Platform, Status
from tests.plugins.mcp.http.servers import BANK, GOALWARD, ORDER, PATIENCE, approver, serving
from tests.plugins.mcp.http.test_guards import HELLO

NOISY = """
import os, subprocess, sys
from goalward import UserInput, agent, goal

print("on import")

@agent
class Noisy:
    @goal(export=True)
    def echo(self, said: UserInput) -> str:
        print("in a step")
        os.write(1, b"from C")
        subprocess.run([sys.executable, "-c", "print('from a child', open(0).read())"])
        return said.content

    @goal(export=True, scopes=["admin"])
    def hush(self) -> bool: ...
"""


def test_stdout_carries_only_the_protocol(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    Path("noisy.py").write_text(NOISY)
    call = {"name": "echo", "arguments": {"content": "é→"}}
    messages = [
        HELLO,
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call},
    ]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*GOALWARD, "serve", "noisy.py"], encoding="utf-8", **pipes) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
        rest, said = server.communicate(timeout=PATIENCE)

    assert (rest, server.returncode) == ("", 0)
    assert list(replies[1]["result"]["structuredContent"].values()) == ["é→"]
    for text in ("on import", "in a step", "from C", "from a child", "Published:\n  echo"):
        assert text in said
    assert "nobody can call hush" in said


async def test_the_bank_over_http_on_each_transport(tmp_path):
    output_of([*GOALWARD, "check", BANK, "--lock"])
    asked = []
    with serving(tmp_path, BANK, "--http", "--sse", "--locked") as served:
        url = f"{served.base}/mcp"
        ways = [(url, "auto"), (url, "legacy"), (sse_client(f"{served.base}/sse"), "legacy")]
        for transport, mode in ways:
            async with Client(transport, mode=mode, elicitation_callback=approver(asked)) as client:
                assert not (await client.call_tool("transfer", ORDER, PATIENCE)).is_error
                told = await client.call_tool("tell_balance", {"content": "savings"}, PATIENCE)

    assert served.base.startswith("http://127.0.0.1:")
    assert "  transfer  Move money between" in served.said
    assert ["Move $200 from savings to holiday?" in message for message in asked] == [True] * 3
    assert told.structured_content == {"text": "savings: $7400.00"}
    assert served.process.returncode == 0
    async with Platform(store=".goalward/runs.db") as platform:
        assert len(await platform.runs(Status.COMPLETED)) == 6


async def test_approvals_can_be_kept_for_the_command_line(tmp_path):
    asked, store = [], ["--store", "own.db"]
    options = ["--stateless", "--no-remote-approvals", "--model", "spare=acme:unused"]
    with serving(tmp_path, BANK, *options, *store) as served:
        async with Client(f"{served.base}/mcp", elicitation_callback=approver(asked)) as client:
            await client.call_tool("transfer", ORDER, PATIENCE)
    async with Platform(store="own.db") as platform:
        [question] = await platform.questions()
        assert (await platform.get(question.run_id)).events[0].data["models"] == ["spare"]
    answer = [*GOALWARD, "answer", question.id, "yes", "--target", BANK, *store]

    assert asked == []
    assert b"Moved $200.00" in output_of(answer)


def output_of(command):
    return subprocess.run(command, check=True, capture_output=True, timeout=PATIENCE).stdout


@pytest.mark.parametrize("may_approve", [True, False])
async def test_one_of_our_servers_is_a_tool_group_of_another(tmp_path, may_approve):
    inner = {"command": sys.executable, "args": ["-m", "goalward", "serve", BANK]}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"bank": inner}}))
    (tmp_path / "saver.py").write_text(
        "from goalward import Context, agent, goal\n"
        "@agent\nclass Saver:\n"
        "    @goal(export=True, tool_groups='bank')\n"
        "    async def save(self, ctx: Context) -> str:\n"
        f"        return str(await ctx.tools('bank').call('transfer', **{ORDER}))\n"
    )
    arguments = ["-m", "goalward", "serve", "saver.py"] + ["--no-remote-approvals"] * (
        not may_approve
    )
    outer = StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path)
    asked = []
    async with Client(outer, elicitation_callback=approver(asked)) as client:
        saved = await client.call_tool("save", {}, PATIENCE)

    assert ("Moved $200.00 from savings" in str(saved.structured_content)) is may_approve, saved
    assert ["Move $200 from savings" in message for message in asked] == [True] * may_approve
    assert may_approve or "operator answers this" in saved.content[0].text


@pytest.mark.parametrize("transport", ["--http", "--stateless", "--sse"])
def test_another_address_is_refused_before_anything_is_bound(goalward, monkeypatch, transport):
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("It tried to bind."))
    refused = goalward("serve", BANK, transport, "--host", "0.0.0.0")

    assert refused.exit_code == 2
    assert "'0.0.0.0' is not loopback, so serving it needs authentication" in refused.stderr


@pytest.mark.parametrize("transport", [[], ["--http", "--port", "0"]])
def test_with_nothing_to_publish_it_names_the_goals(goalward, transport):
    Path("shy.py").write_text(NOISY.replace("export=True", "export=False"))
    refused = goalward("serve", "shy.py", *transport)

    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "echo" in refused.stderr
    assert "export=True" in refused.stderr


def test_mistakes_are_short_messages(goalward):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "Give another --port" in goalward("serve", BANK, "--http", "--port", port).stderr
    Path("notes.db").write_text("These notes are not a database.")
    assert "notes.db" in goalward("serve", BANK, "--store", "notes.db").stderr
    assert "Add --http" in goalward("serve", BANK, "--port", "0").stderr
    assert "There is no file" in goalward("serve", "missing.py").stderr


def test_importing_the_plugin_imports_nothing_heavy():
    heavy = "{'mcp', 'typer', 'rich', 'starlette', 'uvicorn', 'jwt'}"
    code = f"import sys, goalward_mcp; print({heavy} & set(sys.modules))"

    assert output_of([sys.executable, "-c", code]).strip() == b"set()"
