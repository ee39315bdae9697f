import json
import subprocess
import sys

import pytest

from tests.core.cli.command import goalward

CHATTY = """
import logging, os, structlog
from goalward import *

@agent
class Chatty:
    @goal(export=True)
    def talk(self, text: UserInput, ctx: Context) -> str:
        ctx.log.info("through the context")
        structlog.get_logger().info("own\\nline \\x1b[2J", key=os.environ.get("ACME_API_KEY"))
        logging.getLogger("library").warning("a library's %s", os.environ.get("ACME_API_KEY"))
        logging.getLogger("library").debug("a library's prompt")
        return "said"
"""
COMMANDS = """
@hookimpl
def goalward_commands():
    import structlog, typer

    app, own = typer.Typer(), typer.Typer()
    app.command("one")(lambda: structlog.get_logger().debug("from a plugin"))
    app.command("two")(lambda: None)

    @own.command()
    def mine(log_level: int = 0):
        print(log_level)

    return {"acme": app, "mine": own}
"""


def lines_of(stderr):
    return [json.loads(line) for line in stderr.splitlines() if line.startswith("{")]


@pytest.fixture(autouse=True)
def chatty(site, monkeypatch):
    site.write("chatty.py", CHATTY)
    monkeypatch.setenv("ACME_API_KEY", "sk-0123456789")


def test_json_lines_name_the_run_agent_and_step_and_hold_no_content():
    ran = goalward("run chatty.py confidential --log-format json --log-level debug")
    lines = list(map(json.loads, ran.stderr.splitlines()))
    assert ran.stdout == "said\n"
    assert [(line["event"], line.get("step")) for line in lines] == [
        ("run started", None),
        ("step started", "talk"),
        ("through the context", "talk"),
        ("own\nline \x1b[2J", "talk"),
        ("a library's [redacted]", "talk"),
        ("step finished", "talk"),
        ("run stopped", None),
    ]
    assert {(line["run"], line["agent"]) for line in lines} == {(lines[0]["run"], "Chatty")}
    assert not any(word in ran.stderr for word in ("confidential", "said", "sk-0123"))


def test_a_failure_has_its_type_and_place_but_not_its_message():
    order = 'Order={"item": "fault"}'
    ran = goalward(f"--log-level ERROR --log-format json run shop.py --goal bill -i '{order}'")
    step, run = lines_of(ran.stderr)
    assert (step["event"], step["step"], step["error"]) == ("step failed", "bill", "KeyError")
    assert step["where"] == "shop.py:23"
    assert (run["level"], run["status"]) == ("error", "FAILED")
    assert "no price" not in json.dumps([step, run])


def test_console_lines_are_inert_and_off_unless_asked_for():
    said = goalward("run chatty.py hi --log-level info").stderr
    [line] = [line for line in said.splitlines() if "own\\nline \\x1b[2J" in line]
    assert all(part in line for part in ("[info", "agent=Chatty", "step=talk", "key=[redacted]"))
    assert said.count("step finished") == said.count("through the context") == 1
    quiet = goalward("run chatty.py hi").stderr
    assert "step finished" not in quiet
    assert "through the context" in quiet


def test_a_setting_turns_it_on_and_an_option_comes_first(site, monkeypatch):
    site.write("goalward.toml", 'log_format = "json"')
    assert len(lines_of(goalward("run chatty.py hi").stderr)) == 7
    monkeypatch.setenv("GOALWARD_LOG_LEVEL", "WARNING")
    assert len(lines_of(goalward("run chatty.py hi").stderr)) == 1
    assert goalward("run chatty.py hi --log-level error").stderr == ""


def test_a_wrong_choice_is_refused(monkeypatch):
    ran = goalward("runs --log-format xml")
    assert (ran.exit_code, "It takes console, json" in ran.stderr) == (2, True)
    monkeypatch.setenv("GOALWARD_LOG_LEVEL", "loud")
    ran = goalward("runs")
    assert (ran.exit_code, "log_level" in ran.stderr) == (2, True)


def test_a_plugin_s_commands_take_the_options_unless_they_have_their_own(site):
    site.install("commands", COMMANDS)
    [line] = lines_of(goalward("acme one --log-level debug --log-format json").stderr)
    assert line["event"] == "from a plugin"
    assert goalward("mine --log-level 3").stdout == "3\n"


def test_serving_over_stdio_logs_to_stderr_alone():
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "talk", "arguments": {"content": "hi"}},
        },
    ]
    command = [sys.executable, "-m", "goalward", "serve", "chatty.py", "--log-format", "json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
                reply = "id" in message and json.loads(server.stdout.readline())
            rest, said = server.communicate(timeout=60)
        finally:
            server.kill()
    assert (reply["result"]["content"][0]["text"], rest) == ("said", "")
    assert "step finished" in [line["event"] for line in lines_of(said)]


AWKWARD = """
import logging, os, warnings
from goalward import *

@goal
def talk(ctx: Context) -> str:
    key, loop = os.environ["ACME_API_KEY"], []
    loop.append(loop)
    ctx.log.info("odd", score=float("nan"), cells={(1, 2): 3}, loop=loop, kept={"a": [1]})
    ctx.log.info("names", **{"a\\nforged": 1, key: 2})
    logging.getLogger("b\\nforged").warning("hello")
    warnings.warn(f"old {key} \\x1b[2J")
    return "said"

awkward = Agent("Awkward", [talk])
"""


@pytest.mark.filterwarnings("always:old")
def test_whatever_is_logged_gives_a_line_of_json(site):
    site.write("awkward.py", AWKWARD)
    ran = goalward("run awkward.py --log-format json")
    _, _, odd, names, _, warned, *_ = map(json.loads, ran.stderr.splitlines())
    assert ran.stdout == "said\n"
    values = [odd[name] for name in ("score", "cells", "loop", "kept")]
    assert values == ["nan", "{(1, 2): 3}", "[[...]]", {"a": [1]}]
    assert names["[redacted]"] == 2
    assert "UserWarning: old [redacted]" in warned["event"]


@pytest.mark.filterwarnings("always:old")
def test_names_and_warnings_are_inert_on_the_console(site):
    site.write("awkward.py", AWKWARD)
    said = goalward("run awkward.py --log-level info").stderr
    assert said.count("\\nforged") == 2
    assert "old [redacted] \\x1b[2J" in said
