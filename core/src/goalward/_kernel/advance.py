"""The kernel proper: `(state, event) → (state, commands)`.

Commands follow from the state alone, so an engine that has folded a journal can ask for them again
and carry on. `Work` means "see that this is under way", and may be repeated.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from goalward._declarations.vocabulary import Status
from goalward._journal.events import Data, Event, Kind
from goalward._kernel import effects
from goalward._kernel.explaining import stopping
from goalward._kernel.fold import apply
from goalward._kernel.fold_steps import is_unwanted
from goalward._kernel.scheduling import next_start
from goalward._kernel.state import PLANNER, Attempt, RunState, Setup, TreeState


class Record(NamedTuple):
    """Add an event to the journal, and advance by it. No command ever follows this one."""

    run_id: str
    kind: Kind
    data: Data


class Work(NamedTuple):
    """Run an attempt's action or, for the scope `PLANNER`, ask the planner; and record the end."""

    run_id: str
    scope: str


class Abort(NamedTuple):
    """Stop the work of an attempt or of the planner, if any is under way."""

    run_id: str
    scope: str


Command: TypeAlias = Record | Work | Abort

# These record what a step did along the way, and call for nothing new.
_PASSIVE = frozenset(
    {"text_streamed", "model_called", "tool_called", "bound", "progress"}
    | {"call_entered", "once_called", "once_raised"}
)


def advance(
    tree: TreeState, event: Event, setup_of: Callable[[RunState], Setup]
) -> tuple[TreeState, list[Command]]:
    """Apply an event, and say what is to be done next."""
    tree, kind = apply(tree, event), event.kind
    if kind in _PASSIVE:
        return tree, []
    commands = commands_for(tree, event.run_id, setup_of)
    if kind in ("step_failed", "run_stopped"):
        commands.insert(0, Abort(event.run_id, event.data.get("attempt", PLANNER)))
    return tree, commands


def commands_for(
    tree: TreeState, run_id: str, setup_of: Callable[[RunState], Setup]
) -> list[Command]:
    """What a run calls for; or, once it has stopped, what its parent does."""
    run = tree.runs[run_id]
    if run.stop:
        return commands_for(tree, run.parent.run, setup_of) if run.parent else []
    ending, refusal = run.ending, run.planner_refusal
    if (run.attempts or run.live_children) and (tidying := _tidy(tree, run)):
        return [tidying]
    undecided = run.turn != run.decided_turn and (ending is None or ending.soft)
    if run.queue and not undecided and (not ending or ending.drains):
        outcome = next_start(tree, run, setup_of(run))
        if isinstance(outcome, tuple):
            return [Record(run_id, *outcome)]
        refusal = outcome
    work: list[Command] = []
    for attempt in run.attempts.values():
        if not attempt.waits_on:
            work.append(Work(run_id, attempt.id))  # noqa: PERF401 - quicker for the usual one or none
    if undecided and not refusal:
        work.append(Work(run_id, PLANNER))
    if work or any(not tree.runs[child].stop for child in run.live_children):
        return work
    if not ending or undecided:
        return [Record(run_id, "run_stopped", stopping.paused(tree, run, refusal))]
    for attempt in run.attempts.values():
        return [_cancel(tree, run, attempt, "The run has no use for it.")]
    return [Record(run_id, "run_stopped", stopping.ended(tree, run, ending, setup_of))]


def _tidy(tree: TreeState, run: RunState) -> Record | None:
    """Stop one thing that nothing waits for any more."""
    for child, scope in run.live_children.items():
        if scope not in run.attempts:
            return Record(child, "cancel_requested", {"reason": "Its parent's step has ended."})
    for attempt in run.attempts.values():
        if why := _why_unneeded(tree, run, attempt):
            return _cancel(tree, run, attempt, why)
    return None


def _why_unneeded(tree: TreeState, run: RunState, attempt: Attempt) -> str | None:
    ending = run.ending
    if ending and not (ending.soft or ending.drains):
        is_due = ending.status is Status.CANCELLED or not effects.is_delicate(tree, run, attempt)
        return (ending.reason or "The run has ended.") if is_due else None
    if run.unwanted and is_unwanted(run, attempt) and not effects.is_delicate(tree, run, attempt):
        return "The planner has no more use for it."
    if not attempt.waits_on or effects.asks_about_doubt(tree, run, attempt):
        return None
    if run.board.retired and attempt.is_outdated(run.board):
        return "One of its inputs was replaced."
    # Nobody should be left to approve an effect that the plan has dropped.
    is_dropped = attempt.effect and run.plan and attempt.step not in run.plan.actions
    if is_dropped and not effects.may_have_acted(tree, run, attempt):
        return "The plan has no more use for it."
    return None


def _cancel(tree: TreeState, run: RunState, attempt: Attempt, why: str) -> Record:
    error: Data = {"message": why}
    if effects.is_in_doubt(run, attempt.id):
        error = {"message": f"{why} It had begun, and may have taken effect.", "in_doubt": True}
    data: Data = {
        "step": attempt.step,
        "attempt": attempt.id,
        "status": "cancelled",
        "error": error,
    }
    if effects.may_have_acted(tree, run, attempt):
        data["unsettled"] = True
    return Record(run.id, "step_failed", data)
