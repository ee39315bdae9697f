"""`.mcp.json`, and `goalward tools`."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from goalward import Agent, Platform, Status, goal
from goalward_mcp import goalward_commands
from tests.plugins.mcp.client.helpers import calling, platform_with, raw, results, why_unavailable


def save(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def write(servers, table="mcpServers", name=".mcp.json"):
    save(name, json.dumps({table: servers}))


@pytest.mark.parametrize("table", ["mcpServers", "servers"])
async def test_comments_variables_and_other_hosts_keys(table, monkeypatch, tmp_path):
    monkeypatch.setenv("CITY", "Zürich")
    env = {"A": "${CITY}/${env:CITY}/${UNSET:-x,]}", "B": "http://a/*b*/ //c", "N": 8080}
    entry = json.dumps(raw(env=env | {"W": "${workspaceFolder}"}, autoApprove=[], timeout=0))
    text = f'\ufeff// ours\r\n{{"{table}": {{/* "t": */ "s": {entry}, // last\r\n}},}} // end'
    save(".mcp.json", text)

    async with Platform() as platform:
        got = await results(platform, "s", *(("env", {"name": name}) for name in "ABNW"))

    assert got == ["Zürich/Zürich/x,]", "http://a/*b*/ //c", "8080", str(tmp_path)]


@pytest.mark.parametrize("name", ["s", "servers"])
async def test_servers_may_stand_at_the_top_level(name):
    others = {"$schema": "https://schemas.example/mcp.json", "inputs": [], "bad": {"comand": "x"}}
    save(".mcp.json", json.dumps({name: raw("paged"), **others}))

    async with Platform() as platform:
        assert await results(platform, name, "a") == ["paged did a"]
        assert "did you mean command?" in await why_unavailable(platform, "bad")


async def test_a_setting_names_the_file_and_adds_options_to_its_servers():
    write({"s": raw()}, name="hosts.json")
    save("goalward.toml", '[mcp]\nfile = "hosts.json"\nservers.s.confirm = ["pid"]\n')

    async with Platform() as platform:
        assert (await platform.run(calling("s", "pid"))).status is Status.WAITING


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (raw(env={"K": "${NOT_SET_TOKEN}"}), "needs the environment variable NOT_SET_TOKEN"),
        (raw(env={"K": "${input:key}"}), "editor's prompt"),
        (raw(envFile=".env"), "envFile"),
        ({"command": "x", "Env": {"A": "b"}}, r"Env: .* \(did you mean env\?\)"),
        ({"command": "x", "env\xa0": {"A": "b"}}, r"did you mean env\?"),
        ({"command": "x", "environment": {"A": "b"}}, r"did you mean env\?"),
        ({"command": "x", "arg": ["a"]}, r"did you mean args\?"),
        ({"command": "x", "arguments": ["a"]}, r"did you mean args\?"),
        (raw(disabledTools=["pid"]), "disabledTools: .* in allow"),
        (raw(enabled=False), "marked as disabled"),
        ({"command": "tools\node.exe"}, "each backslash twice"),
        ({"command": "x", "args": ["--root=C:\temp"]}, "each backslash twice"),
        ({"command": "x", "env": {"HOME": "D:\new"}}, "each backslash twice"),
        ({"command": "x", "args": "-v"}, "args: Input should be a valid list"),
        ({"url": "example.com/mcp"}, r"must start with http\(s\)://"),
        ({"url": "http://127.0.0.1/", "headers": {"K": "a\nb"}}, "one line of ASCII"),
        ("npx", "valid dictionary"),
    ],
)
async def test_a_bad_entry_spoils_no_other(entry, reason):
    write({"bad": entry, "good": raw("paged")})

    async with Platform() as platform:
        assert re.search(reason, await why_unavailable(platform, "bad"))
        assert await results(platform, "good", "a") == ["paged did a"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'// note\n{"servers": {"a" {}}}', "not valid JSON: .* line 2 column 18"),
        (b'{"server": {}}', 'no object "mcpServers" or "servers"'),
        (b'{"servers": {"a": {}, "a": {}}}', 'has "a" twice'),
        ('{"servers": {}}'.encode("utf-16"), "not UTF-8"),
    ],
)
async def test_a_broken_file_names_its_cause_and_spares_the_rest(content, cause, caplog):
    @goal
    def unrelated() -> str:
        return "fine"

    save(".mcp.json", content)
    async with platform_with({"s": raw("paged")}, {"g": {"servers": ["a"]}}) as platform:
        assert (await platform.run(Agent("Other", [unrelated]))).result == "fine"
        assert await results(platform, "s", "a") == ["paged did a"]
        assert re.search(cause, await why_unavailable(platform, "g"))

    assert re.search(f".mcp.json .*{cause}", caplog.text)


def test_servers_that_no_action_uses_cost_no_import():
    write({"s": raw()})
    code = """
import sys, goalward
@goalward.goal
def one() -> str: return "1"
assert goalward.run(goalward.Agent("A", [one])).result == "1"
print({"goalward_mcp", "mcp", "typer", "rich"} & sys.modules.keys())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    assert done.stdout == "{'goalward_mcp'}\n"


def tools(*arguments):
    done = CliRunner().invoke(goalward_commands()["tools"], arguments)
    return done.exit_code, done.output


def test_the_command_lists_tools_and_reasons():
    write({"hub": raw("tracker"), "gone": {"command": "no-such-program"}, "s": raw()})
    save("goalward.toml", '[mcp.groups.g]\nservers=["hub"]\nconfirm=["create_*"]\n')

    code, everything = tools()

    assert code == 0
    assert everything.startswith(
        "g: 1 tool\n  create_issue [needs approval]  Do create_issue.\n"
        "gone: unavailable\n  The MCP server gone didn't start: the command no-such-program was"
    )
    assert "  tree(name, children?)  Do tree.\n" in tools("s")[1]
    assert json.loads(tools("hub", "--json")[1])["groups"][0]["tools"][0]["name"] == "create_issue"
    assert tools("gone")[0] == 1
    assert tools("hug") == (2, "There is no tool group hug. The groups are: g, gone, hub, s.\n")


@pytest.mark.parametrize("content", ["", "{}", "// none yet\n"])
def test_an_empty_file_has_no_servers(content):
    save(".mcp.json", content)

    assert tools()[1].startswith("There are no tool groups.")


async def test_a_guard_in_the_file_is_kept_and_other_hosts_defaults_do_no_harm():
    env = {"A": "C:\\temp", "B": "one\ntwo"}
    entry = raw(env=env, confirm=["pid"], allow=["pid", "env"], enabled=True, disabledTools=[])
    write({"//": "ours", "s": entry | {"_command": "an older one"}})

    async with Platform() as platform:
        assert (await platform.run(calling("s", "pid"))).status is Status.WAITING
        got = await results(platform, "s", *(("env", {"name": name}) for name in env))

    assert got == list(env.values())
    assert (await asyncio.to_thread(tools))[1].startswith("s: 2 tools\n")


def test_the_ending_that_notepad_adds_is_pointed_out():
    write({"s": raw()}, name=".mcp.json.txt")

    assert ".mcp.json.txt is not read. Rename it to .mcp.json." in tools()[1]


@pytest.mark.parametrize("table", ["mcp_servers", "mcpServers", "MCP.servers"])
def test_a_table_as_another_host_names_it_is_pointed_out(table):
    save("goalward.toml", f'[{table}.s]\ncommand = "x"\n')

    assert re.search(r"(Write it as \[mcp.servers.s|Did you mean \[mcp)\]", tools()[1])
