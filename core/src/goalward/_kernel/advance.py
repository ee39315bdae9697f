"""The kernel proper: what a state calls for.

Commands follow from the state alone, so an engine that has folded a journal can ask for them again
and carry on. `Work` means "see that this is under way", and may be repeated.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

from goalward._declarations.vocabulary import Status
from goalward._journal.events import Event, Kind
from goalward._journal.payloads import CancelRequested, Payload, StepFailed
from goalward._kernel import effects
from goalward._kernel.attempts import PLANNER, Attempt
from goalward._kernel.explaining import stopping
from goalward._kernel.scheduling import next_start
from goalward._kernel.state import RunState, Setup, TreeState


class Write(NamedTuple):
    """Add an event to the journal, and advance by it. No command ever follows this one."""

    run_id: str
    payload: Payload

    def as_row(self) -> tuple[str, Kind, Any]:
        """Its form in stores and messages."""
        return self.run_id, self.payload[0], self.payload[1]

    @classmethod
    def of_row(cls, row: Sequence[Any]) -> Self:
        """The write that `as_row` describes."""
        return cls(row[0], (row[1], row[2]))


class Work(NamedTuple):
    """Run an attempt's action or, for the scope `PLANNER`, ask the planner; and record the end."""

    run_id: str
    scope: str


class Abort(NamedTuple):
    """Stop the work of an attempt or of the planner, if any is under way."""

    run_id: str
    scope: str


Command: TypeAlias = Write | Work | Abort
SetupOf: TypeAlias = Callable[[RunState], Setup]

# These record what a step did along the way, and call for nothing new.
_PASSIVE = frozenset(
    {"text_streamed", "model_called", "tool_called", "bound", "progress"}
    | {"call_entered", "once_called", "once_raised"}
)


def commands_after(tree: TreeState, event: Event, setup_of: SetupOf) -> list[Command]:
    """What is to be done now that an event has been applied."""
    if event.kind in _PASSIVE:
        return []
    commands = commands_for(tree, tree.runs[event.run_id], setup_of)
    if event.kind in ("step_failed", "run_stopped"):
        commands.insert(0, Abort(event.run_id, event.data.get("attempt", PLANNER)))
    return commands


def commands_for(tree: TreeState, run: RunState, setup_of: SetupOf) -> list[Command]:
    """What a run calls for; or, once it has stopped, what its parent does."""
    if run.stop:
        return commands_for(tree, tree.runs[run.parent["run"]], setup_of) if run.parent else []
    if tidying := _tidy(tree, run):
        return [tidying]
    ending, refusal = run.ending, run.planner_refusal
    undecided = wants_decision(run, run.turn)
    if run.queue and not undecided and (not ending or ending.drains):
        outcome = next_start(tree, run, setup_of(run))
        if isinstance(outcome, tuple):
            return [Write(run.id, outcome)]
        refusal = outcome
    work: list[Command] = [
        Work(run.id, id) for id in sorted(run.working, key=run.working.__getitem__)
    ]
    if undecided and not refusal:
        work.append(Work(run.id, PLANNER))
    if work or run.running_children:
        return work
    if not ending or undecided:
        return [Write(run.id, ("run_stopped", stopping.paused(tree, run, refusal)))]
    for attempt in run.attempts.values():
        return [_cancel(tree, run, attempt, "The run has no use for it.")]
    return [Write(run.id, ("run_stopped", stopping.ended(tree, run, ending, setup_of)))]


def wants_decision(run: RunState, turn: int) -> bool:
    """Whether a run awaits a decision made at some turn. If a step has ended since, it is stale."""
    is_open = run.stop is None and (run.ending is None or run.ending.soft)
    return is_open and run.decided_turn != run.turn == turn


def _tidy(tree: TreeState, run: RunState) -> Write | None:
    """Stop one thing that nothing waits for any more."""
    for child in run.orphans:
        reason = "Its parent's step has ended."
        return Write(child, ("cancel_requested", CancelRequested(reason=reason)))
    is_ending = run.ending and not (run.ending.soft or run.ending.drains)
    if is_ending or run.unwanted or (run.waits and (run.board.retired or run.plan)):
        for attempt in run.attempts.values():
            if why := _why_unneeded(tree, run, attempt):
                return _cancel(tree, run, attempt, why)
    return None


def _why_unneeded(tree: TreeState, run: RunState, attempt: Attempt) -> str | None:
    ending = run.ending
    if ending and not (ending.soft or ending.drains):
        is_due = ending.status is Status.CANCELLED or not effects.is_delicate(tree, run, attempt)
        return (ending.reason or "The run has ended.") if is_due else None
    if attempt.id in run.unwanted and not effects.is_delicate(tree, run, attempt):
        return "The planner has no more use for it."
    if attempt.id not in run.waits:
        return None
    if attempt.is_outdated(run.board) and not effects.asks_about_doubt(tree, run, attempt):
        return "One of its inputs was replaced."
    # Nobody should be left to approve an effect that the plan has dropped.
    is_dropped = attempt.effect and run.plan and attempt.step not in run.plan.actions
    if is_dropped and not effects.may_have_acted(tree, run, attempt):
        return "The plan has no more use for it."
    return None


def _cancel(tree: TreeState, run: RunState, attempt: Attempt, why: str) -> Write:
    data = StepFailed(
        step=attempt.step, attempt=attempt.id, status="cancelled", error={"message": why}
    )
    if run.calls_of(attempt.id).is_in_doubt:
        message = f"{why} It had begun, and may have taken effect."
        data["error"] = {"message": message, "in_doubt": True}
    if effects.may_have_acted(tree, run, attempt):
        data["unsettled"] = True
    return Write(run.id, ("step_failed", data))
