"""Runs the command line in this process, which saves a second on each call."""

import json
import shlex
import sys
from unittest.mock import patch

from typer.testing import CliRunner

from goalward._cli import app


def goalward(line, typed=None):
    """The outcome of a command. An exception, which would be a traceback, fails the test."""
    with patch.object(sys, "path", sys.path[:]):
        return CliRunner().invoke(app, shlex.split(line), typed, catch_exceptions=False)


def as_json(line):
    return json.loads(goalward(f"{line} --json").stdout)
