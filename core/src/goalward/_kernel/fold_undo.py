"""Applies the events of undoing, and keeps track of what could be undone."""

from collections.abc import Collection, Iterable, Iterator

from goalward._declarations.vocabulary import Status
from goalward._journal import payloads
from goalward._kernel.attempts import UNDO, Ended, Hold
from goalward._kernel.state import Ending, RunState, TreeState


def add_hold(tree: TreeState, run: RunState, ended: Ended, *, has_undo: bool) -> Hold | None:
    """Note an attempt that has just ended, if it or its children have something to undo."""
    attempt = ended.attempt
    children = [child.id for child in tree.children_of(run, attempt.id) if child.held]
    if not (has_undo or children):
        return None
    hold = Hold(run.id, ended, tree.seq, has_undo, children)
    run.holds[attempt.id] = run.holds_by_step.setdefault(attempt.step, {})[attempt.id] = hold
    for each in tree.lineage(run) if has_undo else ():
        each.held[attempt.step] = each.held.get(attempt.step, 0) + 1
    return hold


def drop_hold(run: RunState, id: str) -> None:
    """Forget a hold, if there is one."""
    if hold := run.holds.pop(id, None):
        del run.holds_by_step[hold.ended.attempt.step][id]
        run.outdated.pop(id, None)


def note_outdated(run: RunState) -> None:
    """Mark the holds of which a revision has left nothing, not even a revised result."""
    board, carried = run.board, None
    for id, hold in run.holds.items():
        own = [value for value in hold.ended.values if value]
        is_whole = any(value not in board.retired for value in own)
        if hold.is_kept or hold.is_given_up or hold.ended.status != "done" or is_whole:
            continue
        if carried is None:
            carried = {id for values in board.fresh.values() for v in values for id in v.carries}
        is_stale = any(board.retired[value] == "stale" for value in own)
        if id not in carried and (is_stale or hold.ended.attempt.is_outdated(board)):
            run.outdated[id] = None


def in_effect(tree: TreeState, holds: Iterable[Hold]) -> Iterator[Hold]:
    """Those of some holds, and of the holds below them, whose undo has yet to succeed."""
    for hold in holds:
        if hold.has_undo:
            yield hold
        for child in hold.children:
            yield from in_effect(tree, tree.runs[child].holds.values())


def take_back(run: RunState, attempts: Collection[str]) -> None:
    """Have some returns no longer count, so that their steps can run again."""
    ids = set(attempts)
    for past in run.past.values() if ids else ():
        kept = [ended for ended in past.returns if ended.attempt.id not in ids]
        past.taken_back += len(past.returns) - len(kept)
        past.returns = kept


def undo_requested(tree: TreeState, run: RunState, data: payloads.UndoRequested) -> None:
    """Take some results off the board, and line up their undos."""
    run.to_undo, run.undos_begun = tuple(tree.runs[r].holds[id] for r, id in data["order"]), 0
    run.outdated.clear()
    for id in data["attempts"]:
        run.holds[id].is_given_up = True
    for hold in run.to_undo:
        _forget_completed_children(tree, run, hold)
    run.board.retire((), data["stale"])
    run.owed += tuple(data["again"])
    if stop := data.get("stop"):
        run.queue, run.ending = [], Ending(Status(stop["status"]), stop=stop)
    else:
        run.turn, run.plan, run.surprised_at = run.turn + 1, None, tree.seq


def undo_started(tree: TreeState, run: RunState, data: payloads.OfUndo) -> None:
    """Begin the next undo."""
    owner = _owner(tree, run)
    owner.undoing = run.holds[data["attempt"]]
    owner.undos_begun += 1


def undo_finished(tree: TreeState, run: RunState, data: payloads.OfUndo) -> None:
    """Strike off an attempt's effect."""
    hold, step = run.holds[data["attempt"]], data["step"]
    hold.has_undo, hold.error = False, None
    for each in tree.lineage(run):
        each.undone[tree.seq] = step
        each.held[step] -= 1
        if not each.held[step]:
            del each.held[step]
    run.calls.pop(data["scope"], None)
    _end(tree, _owner(tree, run))


def undo_failed(tree: TreeState, run: RunState, data: payloads.UndoFailed) -> None:
    """Leave an effect for the next round. Meanwhile nothing may take its place."""
    hold, owner = run.holds[data["attempt"]], _owner(tree, run)
    hold.tried_in, hold.error = tree.round, data["error"]
    if calls := run.calls.get(UNDO + data["attempt"]):
        # Whoever starts the next round has been told of any call that was cut off.
        calls.entries, calls.retries = {}, 0
    if not owner.ending or owner.ending.soft or owner.ending.status is Status.COMPLETED:
        reason = f"{data['step']} could not be undone."
        owner.ending = Ending(Status.FAILED, reason, error=data["error"], drains=True)
        owner.queue.clear()
    _end(tree, owner)


def _owner(tree: TreeState, run: RunState) -> RunState:
    """A run that has stopped has its steps undone by the nearest ancestor that hasn't."""
    return next(each for each in tree.lineage(run) if not each.stop)


def _end(tree: TreeState, owner: RunState) -> None:
    owner.undoing, tree.takeovers = None, 0
    if owner.undos_begun == len(owner.to_undo):
        owner.to_undo = ()
        for id, hold in list(owner.holds.items()):
            if hold.is_given_up and not any(in_effect(tree, [hold])):
                drop_hold(owner, id)


def _forget_completed_children(tree: TreeState, owner: RunState, hold: Hold) -> None:
    """Their results no longer stand, so a step that is tried again has to start them anew."""
    for run in tree.lineage(tree.runs[hold.run_id]):
        if run is owner or not run.parent:
            return
        calls = tree.runs[run.parent["run"]].calls_of(run.parent["scope"])
        if run.status is Status.COMPLETED and calls.children.get(run.parent["call"]) == run.id:
            del calls.children[run.parent["call"]], calls.results[run.parent["call"]]
