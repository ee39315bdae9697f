"""The kernel proper: `(state, event) → (state, commands)`.

Commands follow from the state alone, so an engine that has folded a journal can ask for them again
and carry on. `Decide` and `Perform` mean "see that this is under way", and may be repeated.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from goalward._declarations.vocabulary import Status
from goalward._kernel import stopping
from goalward._kernel.board import ids_in
from goalward._kernel.events import Data, Event, Kind
from goalward._kernel.fold import apply
from goalward._kernel.scheduling import next_start
from goalward._kernel.state import ENTERED, PLANNER, Attempt, RunState, Setup, TreeState


class Record(NamedTuple):
    """Add an event to the journal, and advance by it. No command ever follows this one."""

    run_id: str
    kind: Kind
    data: Data


class Decide(NamedTuple):
    """Ask a run's planner, and record its decision."""

    run_id: str


class Perform(NamedTuple):
    """Run an attempt's action, and record how it ends or that it is suspended."""

    run_id: str
    attempt: str


class Abort(NamedTuple):
    """Stop the work of an attempt or of the planner, if any is under way."""

    run_id: str
    scope: str


Command: TypeAlias = Record | Decide | Perform | Abort

# These record what a step did along the way, and call for nothing new.
_PASSIVE = frozenset({"model_called", "tool_called", "once_called", "bound", "progress"})


def advance(
    tree: TreeState | None, event: Event, setup_of: Callable[[RunState], Setup]
) -> tuple[TreeState, list[Command]]:
    """Apply an event, and say what is to be done next."""
    tree = apply(tree, event)
    if event.kind in _PASSIVE:
        return tree, []
    commands = commands_for(tree, event.run_id, setup_of)
    if event.kind == "step_failed":
        commands.insert(0, Abort(event.run_id, event.data["attempt"]))
    elif event.kind == "run_stopped":
        commands.insert(0, Abort(event.run_id, PLANNER))
    return tree, commands


def commands_for(
    tree: TreeState, run_id: str, setup_of: Callable[[RunState], Setup]
) -> list[Command]:
    """What a run calls for; or, once it has stopped, what its parent does."""
    run = tree.runs[run_id]
    if run.status is not Status.RUNNING:
        return commands_for(tree, run.parent.run, setup_of) if run.parent else []
    if tidying := _tidy(tree, run):
        return [tidying]
    ending = run.ending
    undecided = run.turn != run.decided_turn and (ending is None or ending.soft)
    refusal = run.planner_refusal
    if run.queue and not undecided and not ending:
        outcome = next_start(tree, run, setup_of(run))
        if isinstance(outcome, tuple):
            return [Record(run_id, *outcome)]
        refusal = outcome
    work: list[Command] = [Perform(run_id, a.id) for a in run.attempts.values() if not a.waits_on]
    if undecided and not refusal:
        work.append(Decide(run_id))
    if work or any(tree.runs[child].status is Status.RUNNING for child in run.live_children):
        return work
    if ending and not undecided and run.attempts:
        return [_cancel(run, next(iter(run.attempts.values())), "The run has no use for it.")]
    if ending and not undecided:
        return [Record(run_id, "run_stopped", stopping.ended(run, ending, setup_of))]
    return [Record(run_id, "run_stopped", stopping.paused(tree, run, refusal))]


def _tidy(tree: TreeState, run: RunState) -> Record | None:
    """Stop one thing that nothing waits for any more."""
    for child, scope in run.live_children.items():
        if scope not in run.attempts:
            return Record(child, "cancel_requested", {"reason": "Its parent's step has ended."})
    ending = run.ending
    for attempt in run.attempts.values():
        if ending and not ending.soft:
            # Cutting off an at_most_once action would put its outcome in doubt.
            delicate = ENTERED in run.calls.get(attempt.id, ()) and not attempt.waits_on
            if ending.status is Status.CANCELLED or not delicate:
                return _cancel(run, attempt, "The run has ended.")
        elif attempt.waits_on and any(id in run.board.retired for id in ids_in(attempt.inputs)):
            return _cancel(run, attempt, "One of its inputs was replaced.")
    return None


def _cancel(run: RunState, attempt: Attempt, why: str) -> Record:
    error: Data = {"message": why}
    if ENTERED in run.calls.get(attempt.id, ()):
        error["in_doubt"] = True
    data = {"step": attempt.step, "attempt": attempt.id, "status": "cancelled", "error": error}
    return Record(run.id, "step_failed", data)
