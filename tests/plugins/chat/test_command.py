"""`goalward chat`, in real processes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY
from tests.core.cli.terminal import Terminal, posix
from tests.plugins.chat import till

SHOP = str(REPOSITORY / "examples/shop.py")
CHAT = [sys.executable, "-m", "goalward", "chat"]
PEERS = Path(os.environ.get("MCP_PEERS", ""))


def chat(folder, *arguments, typed=""):
    options = {"cwd": folder, "capture_output": True, "encoding": "utf-8", "timeout": 120}
    return subprocess.run([*CHAT, *arguments], input=typed, check=False, **options)


def test_the_readmes_transcript_is_what_happens_and_an_id_continues_it(tmp_path):
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    shown = re.search(r"```transcript\n(.*?)```", readme, re.DOTALL)[1].splitlines()
    *typed, last = [line.removeprefix("> ") for line in shown if line.startswith("> ")]

    first = chat(tmp_path, SHOP, typed="\n".join(["", "x" * 20_000, *typed, ""]))
    assert "up to 4,000 characters" in first.stderr
    second = chat(tmp_path, SHOP, "--id", re.search(r"--id (\w+)", first.stderr)[1], typed=last)

    assert (first.returncode, second.returncode) == (0, 0)
    assert f"> {typed[-1]}\n" in second.stdout
    printed = iter((first.stdout + second.stdout).splitlines())
    assert [line for line in shown if line[:1] not in ">…" and line not in printed] == []


@posix
def test_a_terminal_shows_progress_as_text_and_ctrl_c_ends_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TILL_SECONDS", "1")
    with Terminal("chat", till.__file__) as terminal:
        terminal.read_until("> ")
        terminal.type("1\n5\n")
        shown = terminal.read_until("Pay 5?")
        assert "Counting\\x1b[2J" in shown
        assert "Check the amount…" in shown
        terminal.read_until("> ")
        terminal.type("\x03")
        terminal.read_until("Interrupted.")
        assert terminal._process.wait(60) == 130


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([f"{SHOP}:Shop"], "has no assistant"),
        ([SHOP, "--http", "--host", "0.0.0.0", "--port", "0"], "needs authentication"),
    ],
)
def test_a_mistake_is_a_message(tmp_path, arguments, complaint):
    ended = chat(tmp_path, *arguments)

    assert (ended.returncode, complaint in ended.stderr) == (2, True)


@pytest.mark.interop
@pytest.mark.skipif("MCP_PEERS" not in os.environ, reason="run under .ci/with-mcp-peers")
def test_the_official_client_holds_a_conversation(tmp_path):
    command = [*CHAT, SHOP, "--http", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            ended = subprocess.run(
                [PEERS / "node/bin/node", Path(__file__).with_name("ag_ui_client.cjs"), url],
                env=os.environ | {"NODE_PATH": str(PEERS / "npm/node_modules")},
                capture_output=True,
                text=True,
                timeout=120,
                check=False,
            )
        finally:
            server.terminate()
    assert ended.returncode == 0, ended.stderr
    report = json.loads(ended.stdout)

    assert report["errors"] == []
    assert report["steps"][:2] == ["Find your account", "Find the order"]
    assert [text.partition("\n")[0] for text in report["interrupts"]] == ["Cancel order #W12?"] * 3
    assert report["refused"] == "All right, I won't."
    assert report["done"] == "Order #W12 is cancelled, and $30.00 is on its way back."
    assert report["recalled"][-1] == report["done"]
    assert server.returncode == 0
