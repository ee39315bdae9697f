"""Applies the events by which runs start, stop and go on."""

from goalward._declarations.blueprint import Target
from goalward._declarations.values import Record
from goalward._declarations.vocabulary import Budget, Status
from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import CancelRequested, RunResumed, RunStopped
from goalward._kernel.attempts import BUDGET, CHILDREN
from goalward._kernel.board import Value
from goalward._kernel.fold_undo import note_outdated, take_back
from goalward._kernel.repeats import match_child, note_what_may_repeat
from goalward._kernel.state import FINAL, PAUSED, Ending, RunState, TreeState
from goalward._kernel.transitions import (
    begin,
    block,
    calls_for,
    note_call,
    set_going,
    set_status,
    share_out_work,
    wake,
)


def run_started(tree: TreeState, event: Event) -> None:
    """Add a run. A child starts with a copy of what its parent has bound."""
    payload = payload_of(event)
    assert payload[0] == "run_started"
    data, id = payload[1], event.run_id
    parent, target = data.get("parent"), Target(tuple(data["goals"]), tuple(data["goal_keys"]))
    bound = {**tree.runs[parent["run"]].bound} if parent else {}
    run = tree.runs[id] = tree.running[id] = RunState(
        id, len(tree.runs), event.path, data["planner"], target, parent, data.get("instance"), bound
    )
    run.costs = data.get("costs")
    _give(tree, run, data["inputs"])
    if parent:
        tree.runs[parent["run"]].children.append(id)
        tree.runs[parent["run"]].running_children += 1
        calls_for(tree.runs[parent["run"]], parent["scope"]).results[parent["call"]] = data
        _attach(tree, run)
        match_child(tree, run, parent, data)
        if "limit" in parent:
            share_out_work(tree, run, is_running=True)
    else:
        tree.root, tree.caller, tree.working_since = id, data["caller"], event.at
        tree.budget = Budget(**data["budget"]) if data["budget"] else tree.budget


def forgive_time_cut_off(tree: TreeState, resumed: Event) -> None:
    """A tree whose process died is charged only for the time until its last event."""
    if resumed.run_id == tree.root and tree.top.status is Status.RUNNING:
        _charge_for_time(tree)
        tree.working_since = resumed.at
        tree.takeovers += 1


def run_resumed(tree: TreeState, run: RunState, data: RunResumed) -> None:
    """Reopen a run's failed steps, give it new inputs, and ask its planner again."""
    was_cut_off = run.status is Status.RUNNING
    run.worked_out.clear()
    if not was_cut_off:
        tree.round, tree.is_forced = tree.round + 1, False
        if _goes_on_undoing(tree, run):
            return
        _reopen(tree, run)
    if data["inputs"]:
        _give(tree, run, data["inputs"])
        run.board.retire(data["replaces"], data["stale"])
        run.unwanted.update(data.get("drops", ()))
        if data["replaces"]:  # A start that was asked for may have been handed the old values.
            run.queue.clear()
            take_back(run, data.get("again", ()))
            note_outdated(run)
    if data["inputs"] or not was_cut_off:
        run.turn, run.plan = run.turn + 1, None
    if data["budget"]:
        tree.budget, tree.unpriced = Budget(**data["budget"]), None
    _attach(tree, run)
    set_going(tree, run, has_waited=not was_cut_off)
    for each in tree.subtree(run):
        if each.status in PAUSED or each.status is Status.RUNNING:
            set_status(tree, each, Status.RUNNING, None)
            each.planner_refusal = None
            for id in [id for id, wait in each.waits.items() if BUDGET in wait.on]:
                wake(each, id)


def run_stopped(tree: TreeState, run: RunState, data: RunStopped) -> None:
    """Give a run its status. Unless it has only paused, its parent stops waiting for it."""
    set_status(tree, run, Status(data["status"]), data)
    run.ending = None
    if run.parent is None:
        _charge_for_time(tree)
        tree.takeovers = 0
    elif run.status not in PAUSED:
        parent, scope = tree.runs[run.parent["run"]], run.parent["scope"]
        parent.live_children.pop(run.id, None)
        parent.orphans.pop(run.id, None)
        (live := parent.calls_of(scope).live).discard(run.id)
        if (error := data.get("error")) and "blocked" in error and not parent.stop:
            block(parent, error)
        if wait := parent.waits.get(scope):
            if (join := wait.joins.get(run.id)) is not None:
                join.discard(run.id)
            is_joined = join is not None and not (join and run.status is Status.COMPLETED)
            if is_joined or run.id in wait.on or (CHILDREN in wait.on and not live):
                wake(parent, scope)


def cancel_requested(tree: TreeState, run: RunState, data: CancelRequested) -> None:
    """Have a run stop its steps, and then itself."""
    if "forced" in data:
        tree.is_forced = True
        return
    if not run.parent:
        tree.round += 1
        tree.doubts.clear()
        if _goes_on_undoing(tree, run):
            return
    run.ending = Ending(Status.CANCELLED, data["reason"])
    run.queue.clear()
    if run.parent:
        tree.runs[run.parent["run"]].orphans.pop(run.id, None)
    set_going(tree, run, has_waited=False)


def _give(tree: TreeState, run: RunState, inputs: list[Record]) -> None:
    for place, record in enumerate(inputs):
        run.board.add(Value(f"{tree.seq}.{place}", tree.seq, record, place=place))


def _attach(tree: TreeState, child: RunState) -> None:
    if child.parent:
        parent = tree.runs[child.parent["run"]]
        calls = calls_for(parent, child.parent["scope"])
        calls.children[child.parent["call"]] = child.id
        calls.reopen.discard(child.id)
        calls.live.add(child.id)
        note_call(calls, child.parent["call"])
        parent.live_children[child.id] = None


def _goes_on_undoing(tree: TreeState, run: RunState) -> bool:
    """A root that has ended for good only tries its undos again, and then ends as before."""
    if run.parent or run.status not in FINAL:
        return False
    run.ending = Ending(run.status, stop=run.stop)
    set_going(tree, run, has_waited=False)
    return True


def _reopen(tree: TreeState, run: RunState) -> None:
    """A refusal stands. A step whose outcome is in doubt is settled before anything is planned."""
    for past in run.past.values():
        if past.closed and past.closed.status != "declined":
            past.closed = None
        for ended in list(past.setbacks.values()):
            if ended.error and ended.error.get("in_doubt"):
                del past.setbacks[ended.attempt.id]
                begin(tree, run, ended.attempt)
    note_what_may_repeat(run)
    take_back(run, run.owed)
    run.taken_back, run.owed = run.taken_back.union(run.owed), ()
    run.outdated.update((id, None) for id, hold in run.holds.items() if hold.is_given_up)
    for name, known in run.verdicts.items():
        run.verdicts[name] = {
            ids: v for ids, v in known.items() if "error" not in v.data and "afresh" not in v.data
        }


def _charge_for_time(tree: TreeState) -> None:
    tree.seconds_before += (tree.now - tree.working_since).total_seconds()
