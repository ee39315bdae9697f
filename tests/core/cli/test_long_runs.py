"""Signals, undo and batches at the command line."""

from pathlib import Path

import pytest

from tests.core.cli.command import as_json, goalward
from tests.core.cli.terminal import Terminal, posix

HIRE = """
import pathlib
from datetime import timedelta
from decimal import Decimal
from pydantic import BaseModel
from goalward import *

class Van(BaseModel): ...

class Paid(BaseModel):
    euros: Decimal

def give_back(van: Van) -> None:
    if pathlib.Path("closed").exists():
        raise OSError("the depot is closed")
    pathlib.Path("van").unlink()

@agent
class Hire:
    @action(undo=give_back)
    def take(self) -> Van:
        pathlib.Path("van").touch()
        return Van()

    @action(read_only=True)
    def hear(self, van: Van) -> WaitFor[Paid]:
        return WaitFor.signal(Paid, expires=timedelta(days=1))

    @goal
    def done(self, paid: Paid) -> str:
        return str(paid.euros)
"""
MANY = """
from pydantic import BaseModel
from goalward import *

class Page(BaseModel):
    n: int

@agent
class Reader:
    @goal
    async def read(self, page: Page) -> int:
        return 1 // (page.n - 7)

@agent(subagents=[Each(Reader)])
class Book:
    @action
    def pages(self) -> list[Page]:
        return [Page(n=n) for n in range(200)]

    @goal
    def count(self, batch: Batch[int]) -> str:
        return f"read {len(batch.results)}"
"""


@pytest.fixture
def waiting(site):
    site.write("hire.py", HIRE)
    return goalward("run hire.py --id h")


def test_a_wait_is_told_with_the_command_that_ends_it(waiting):
    assert waiting.exit_code == 4
    assert "Held meanwhile: take.\nhear waits for the signal Paid until 20" in waiting.stderr
    assert "goalward signal h 'Paid={…}' --target hire.py" in waiting.stderr
    [wait] = as_json("show h")["waits"]
    assert (wait["step"], wait["signal"], wait["until"][:2]) == ("hear", "Paid", "20")


def test_a_signal_keeps_every_digit_and_counts_once(waiting):
    line = """signal h 'Paid={"euros": 0.12345678901234567890123}' --key k -t hire.py"""
    assert goalward(line).stdout == "0.12345678901234567890123\n"
    again = goalward(line)
    assert (again.exit_code, "is ignored" in again.stderr) == (0, True)
    assert "takes no signal" in goalward(line.replace("--key k", "")).stderr


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("Van={}", "never waits for a signal of type Van, only for Paid"),
        ("Paid", "Give the signal's value too"),
        ('{"euros": 1}', "A signal is written as 'Paid={…}'"),
        ('Paid={"euro": 1}', "is not valid"),
        ('Paid={"euros": 1, "cents": 2}', "has no field cents"),
    ],
)
def test_a_bad_signal_changes_nothing(waiting, value, said):
    ran = goalward(f"signal h '{value}' -t hire.py")
    assert (ran.exit_code, said in ran.stderr) == (2, True)
    assert as_json("show h")["status"] == "WAITING"


def test_cancelling_needs_the_code_and_says_what_is_left(waiting):
    assert "Pass --target" in goalward("cancel h").stderr
    Path("closed").touch()
    ran = goalward("cancel h -t hire.py")
    assert (ran.exit_code, "Still in effect: take" in ran.stdout) == (1, True)
    assert "goalward cancel h --target hire.py" in goalward("resume h -t hire.py").stderr
    assert as_json("prune --days 0")["pruned"] == []

    Path("closed").unlink()
    ran = goalward("cancel h -t hire.py")
    assert (ran.exit_code, ran.stdout) == (0, "Hire was cancelled.\nUndone: take.\n")
    assert not Path("van").exists()
    assert "  undo take\n" in goalward("show h").stdout
    assert as_json("prune --days 0")["pruned"] == ["h"]


def test_the_shell_sends_a_signal(site):
    site.write("hire.py", HIRE)
    ran = goalward("shell hire.py", """/run\n/signal 'Paid={"euros": 12}'\n""")
    assert ran.stdout == "12\n"


def test_a_pipe_gets_a_batchs_tenths_and_failures(site):
    site.write("many.py", MANY)
    lines = goalward("run many.py").stderr.splitlines()
    assert sum(" of 200 done" in line for line in lines) == 10
    assert [line[:27] for line in lines if "Reader]" in line] == ["[Book > Reader] read failed"]
    assert "199 of 200 items completed" in as_json("run many.py")["explanation"]


@posix
def test_a_terminal_gets_a_bar_for_a_batch(site):
    site.write("many.py", MANY)
    with Terminal("run", "many.py") as terminal:
        drawn = terminal.read_until("199 of 200 done, 1 failed")
        assert terminal.wait() == 0
    assert "━" in drawn
    assert "Reader (goap)" not in drawn
