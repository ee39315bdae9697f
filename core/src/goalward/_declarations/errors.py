"""The errors that callers can catch, and the wording that messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import Enum, auto
from typing import Any, Self

_NAMES_LISTED = 12


class GoalwardError(Exception):
    """The base of every error that Goalward raises. Its message is written for the user."""


class DefinitionError(GoalwardError):
    """An agent, action, condition or tool is declared in a way that can't work."""


class NoPlan(GoalwardError):
    """No sequence of steps reaches the goal."""


class SearchLimit(GoalwardError):
    """The search used up its effort before it found a plan. One may still exist."""


class NotFound(GoalwardError):
    """No agent, goal, planner, run, question or value goes by that name."""


class InvalidAnswer(GoalwardError):
    """An answer doesn't fit its question, which stays open."""


class QuestionClosed(GoalwardError):
    """The question has expired or has a different answer, or its run no longer needs one."""


class RunNotFinished(GoalwardError):
    """The result of a run that has none was read. The message explains the run."""


class SubagentFailed(GoalwardError):
    """A child run stopped without a result. `run` is that child."""

    def __init__(self, message: str, run: Any) -> None:
        super().__init__(message)
        self.run = run


class Conflict(GoalwardError):
    """The id is taken by a run with another agent, goal, caller or inputs."""


class Unavailable(GoalwardError):
    """Raised by a step to say that it did nothing, so that another route may be taken."""


class Missing(GoalwardError):
    """A model or tool group can't be had. A step that has yet to begin is left out, not failed."""


class ErrorMark(Enum):
    """What outer layers must know of an error, so as not to retry it or route around it."""

    DECLINED = auto()
    EXPIRED = auto()
    IN_DOUBT = auto()
    RETRIED = auto()
    HOLDS_EFFECTS = auto()
    BLOCKED = auto()


class MarkedError(GoalwardError):
    """An error of Goalward's with `marks`. No attribute of any other error decides anything."""

    marks: frozenset[ErrorMark] = frozenset()


class Declined(MarkedError):
    """A person said no."""

    marks = frozenset({ErrorMark.DECLINED})

    @classmethod
    def in_doubt(cls, name: str) -> Self:
        """The refusal to run again what may have taken effect."""
        error = cls(f"{name} may have taken effect, and was not run again.")
        error.marks |= {ErrorMark.IN_DOUBT}
        return error


class Expired(MarkedError):
    """No answer or signal came in time."""

    marks = frozenset({ErrorMark.DECLINED, ErrorMark.EXPIRED})


class Blocked(MarkedError):
    """Raised by middleware to refuse a call. The run fails, with no retry and no other route."""

    marks = frozenset({ErrorMark.BLOCKED})


class ToolFailed(GoalwardError):
    """A tool call has an error in place of a result. Middleware raises it to give a call one."""


def marks_of(error: BaseException) -> frozenset[ErrorMark]:
    """An error's marks, or those of all the errors in a group."""
    if isinstance(error, BaseExceptionGroup):
        return frozenset[ErrorMark]().union(*map(marks_of, error.exceptions))
    return error.marks if isinstance(error, MarkedError) else frozenset()


def text_of(error: BaseException) -> str:
    """An error's message, even if its `__str__` raises."""
    try:
        return str(error)
    except BaseException:
        return "(its message can't be shown)"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the names nearest to a wrong one, or else the known ones."""
    names = list(dict.fromkeys(known))
    if near := get_close_matches(name, names):
        return f"Did you mean {' or '.join(near)}?"
    if not names:
        return "There are none."
    more = ", …" if len(names) > _NAMES_LISTED else "."
    return f"Choose from: {', '.join(names[:_NAMES_LISTED])}{more}"
