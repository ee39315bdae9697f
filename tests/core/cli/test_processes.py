"""What only a real process shows: file descriptors, terminals and signals."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from subprocess import PIPE

import pytest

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
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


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
