"""`goalward new` writes a package that works, or says why it won't."""

import shlex
import sys
from pathlib import Path

import pytest

from tests.core.cli.command import as_json, goalward
from tests.packaging.conftest import run
from tests.packaging.packages import project_of, run_their_tests

KINDS = ["planner", "tools", "provider", "middleware", "agent"]


@pytest.fixture
def packages(site):
    """One of each kind, between them with the shortest and longest names, and each separator."""
    names = ["q", "goalward-word_count", "a-provider-with-a-lengthy-name", "no-leaks", "none"]
    for kind, name in zip(KINDS, names, strict=True):
        assert goalward(f"new {kind} {name}").exit_code == 0
    return [site.folder / name for name in names]


def test_each_kind_passes_its_own_tests(packages, site):
    assert "7 passed" in run_their_tests(packages, site.folder / "site")


def test_each_kind_is_tidy(packages, site):
    ruff, width = [sys.executable, "-m", "ruff"], ["--line-length", "100", "--isolated", "."]
    for package in packages:
        assert "All checks passed" in run(*ruff, "check", "--select=E,F,I,B", *width, cwd=package)
        assert "already formatted" in run(*ruff, "format", "--check", *width, cwd=package)


def test_no_kind_would_fetch_a_package_of_our_name(packages):
    needs = [need for package in packages for need in project_of(package)["dependencies"]]

    assert [need for need in needs if need.startswith("goalward")] == []


def test_it_lists_the_files_and_the_next_commands():
    data = as_json("new planner my-planner")
    install, test, listing = map(shlex.split, data["commands"])

    written = [path.as_posix() for path in Path("my-planner").rglob("*") if path.is_file()]
    assert data["files"] == sorted(written)
    assert "my-planner/src/my_planner/__init__.py" in written
    assert install[-3:] == ["-e", "./my-planner", "pytest"]
    assert sys.executable in install
    assert test == [sys.executable, "-m", "pytest", "./my-planner"]
    assert listing == [sys.executable, "-m", "goalward", "plugins"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("planner My-Planner", "lower-case"),
        ("planner 2fast", "Start with a letter"),
        ("planner ../out", "Start with a letter"),
        ("planner 'a b'", "Start with a letter"),
        ("planner fast-", "single hyphens"),
        ("planner ''", "Start with a letter"),
        (f"planner {'a' * 31}", "up to 30"),
        ("planner class", "Python keyword"),
        ("planner json", "already a module named json"),
        ("planner goalward", "already a module named goalward"),
        ("planner goalward-core", "replace an installed package"),
        ("planner goap", "already offers the planner goap"),
        ("tools prices", "under [prices], would be taken for Goalward's own"),
        ("tools budgets", "under [budgets], would be taken for Goalward's own"),
        ("engine fast", "'engine' is not one of"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_written(arguments, reason, site):
    before = set(site.folder.iterdir())

    outcome = goalward(f"new {arguments}")

    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert reason in outcome.stderr
    assert set(site.folder.iterdir()) == before


def test_an_existing_folder_is_left_alone():
    Path("mine").mkdir()

    assert "./mine already exists" in as_json("new agent mine")["error"]
    assert list(Path("mine").iterdir()) == []


def test_a_failed_write_leaves_nothing(monkeypatch):
    def no_space(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", no_space)

    assert "No space left on device" in as_json("new agent mine")["error"]
    assert not Path("mine").exists()
