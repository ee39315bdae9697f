"""Results go to stdout, and everything else to stderr. Other people's text stays text."""

import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO

import typer

from goalward._declarations.errors import GoalwardError, NoPlan
from goalward._declarations.vocabulary import Status
from goalward._execution.failures import users_frame
from goalward._execution.loggers import RUNS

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
    """Tell the user something that is not the result. If nobody listens, the work goes on."""
    with suppress(OSError):
        _write(text, sys.stderr)


def can_show(text: str, stream: TextIO) -> bool:
    """Whether the text would be printed as it is, with nothing spelt out."""
    return _printable(text, stream) == text


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows, in columns that line up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def located(error: BaseException) -> str:
    """An error of the user's code in a line, with its file and line number."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} ({error.filename}:{error.lineno})"
    text = str(error) if isinstance(error, GoalwardError) else f"{type(error).__name__}: {error}"
    frame = users_frame(traceback.extract_tb(error.__traceback__))
    return f"{text} ({frame.filename}:{frame.lineno})" if frame else text


class Output:
    """The command's real stdout, which the user's own `print` calls can't reach."""

    def __init__(self, stdout: TextIO, as_json: bool) -> None:
        self._stdout, self.as_json = stdout, as_json

    @property
    def stream(self) -> TextIO:
        """Stdout itself, for a command that speaks a protocol on it."""
        return self._stdout

    def result(self, text: str | None, data: Any) -> None:
        """Print the result, as JSON if that was asked for."""
        if self.as_json:
            print(json.dumps(data, indent=2), file=self._stdout, flush=True)
        elif text is not None:
            _write(text, self._stdout)

    def write(self, text: str) -> None:
        """Print a piece of text at once, with no line break after it."""
        print(_printable(text, self._stdout), end="", file=self._stdout, flush=True)

    @property
    def is_interactive(self) -> bool:
        """Whether a person is there to be asked: nothing is piped, and no JSON is expected."""
        streams = sys.stdin, self._stdout, sys.stderr
        return not self.as_json and all(stream and stream.isatty() for stream in streams)

    def error(self, message: str) -> None:
        """Say why there is no result."""
        say(message)
        self.result(None, {"error": message})


@contextmanager
def command(as_json: bool = False) -> Iterator[Output]:
    """Run a command, so that a user's mistake is a short message and an exit code."""
    with _plain_log(), _reserved_stdout() as stdout, redirect_stdout(sys.stderr):
        output = Output(stdout, as_json)
        try:
            yield output
        except (typer.Exit, BrokenPipeError):
            raise
        except GoalwardError as error:
            output.error(str(error))
            code = EXIT_CODES[Status.STUCK] if isinstance(error, NoPlan) else MISTAKE
            raise typer.Exit(code) from None
        except KeyboardInterrupt:
            output.error("Interrupted.")
            raise typer.Exit(INTERRUPTED) from None
        except Exception as error:
            # The user's code also runs outside steps: in constructors, validators and __str__.
            if not users_frame(traceback.extract_tb(error.__traceback__)):
                raise
            output.error(located(error))
            raise typer.Exit(EXIT_CODES[Status.FAILED]) from None


@contextmanager
def _reserved_stdout() -> Iterator[TextIO]:
    """Stdout for us alone. What child processes and C libraries write to it goes to stderr."""
    shared = sys.__stdout__
    if shared is None or sys.stdout is not shared or sys.__stderr__ is None:
        yield sys.stdout
        return
    shared.flush()
    with os.fdopen(os.dup(shared.fileno()), "w", encoding=shared.encoding) as own:
        os.dup2(sys.__stderr__.fileno(), shared.fileno())
        try:
            yield own
        finally:
            shared.flush()
            os.dup2(own.fileno(), shared.fileno())


class LogHandler(logging.Handler):
    """Writes log lines to stderr."""

    def __init__(self, *, is_json: bool = False) -> None:
        super().__init__()
        self.is_json = is_json

    def emit(self, record: logging.LogRecord) -> None:
        """Write one. A fault in it is reported as `logging` does, and never raised."""
        try:
            say(self.format(record))
        except Exception:
            self.handleError(record)


def logs_json() -> bool:
    """Whether a program is expected to read log lines from stderr."""
    return any(isinstance(h, LogHandler) and h.is_json for h in logging.getLogger().handlers)


@contextmanager
def _plain_log() -> Iterator[None]:
    """Unless logging is turned on, show `ctx.log` and warnings. Progress tells of the runs."""
    log, runs, handler = logging.getLogger("goalward"), logging.getLogger(RUNS), LogHandler()
    if any(isinstance(h, LogHandler) for h in (*logging.getLogger().handlers, *log.handlers)):
        yield
        return
    level, was_disabled = log.level, runs.disabled
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    runs.disabled = True
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        runs.disabled = was_disabled


def _write(text: str, stream: TextIO) -> None:
    print(_printable(text, stream), file=stream, flush=True)


def _printable(text: str, stream: TextIO) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return harmless(text).encode(encoding, "backslashreplace").decode(encoding)
