"""Exceptions as the journal keeps them."""

import os
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path

from goalward._declarations.errors import (
    ErrorMark,
    GoalwardError,
    SubagentFailed,
    marks_of,
    text_of,
)
from goalward._journal.payloads import Error

_OURS = f"{Path(__file__).parent.parent}{os.sep}"
_STANDARD = str(Path(traceback.__file__).parent)
_LONGEST_TEXT = 20_000


class TimedOut(TimeoutError):
    """An action ran past its `timeout`."""


def describe_error(error: BaseException, redact: Callable[[str], str]) -> Error:
    """An error's message and traceback, and the line of the user's code that it came from."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    is_ours = isinstance(error, GoalwardError | TimedOut)
    text = text_of(error)
    message = text if is_ours else f"{type(error).__name__}: {text}".removesuffix(": ")
    data = Error(type=type(error).__name__, message=_clean(message, redact))
    stack = traceback.extract_tb(error.__traceback__)
    stack[:] = [frame for frame in stack if not frame.filename.startswith(_OURS)]
    if frame := users_frame(stack):
        data["where"] = _clean(f"{Path(frame.filename).name}:{frame.lineno}", redact)
        data["traceback"] = _clean(_report(error, stack, message), redact)
    if isinstance(error, SubagentFailed) and error.run.error:
        data["traceback"] = _clean(f"{error.run.error}\n{data.get('traceback', message)}", redact)
    if ErrorMark.RETRIED in marks_of(error):
        data["retried"] = True
    if ErrorMark.IN_DOUBT in marks_of(error):
        data["in_doubt"] = True
    if ErrorMark.EXPIRED in marks_of(error):
        data["expired"] = True
    if ErrorMark.BLOCKED in marks_of(error):
        data["blocked"] = True
    return data


def _report(error: BaseException, stack: traceback.StackSummary, message: str) -> str:
    try:
        report = traceback.TracebackException.from_exception(error)
        report.stack = stack
        return "".join(report.format())
    except BaseException:  # Formatting reads the error's attributes, which may raise.
        return "".join([*stack.format(), message])


def users_frame(stack: traceback.StackSummary) -> traceback.FrameSummary | None:
    """The deepest frame in the user's own code; or, if that is installed, the first after ours."""
    theirs = [f for f in stack if not f.filename.startswith((_OURS, "<"))]
    installed = [f for f in theirs if f.filename.startswith(sysconfig.get_path("purelib"))]
    own = [f for f in theirs if f not in installed and not f.filename.startswith(_STANDARD)]
    return own[-1] if own else next(iter(installed), None)


def _clean(text: str, redact: Callable[[str], str]) -> str:
    text = redact(text).encode(errors="backslashreplace").decode()
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} … {text[-half:]}"
