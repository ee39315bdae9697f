"""What the journal is made of."""

from datetime import datetime
from operator import itemgetter
from typing import Any, Literal, NamedTuple, TypeAlias, cast

from pydantic_core import from_json, to_json

from goalward._journal.payloads import Payload

Kind: TypeAlias = Literal[
    "run_started",
    "run_resumed",
    "run_stopped",
    "cancel_requested",
    "decided",
    "planner_failed",
    "condition_evaluated",
    "step_started",
    "step_dropped",
    "step_entered",
    "step_retried",
    "step_finished",
    "step_failed",
    "suspended",
    "text_streamed",
    "budget_reserved",
    "budget_released",
    "model_called",
    "tool_called",
    "call_entered",
    "once_called",
    "once_raised",
    "bound",
    "progress",
    "question_asked",
    "question_answered",
    "wait_started",
    "deadline_passed",
    "signal_received",
    "signal_delivered",
    "undo_requested",
    "undo_started",
    "undo_finished",
    "undo_failed",
]

Data: TypeAlias = dict[str, Any]

ID_SEPARATOR = "~"
"""The ids of children and questions are their root's id, this, and a suffix."""


class Event(NamedTuple):
    """One entry in the journal of a tree of runs.

    `seq` counts from 1 through the whole tree. `path` has the agents' names, from the root down to
    the run that `run_id` names. `data` is JSON.
    """

    seq: int
    run_id: str
    path: tuple[str, ...]
    kind: Kind
    at: datetime
    data: Data


def payload_of(event: Event) -> Payload:
    """An event's kind and data, for a reader that the type checker is to hold to the format."""
    return cast(Payload, (event.kind, event.data))


def event_to_json(event: Event) -> str:
    """An event on one line, as it is stored and exported."""
    return to_json(event._asdict()).decode()


def event_from_json(text: str | bytes) -> Event:
    """The event that `event_to_json` wrote."""
    seq, run_id, path, kind, at, data = itemgetter(*Event._fields)(from_json(text))
    return Event(seq, run_id, tuple(path), kind, datetime.fromisoformat(at), data)


def root_of(id: str) -> str:
    """The root run that a run or question belongs to."""
    return id.partition(ID_SEPARATOR)[0]
