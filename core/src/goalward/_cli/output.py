"""Results go to stdout, and everything else to stderr. Other people's text stays text."""

import json
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

import typer

from goalward._declarations.errors import GoalwardError, NoPlan
from goalward._declarations.vocabulary import Status

MISTAKE = 2
EXIT_CODES = {
    Status.COMPLETED: 0,
    Status.FAILED: 1,
    Status.STUCK: 3,
    Status.WAITING: 4,
    Status.DECLINED: 5,
    Status.OVER_BUDGET: 6,
    Status.CANCELLED: 7,
    Status.RUNNING: 8,
}
INTERRUPTED = 130

# Control characters, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """The text, with whatever a terminal would obey spelt out instead."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str) -> None:
    """Tell the user something that is not the result."""
    _write(text, sys.stderr)


class Output:
    """The command's real stdout, which the user's own `print` calls can't reach."""

    def __init__(self, stdout: TextIO, as_json: bool) -> None:
        self._stdout, self.as_json = stdout, as_json

    def result(self, text: str | None, data: Any) -> None:
        """Print the result, as JSON if that was asked for."""
        if self.as_json:
            print(json.dumps(data, indent=2), file=self._stdout)
        elif text is not None:
            _write(text, self._stdout)


@contextmanager
def command(as_json: bool) -> Iterator[Output]:
    """Run a command, so that a user's mistake is a short message and an exit code."""
    output = Output(sys.stdout, as_json)
    log = logging.getLogger("goalward")
    if not log.handlers:
        log.addHandler(_LogLines())
        log.setLevel(logging.INFO)
    try:
        with redirect_stdout(sys.stderr):
            yield output
    except GoalwardError as error:
        say(str(error))
        output.result(None, {"error": str(error)})
        raise typer.Exit(
            EXIT_CODES[Status.STUCK] if isinstance(error, NoPlan) else MISTAKE
        ) from None
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


def _write(text: str, stream: TextIO) -> None:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    print(
        harmless(text).encode(encoding, "backslashreplace").decode(encoding),
        file=stream,
        flush=True,
    )
