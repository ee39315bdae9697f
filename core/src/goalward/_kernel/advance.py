"""The kernel proper: what a state calls for.

Commands follow from the state alone, so an engine that has folded a journal can ask for them again
and carry on. `Work` means "see that this is under way", and may be repeated.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

from goalward._declarations.vocabulary import Status
from goalward._journal.events import Event, Kind
from goalward._journal.payloads import CancelRequested, Payload, RunStopped
from goalward._kernel import effects, undoing
from goalward._kernel.attempts import PLANNER, UNDO, Attempt
from goalward._kernel.explaining import stopping
from goalward._kernel.explaining.held import with_effects
from goalward._kernel.scheduling import next_start
from goalward._kernel.signals import delivery
from goalward._kernel.state import RunState, Setup, TreeState


class Write(NamedTuple):
    """Add an event to the journal, and advance by it. It is last in any list of the kernel's."""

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
    """Do the job of an attempt, an undo or, for the scope `PLANNER`, the planner."""

    run_id: str
    scope: str


class Abort(NamedTuple):
    """Stop the work of an attempt or of the planner, if any is under way."""

    run_id: str
    scope: str


class Advance(NamedTuple):
    """Work out what another run calls for."""

    run_id: str


Command: TypeAlias = Write | Work | Abort | Advance
SetupOf: TypeAlias = Callable[[RunState], Setup]

# These record what a step did along the way, and call for nothing new.
_PASSIVE = frozenset(
    {"text_streamed", "model_called", "tool_called", "bound", "progress"}
    | {"call_entered", "once_called", "once_raised"}
    | {"budget_reserved", "budget_released"}
)
_MAY_BRING_A_MATCH = ("signal_received", "wait_started")


def commands_after(tree: TreeState, event: Event, setup_of: SetupOf) -> list[Command]:
    """What is to be done now that an event has been applied."""
    if event.kind in _PASSIVE:
        return []
    run = tree.runs[event.run_id]
    if tree.signals and event.kind in _MAY_BRING_A_MATCH and (match := delivery(tree, event)):
        return [Write(*match)]
    if event.kind == "signal_received":
        return []
    commands = commands_for(tree, run, setup_of)
    if event.kind in ("step_failed", "run_stopped"):
        commands.insert(0, Abort(event.run_id, event.data.get("attempt", PLANNER)))
    if event.kind == "run_stopped" and run.parent and "limit" in run.parent:
        # Its place has gone to the next in line.
        at_work = tree.runs[run.parent["run"]].calls_of(run.parent["scope"]).at_work
        for item in [tree.runs[next(reversed(at_work))]] if at_work else ():
            commands += (Advance(each.id) for each in tree.subtree(item) if not each.stop)
    return commands


def commands_for(tree: TreeState, run: RunState, setup_of: SetupOf) -> list[Command]:
    """What a run calls for; or, once it has stopped, what its parent does."""
    if run.stop:
        return commands_for(tree, tree.runs[run.parent["run"]], setup_of) if run.parent else []
    if not run.parent:
        return _own_commands(tree, run, setup_of)
    commands = [] if _is_queued(tree, run) else _own_commands(tree, run, setup_of)
    # One that is slow to stop must not hold up the cancelling of its siblings.
    parent = tree.runs[run.parent["run"]]
    if parent.orphans and not (commands and type(commands[-1]) is Write):
        commands.append(Advance(parent.id))
    return commands


def _own_commands(tree: TreeState, run: RunState, setup_of: SetupOf) -> list[Command]:
    if tidying := _tidy(tree, run):
        return [tidying]
    ending, refusal = run.ending, run.planner_refusal
    if (run.to_undo or run.outdated) and (commands := _undoing(tree, run)) is not None:
        return commands
    undecided = wants_decision(run, run.turn)
    if run.queue and not undecided and (not ending or ending.drains):
        outcome = next_start(tree, run, setup_of(run))
        if isinstance(outcome, tuple):
            return [Write(run.id, outcome)]
        refusal = outcome
    work = _work(run) if run.working else []
    if undecided and not refusal:
        work.append(Work(run.id, PLANNER))
    if work or run.running_children:
        return work
    if not ending or undecided:
        return [_stop(tree, run, stopping.paused(tree, run, refusal))]
    for attempt in run.attempts.values():
        return [_cancel(tree, run, attempt, "The run has no use for it.")]
    stop = stopping.ended(tree, run, ending, setup_of)
    if run.held:
        request = (
            undoing.of_unused(tree, run) if ending.result else undoing.at_the_end(tree, run, stop)
        )
        if request:
            return [Write(run.id, ("undo_requested", request))]
    return [_stop(tree, run, stop)]


def _work(run: RunState) -> list[Command]:
    ids = sorted(run.working, key=run.working.__getitem__) if len(run.working) > 1 else run.working
    return [Work(run.id, id) for id in ids]


def _stop(tree: TreeState, run: RunState, stop: RunStopped) -> Write:
    return Write(run.id, ("run_stopped", with_effects(tree, run, stop)))


def _undoing(tree: TreeState, run: RunState) -> list[Command] | None:
    """While something is to be undone, nothing starts. A run that is ending undoes all at once."""
    if hold := run.undoing:
        return [*_work(run), Work(hold.run_id, UNDO + hold.ended.attempt.id)]
    if run.to_undo:
        run_id, data = undoing.next_undo(run)
        return [Write(run_id, ("undo_started", data))]
    if run.ending and not (run.ending.soft or run.ending.result):
        return None
    if request := undoing.of_outdated(tree, run):
        return [Write(run.id, ("undo_requested", request))]
    if run.working or run.running_children:
        return _work(run)
    return [_stop(tree, run, stopping.paused(tree, run, None))]


def _is_queued(tree: TreeState, run: RunState) -> bool:
    """Whether a run is, or is within, a batch's item that waits for its turn."""
    while parent := run.parent:
        id, run = run.id, tree.runs[parent["run"]]
        if "limit" in parent and id in run.calls_of(parent["scope"]).queued:
            return True
    return False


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
    if is_ending or run.unwanted or (run.waits and (run.board.retired or run.plan or run.outdated)):
        for attempt in run.attempts.values():
            if why := _why_unneeded(tree, run, attempt):
                return _cancel(tree, run, attempt, why)
    return None


def _why_unneeded(tree: TreeState, run: RunState, attempt: Attempt) -> str | None:
    ending = run.ending
    if ending and not (ending.soft or ending.drains):
        is_cancelled = ending.status is Status.CANCELLED
        is_spared = effects.outlasts_a_cancellation if is_cancelled else effects.is_delicate
        return None if is_spared(tree, run, attempt) else ending.reason or "The run has ended."
    if attempt.id in run.unwanted and not effects.is_delicate(tree, run, attempt):
        return "The planner has no more use for it."
    if attempt.id not in run.waits:
        return None
    is_outdated = attempt.is_outdated(run.board) or not attempt.uses.isdisjoint(run.outdated)
    if is_outdated and not effects.asks_about_doubt(tree, run, attempt):
        return "One of its inputs was replaced."
    # Nobody should be left to approve an effect that the plan has dropped.
    is_dropped = attempt.effect and run.plan and attempt.step not in run.plan.actions
    if is_dropped and not run.is_reserve and not effects.may_have_acted(tree, run, attempt):
        return "The plan has no more use for it."
    return None


def _cancel(tree: TreeState, run: RunState, attempt: Attempt, why: str) -> Write:
    return Write(run.id, ("step_failed", effects.cancelled(tree, run, attempt, why)))
