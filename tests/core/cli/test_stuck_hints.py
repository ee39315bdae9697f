"""What a stuck review loop is told, and the command that comes with it."""

import sys
from pathlib import Path

import pytest

from tests.core.cli.command import goalward

WRITER = """
from dataclasses import make_dataclass

from goalward import Agent, action, condition, goal

Contact, Draft, Review = (make_dataclass(n, [("n", int)]) for n in ("Contact", "Draft", "Review"))

@action(read_only=True)
def find(faults: int) -> Contact | None:
    return Contact(faults) if faults else None

@action
def write(contact: Contact) -> Draft:
    return Draft(contact.n)

@action(max_runs=9)
def review(draft: Draft) -> Review:
    return Review(draft.n)

@condition
def ok(review: Review) -> bool:
    return not review.n

@action(pre="not ok", max_runs=2)
def fix(draft: Draft, review: Review) -> Draft:
    return Draft(draft.n - 1)

@goal(pre="ok")
def send(draft: Draft) -> str:
    return "Sent."

writer = Agent("Writer", [find, write, review, ok, fix, send])
"""


@pytest.fixture(autouse=True)
def writer():
    Path("writer.py").write_text(WRITER, "utf-8")


def test_a_spent_loop_is_offered_more_rounds_and_no_forged_verdict():
    told = goalward("run writer.py -i faults=5").stderr

    assert "\nRaise the max_runs of fix, and resume the run." in told
    assert "--input" not in told.rpartition("goalward resume")[2]


def test_the_value_that_is_missing_is_named_and_its_revisers_are_not_blamed():
    told = goalward("run writer.py -i faults=0").stderr

    assert "give the run a Contact" in told
    assert "fix needs" not in told


def test_a_target_that_imports_a_missing_part_is_told_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "goalward_chat", None)
    Path("talk.py").write_text("import goalward_chat", "utf-8")

    assert "Install the package goalward-chat:" in goalward("run talk.py").stderr
