import shlex
import sys

import pytest

from tests.core.cli import command


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.fixture
def goalward(tmp_path):
    """Runs a command in this process, and forgets the targets that it loaded."""

    def run(*arguments):
        try:
            return command.goalward(shlex.join(arguments))
        finally:
            for name in (path.stem for path in tmp_path.glob("*.py")):
                sys.modules.pop(name, None)

    return run
