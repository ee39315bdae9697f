"""When steps are undone, and which: those that a run has abandoned, or all when it ends."""

from collections.abc import Collection, Iterator, Sequence

from goalward._declarations.blueprint import Action
from goalward._declarations.type_names import is_flag_key
from goalward._declarations.vocabulary import Status
from goalward._journal.payloads import Inputs, OfUndo, RunStopped, UndoRequested
from goalward._kernel.attempts import UNDO, Attempt, Hold
from goalward._kernel.board import Value
from goalward._kernel.commitments import is_another_route, values_read
from goalward._kernel.effects import has_surely_acted
from goalward._kernel.preconditions import reaching
from goalward._kernel.state import RunState, Setup, TreeState


def abandoned_by(
    run: RunState, setup: Setup, step: Action, inputs: Inputs, handed: Sequence[Value]
) -> list[str]:
    """The held attempts that a start would replace, as a step of a route that does without them."""
    used, posted = set[str](), set[str]()
    for value in values_read(run, setup.blueprint, step, inputs, handed):
        (posted if is_flag_key(value.keys[0]) else used).update(value.carries)
    abandoned: list[str] = []
    for name, holds in run.holds_by_step.items():
        unused = [
            hold
            for id, hold in (holds.items() if name != step.name else ())
            if hold.part != "nothing" and not (hold.is_kept or hold.is_given_up)
            if id not in used and not (hold.part == "posts" and id in posted)
        ]
        if unused and is_another_route(run, setup, unused[-1].ended, step):
            abandoned += (hold.ended.attempt.id for hold in unused)
    return abandoned


def users_under_way(run: RunState, attempts: Collection[str]) -> list[Attempt]:
    """The attempts that have to end before some others can be undone."""
    return [each for each in run.attempts.values() if not each.uses.isdisjoint(attempts)]


def request(tree: TreeState, run: RunState, attempts: Collection[str], why: str) -> UndoRequested:
    """The event that has some attempts undone, with those that used them, newest first."""
    wanted = set(attempts)
    holds = [
        hold
        for id, hold in _unprotected(tree, run)
        if id in wanted or not wanted.isdisjoint(hold.ended.attempt.uses)
    ]
    ids = {hold.ended.attempt.id for hold in holds}
    due = [each for hold in holds for each in _undoable(tree, hold) if each.tried_in < tree.round]
    fresh = (value for values in run.board.fresh.values() for value in values)
    returns = (ended.attempt for past in run.past.values() for ended in past.returns)
    return UndoRequested(
        reason=why,
        attempts=[hold.ended.attempt.id for hold in holds],
        order=[[h.run_id, h.ended.attempt.id] for h in sorted(due, key=lambda h: -h.seq)],
        stale=list(dict.fromkeys(value.id for value in fresh if not ids.isdisjoint(value.carries))),
        again=[each.id for each in returns if each.id in ids or not ids.isdisjoint(each.uses)],
    )


def of_outdated(tree: TreeState, run: RunState) -> UndoRequested | None:
    """The request for a run's outdated holds, once nothing uses them and nothing is in doubt."""
    children = (child for id in run.outdated for child in run.holds[id].children)
    if users_under_way(run, run.outdated) or any(child in run.live_children for child in children):
        return None
    if any(asked.is_doubt for asked in run.open_questions.values()):
        return None
    return request(tree, run, run.outdated, "its result no longer stands")


def of_unused(tree: TreeState, run: RunState) -> UndoRequested | None:
    """The request for what was meant for a goal, and is left over when the run has its result."""
    reached = [ended.attempt for goal in run.target.steps if (ended := reaching(run, goal))]
    used = {id for attempt in reached for id in (attempt.id, *attempt.uses)}
    holds = (hold for id, hold in run.holds.items() if reached and id not in used)
    unused = [h.ended.attempt.id for h in holds if h.part != "nothing" and not h.is_given_up]
    data = request(tree, run, unused, "the result doesn't use it") if unused else None
    return data if data and data["attempts"] else None


def at_the_end(tree: TreeState, run: RunState, stop: RunStopped) -> UndoRequested | None:
    """The request for all that a run can undo, before it stops without a result."""
    if in_doubt(tree, run):
        return None
    why = f"the run is {stop['status'].lower()}"
    data = request(tree, run, run.holds, why)
    return {**data, "stop": stop} if data["order"] else None


def next_undo(run: RunState) -> tuple[str, OfUndo]:
    """The run whose attempt is undone next, and the data of `undo_started`."""
    attempt = (hold := run.to_undo[run.undos_begun]).ended.attempt
    return hold.run_id, OfUndo(scope=UNDO + attempt.id, step=attempt.step, attempt=attempt.id)


def left_to_undo(tree: TreeState, run: RunState) -> list[Hold]:
    """The holds of a run and its descendants that no effect which stands relies on."""
    return [each for _, hold in _unprotected(tree, run) for each in _undoable(tree, hold)]


def in_doubt(tree: TreeState, run: RunState) -> list[str]:
    """The steps in a run and its descendants of which a person has yet to say what happened."""
    doubts = tree.doubts.items()
    return [step for (id, _), step in doubts if any(r is run for r in tree.lineage(tree.runs[id]))]


def _unprotected(tree: TreeState, run: RunState) -> Iterator[tuple[str, Hold]]:
    """What a committed step used stays. So it does for one that has acted, but has no result."""
    acted = (each for each in run.unsettled.values() if has_surely_acted(tree, run, each))
    used = {id for attempt in acted for id in attempt.uses}
    return ((id, hold) for id, hold in run.holds.items() if not (hold.is_kept or id in used))


def _undoable(tree: TreeState, hold: Hold) -> Iterator[Hold]:
    if hold.has_undo:
        yield hold
    for child in (tree.runs[id] for id in hold.children):
        # One that has completed with a commitment stands as a whole, or it would be run again.
        if not (child.status is Status.COMPLETED and child.commitments):
            yield from left_to_undo(tree, child)
