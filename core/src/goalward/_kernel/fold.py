"""A journal, and the state that it folds to. Each event carries all that is needed to apply it."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from goalward._journal.events import Event, Kind
from goalward._journal.payloads import Payload, QuestionAsked
from goalward._kernel import fold_calls, fold_runs, fold_steps, fold_undo, fold_waits
from goalward._kernel.state import RunState, TreeState

_HANDLERS: Mapping[Kind, Callable[[TreeState, RunState, Any], None]] = {
    "run_resumed": fold_runs.run_resumed,
    "run_stopped": fold_runs.run_stopped,
    "cancel_requested": fold_runs.cancel_requested,
    "decided": fold_steps.decided,
    "planner_failed": fold_steps.planner_failed,
    "condition_evaluated": fold_steps.condition_evaluated,
    "step_started": fold_steps.step_started,
    "step_dropped": fold_steps.step_dropped,
    "step_finished": fold_steps.step_finished,
    "step_failed": fold_steps.step_failed,
    "step_entered": fold_calls.entered,
    "step_retried": fold_calls.step_retried,
    "suspended": fold_calls.suspended,
    "text_streamed": fold_calls.text_streamed,
    "budget_reserved": fold_calls.budget_reserved,
    "budget_released": fold_calls.budget_released,
    "model_called": fold_calls.model_called,
    "call_entered": fold_calls.entered,
    "tool_called": fold_calls.call_returned,
    "once_called": fold_calls.call_returned,
    "once_raised": fold_calls.once_raised,
    "bound": fold_calls.bound,
    "progress": lambda *_: None,
    "question_asked": fold_waits.question_asked,
    "question_answered": fold_waits.question_answered,
    "wait_started": fold_waits.wait_started,
    "deadline_passed": fold_waits.deadline_passed,
    "signal_received": fold_waits.signal_received,
    "signal_delivered": fold_waits.signal_delivered,
    "undo_requested": fold_undo.undo_requested,
    "undo_started": fold_undo.undo_started,
    "undo_finished": fold_undo.undo_finished,
    "undo_failed": fold_undo.undo_failed,
}


class Journal:
    """The events of a tree of runs, and the `state` after the last of them."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.state = TreeState()
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        """Apply an event."""
        tree = self.state
        if event.kind == "run_resumed":
            fold_runs.forgive_time_cut_off(tree, event)
        tree.seq, tree.now = event.seq, event.at
        if event.kind == "run_started":
            fold_runs.run_started(tree, event)
        else:
            _HANDLERS[event.kind](tree, tree.runs[event.run_id], event.data)
        self.events.append(event)

    def write(self, run_id: str, payload: Payload, at: datetime) -> Event:
        """Make the next event, and apply it. A child, a question and a wait get their ids here."""
        tree, (kind, data) = self.state, payload
        if payload[0] == "run_started":
            parent = payload[1].get("parent")
            run_id = tree.next_child_id if parent else run_id
            path = (*(tree.runs[parent["run"]].path if parent else ()), payload[1]["agent"])
        else:
            path = tree.runs[run_id].path
        if payload[0] == "question_asked":
            asked: QuestionAsked = {**payload[1], "question": tree.next_wait_id("q")}
            data = asked
        elif payload[0] == "wait_started":
            data = payload[1] | {"wait": tree.next_wait_id("w")}
        self.add(event := Event(tree.seq + 1, run_id, path, kind, at, data))  # type: ignore[arg-type]
        return event
