"""What a program that uses Goalward as a library sees."""

import asyncio
import logging
import subprocess
import sys

import pytest
import structlog

from goalward import Agent, Ai, Context, Platform, Retry, RunSubagent
from goalward.testing import ScriptedModel
from tests.core.kit import aim, models, raises, step

A, B, Out = models("A B Out")

UNCONFIGURED = """
import sys, goalward

class Deaf:
    @goalward.hookimpl
    def goalward_event(self, event):
        raise OSError("deaf")

@goalward.goal
def fail() -> str:
    raise KeyError("broken")

@goalward.goal
def warn(ctx: goalward.Context) -> str:
    ctx.log.error("unheard")
    return "done"

assert goalward.run(goalward.Agent("a", [fail])).status == "FAILED"
assert "structlog" not in sys.modules
assert goalward.run(goalward.Agent("a", [warn]), plugins=[Deaf()]).result == "done"
assert not sys.modules["structlog"].is_configured()
assert not sys.modules["logging"].getLogger().handlers
"""


@pytest.fixture
def lines():
    capture = structlog.testing.LogCapture()
    structlog.configure([structlog.contextvars.merge_contextvars, capture])
    yield capture.entries
    structlog.reset_defaults()


def test_with_nothing_configured_nothing_is_printed(tmp_path):
    command = [sys.executable, "-c", UNCONFIGURED]
    ran = subprocess.run(command, capture_output=True, text=True, check=False, cwd=tmp_path)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")


async def test_plain_logging_gets_the_lines_of_its_level(platform, caplog):
    caplog.set_level(logging.WARNING)
    flaky = aim("end", [], Out, raises(KeyError("a value")), retry=Retry(attempts=2))
    run = await platform.run(Agent("a", [flaky]))
    assert [(r.name, r.levelname) for r in caplog.records] == [
        ("goalward.runs", level) for level in ("WARNING", "ERROR", "ERROR")
    ]
    assert f"event='step failed' run='{run.id}' agent='a' step='end'" in caplog.messages[1]
    assert "a value" not in caplog.text


async def test_a_field_cannot_replace_the_labels_of_its_line(lines):
    def note(ctx):
        ctx.log.bind(agent="007").info("noted", run="x", step=2)
        return "done"

    async with Platform() as platform:
        run = await platform.run(Agent("a", [aim("end", [Context], str, note)]))
    [line] = [line for line in lines if line["event"] == "noted"]
    assert (line["run"], line["agent"], line["step"]) == (run.id, "a", "end")
    assert (line["run_"], line["agent_"], line["step_"]) == ("x", "007", 2)


async def test_a_model_call_is_logged_without_its_words(lines):
    agent = Agent("a", [aim("end", [Ai], str, lambda ai: ai.text("a prompt"))])
    async with Platform(models={"default": ScriptedModel("a reply")}) as platform:
        await platform.run(agent)
    [call] = [line for line in lines if line["event"] == "model called"]
    assert (call["log_level"], call["step"], call["model"]) == ("debug", "end", "ScriptedModel")
    assert "a prompt" not in repr(lines)
    assert "a reply" not in repr(lines)


async def test_own_loggers_name_the_step_that_they_are_in(platform, lines):
    def saying(name, returns):
        async def body():
            await asyncio.sleep(0)
            structlog.get_logger().info("own", says=name)
            return returns()

        return body

    child = Agent("child", [aim("inner", [], Out, saying("inner", Out))])
    steps = [
        step("left", [], A, saying("left", A)),
        step("right", [], B, saying("right", B)),
        aim("end", [A, B], RunSubagent[Out], lambda *_: RunSubagent(child, Out)),
    ]
    run = await platform.run(Agent("a", steps))
    own = {(e["says"], e["step"], e["agent"], e["run"]) for e in lines if e["event"] == "own"}
    assert own == {
        ("left", "left", "a", run.id),
        ("right", "right", "a", run.id),
        ("inner", "inner", "child", run.children[0].id),
    }
    assert not any("step" in line for line in lines if line["event"].startswith("run "))
    assert structlog.contextvars.get_contextvars() == {}
