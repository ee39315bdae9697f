"""Exceptions as the journal keeps them."""

import os
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path

from goalward._declarations.errors import GoalwardError, Missing, SubagentFailed, Unavailable
from goalward._kernel.events import Data

_OURS = f"{Path(__file__).parent.parent}{os.sep}"
_STANDARD = str(Path(traceback.__file__).parent)
_LONGEST_TEXT = 20_000


class Declined(GoalwardError):
    """A person said no to the step."""

    declined = True

    def __init__(self, message: str, *, in_doubt: bool = False) -> None:
        super().__init__(message)
        self.in_doubt = in_doubt


class TimedOut(TimeoutError):
    """An action ran past its `timeout`."""


def describe_error(error: BaseException, redact: Callable[[str], str]) -> Data:
    """An error's message and traceback, and the line of the user's code that it came from."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    is_ours = isinstance(error, GoalwardError | TimedOut)
    message = str(error) if is_ours else f"{type(error).__name__}: {error}".removesuffix(": ")
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_OURS)]
    data: Data = {"type": type(error).__name__, "message": _clean(message, redact)}
    if frame := users_frame(report.stack):
        data["where"] = f"{Path(frame.filename).name}:{frame.lineno}"
        data["traceback"] = _clean("".join(report.format()), redact)
    if isinstance(error, SubagentFailed) and error.run.error:
        data["traceback"] = _clean(f"{error.run.error}\n{data.get('traceback', message)}", redact)
    marks = {mark: True for mark in ("retried", "in_doubt") if getattr(error, mark, False) is True}
    return data | marks


def users_frame(stack: traceback.StackSummary) -> traceback.FrameSummary | None:
    """The deepest frame in the user's own code; or, if that is installed, the first after ours."""
    theirs = [f for f in stack if not f.filename.startswith((_OURS, "<"))]
    installed = [f for f in theirs if f.filename.startswith(sysconfig.get_path("purelib"))]
    own = [f for f in theirs if f not in installed and not f.filename.startswith(_STANDARD)]
    return own[-1] if own else next(iter(installed), None)


def setback_for(error: BaseException) -> str:
    """How a step that ended with an error is counted."""
    if getattr(error, "declined", False) is True:
        return "declined"
    if isinstance(error, SubagentFailed) and getattr(error, "is_dead_end", False):
        return "stuck"
    return "unavailable" if isinstance(error, Missing | Unavailable) else "failed"


def _clean(text: str, redact: Callable[[str], str]) -> str:
    text = redact(text).encode(errors="backslashreplace").decode()
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} … {text[-half:]}"
