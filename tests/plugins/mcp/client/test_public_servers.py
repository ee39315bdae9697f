"""Servers that other people wrote, and the example that uses one."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from goalward import Platform
from goalward.testing import ScriptedModel
from tests.plugins.mcp.client.helpers import platform_with, results

EXAMPLE = Path(__file__).parents[4] / "examples" / "release_notes.py"


async def test_the_time_server():
    server = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    calls = ("convert_time", noon), ("get_current_time", {"timezone": "Mars/Olympus"})
    async with platform_with({"time": server}) as platform:
        converted, error = await results(platform, "time", *calls)

    assert converted["target"]["datetime"].endswith("T21:00:00+09:00")
    assert re.match("error: .*Mars/Olympus", error)


@pytest.fixture
def repository(tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for message in [
        "Tidy up",
        "fix(cli): quote paths\n\nA body.",
        "Add café mode",
        "feat!: drop v1",
    ]:
        commit = ["commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", message]
        subprocess.run([*git, *commit], check=True)
    return tmp_path


@pytest.mark.parametrize("replies", [(), ("Good prose.",)])
async def test_release_notes_come_through_the_git_server(repository, replies):
    example, model = runpy.run_path(str(EXAMPLE)), ScriptedModel(*replies)
    models = {"default": model} if replies else {}
    async with Platform(tool_groups=[example["GIT"]], models=models) as platform:
        run = await platform.run(example["ReleaseNotes"], example["Repository"](path=repository))

    listed = model.prompts[0] if replies else run.result
    assert re.sub(r" \([0-9a-f]{7}\)", "", listed) == (
        "## Breaking changes\n\n- drop v1\n\n## New\n\n- Add café mode\n\n"
        "## Fixed\n\n- quote paths\n\n## Other changes\n\n- Tidy up"
    )
    assert run.result == (replies[0] if replies else listed)


@pytest.mark.interop
@pytest.mark.skipif("MCP_PEERS" not in os.environ, reason="Run it under .ci/with-mcp-peers")
async def test_the_filesystem_server(tmp_path):
    peers, folder = Path(os.environ["MCP_PEERS"]), tmp_path / "open"
    folder.mkdir()
    script = peers / "npm/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
    server = {"command": str(peers / "node/bin/node"), "args": [str(script), str(folder)]}
    note = {"path": str(folder / "note.txt")}
    calls = [
        ("write_file", {**note, "content": "héllo"}),
        ("read_text_file", note),
        ("read_text_file", {"path": str(folder / "absent.txt")}),
    ]
    async with platform_with({"files": server}) as platform:
        _, read, error = await results(platform, "files", *calls)

    assert read == {"content": "héllo"}
    assert re.match("error: .*ENOENT", error)
