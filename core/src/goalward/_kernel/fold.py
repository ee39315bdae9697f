"""The state that a journal describes. Each event carries all that is needed to apply it."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce

from goalward._journal.events import Event, Kind
from goalward._kernel import fold_calls, fold_runs, fold_steps
from goalward._kernel.state import NO_TREE, RunState, TreeState

_WITHIN_A_RUN: Mapping[Kind, Callable[[RunState, Event], RunState]] = {
    "decided": fold_steps.decided,
    "planner_failed": fold_steps.planner_failed,
    "condition_evaluated": fold_steps.condition_evaluated,
    "step_started": fold_steps.step_started,
    "step_dropped": fold_steps.step_dropped,
    "step_retried": fold_steps.step_retried,
    "step_finished": fold_steps.step_finished,
    "step_entered": fold_calls.called,
    "text_streamed": fold_calls.text_streamed,
    "call_entered": fold_calls.called,
    "tool_called": fold_calls.call_ended,
    "once_called": fold_calls.call_ended,
    "once_raised": fold_calls.once_raised,
    "bound": fold_calls.bound,
    "progress": lambda run, _: run,
}

_ACROSS_THE_TREE: Mapping[Kind, Callable[[TreeState, Event], TreeState]] = {
    "run_started": fold_runs.run_started,
    "run_resumed": fold_runs.run_resumed,
    "run_stopped": fold_runs.run_stopped,
    "cancel_requested": fold_runs.cancel_requested,
    "step_failed": fold_steps.step_failed,
    "suspended": fold_calls.suspended,
    "model_called": fold_calls.model_called,
    "question_asked": fold_calls.question_asked,
    "question_answered": fold_calls.question_answered,
}


def apply(tree: TreeState, event: Event) -> TreeState:
    """The state after one more event."""
    run_id, kind = event.run_id, event.kind
    if change := _WITHIN_A_RUN.get(kind):
        tree = tree.copy()
        tree.runs = runs = {**tree.runs}
        runs[run_id] = change(runs[run_id], event)
    else:
        tree = _ACROSS_THE_TREE[kind](tree, event).copy()
    tree.seq, tree.now = event.seq, event.at
    return tree


def fold(events: Iterable[Event]) -> TreeState:
    """The state after a whole journal."""
    return reduce(apply, events, NO_TREE)
