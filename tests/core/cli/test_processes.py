"""What only a real process shows: file descriptors, terminals and signals."""

import os
import re
import select
import signal
import subprocess
import sys
from contextlib import suppress
from subprocess import PIPE

import pytest

from tests.core.cli.command import goalward

RUN = [sys.executable, "-m", "goalward", "run"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs a pty and signals")

AWKWARD = """
import os, subprocess, sys, threading
from goalward import *

@agent
class Awkward:
    @goal
    def noisy(self) -> str:
        print("printed")
        os.write(1, b"written\\n")
        subprocess.run([sys.executable, "-c", "print('from a child')"])
        return "result"

    @goal
    def hang(self) -> str:
        print("hanging", flush=True)
        threading.Event().wait()
"""

GATES = """
from goalward import *

@agent
class Gates:
    @action(confirm="First?", output="count")
    def first(self) -> int:
        return 7

    @goal(confirm="Second?")
    def second(self, count: int) -> int:
        return count
"""


def test_nothing_that_an_action_writes_reaches_stdout(site):
    site.write("awkward.py", AWKWARD)
    command = [*RUN, "awkward.py", "--goal", "noisy"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ran.stdout == "result\n"
    assert all(noise in ran.stderr for noise in ("printed", "written", "from a child"))
    assert "\x1b" not in ran.stderr


@posix
def test_an_interrupt_does_not_wait_for_an_action_that_hangs(site):
    site.write("awkward.py", AWKWARD)
    with subprocess.Popen(
        [*RUN, "awkward.py", "--goal", "hang"],
        stderr=PIPE,
        text=True,
        # A test run in the background inherits SIGINT as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        try:
            next(line for line in process.stderr if "hanging" in line)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            said = process.stderr.read()
        finally:
            process.kill()
    assert "Traceback" not in said
    assert "RUNNING (cut off)" in goalward("runs").stdout
    site.write("awkward.py", AWKWARD.replace("threading.Event().wait()", "return 'mended'"))
    assert goalward(said.splitlines()[-1].removeprefix("  goalward ")).stdout == "mended\n"


@posix
def test_a_terminal_is_asked_and_an_interrupt_there_leaves_the_run_waiting(site):
    site.write("gates.py", GATES)
    ours, theirs = os.openpty()

    def read_until(text):
        drawn = b""
        while text.encode() not in drawn:
            assert select.select([ours], [], [], 60)[0], drawn
            drawn += os.read(ours, 4096)
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", drawn.decode(errors="replace"))

    with subprocess.Popen(
        [*RUN, "gates.py"],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        try:
            assert "First?" in read_until("[yes/no]")
            os.write(ours, b"yes\n")
            screen = read_until("[yes/no]")
            assert "✓ first" in screen
            assert "  count: 7" in screen
            process.send_signal(signal.SIGINT)
            assert "goalward answer" in read_until("--target gates.py")
            assert process.wait(60) == 4
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@posix
def test_a_terminal_gets_a_live_tree_in_which_values_stay_text():
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "PYTHONUTF8": "1"}
    command = [*RUN, "shop.py", "[red]\x1b]0;title\x07", "--goal", "bill"]
    with subprocess.Popen(command, stdout=PIPE, stderr=theirs, env=environment) as process:
        os.close(theirs)
        drawn = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(ours, 4096):
                drawn += chunk
        os.close(ours)
        assert process.stdout.read().startswith(b'{\n  "text": "1 [red]')
    assert b"\x1b]0;" not in drawn
    screen = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", drawn.decode())
    assert "Shop (goap)" in screen
    assert "✓ read → Order(item='[red]\\x1b]0;title\\x07'" in screen
    assert "reading [/x]" in screen
    assert "✓ bill" in screen


def test_exit_handlers_run_even_while_an_action_that_timed_out_does(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import atexit, pathlib, threading\n"
        "from goalward import Agent, goal\n"
        "atexit.register(pathlib.Path('flushed').touch)\n"
        "@goal(timeout=0.1)\n"
        "def hang() -> bool: return threading.Event().wait()\n"
        "slow = Agent('Slow', [hang])\n"
    )
    subprocess.run([*RUN, "slow.py"], cwd=tmp_path, capture_output=True, timeout=60, check=False)
    assert (tmp_path / "flushed").exists()
