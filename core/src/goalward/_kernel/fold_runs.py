"""Applies the events by which runs start, stop and go on."""

from goalward._declarations.blueprint import Target
from goalward._declarations.vocabulary import Budget, Status
from goalward._journal.events import Event
from goalward._kernel.board import Board, Value
from goalward._kernel.fold_calls import set_going, with_call, with_runs, woken
from goalward._kernel.fold_steps import taken_up
from goalward._kernel.state import (
    BUDGET,
    PAUSED,
    Ending,
    Parent,
    RunState,
    TreeState,
    evolve,
    without,
)


def run_started(tree: TreeState, event: Event) -> TreeState:
    """Add a run. A child starts with a copy of what its parent has bound."""
    data = event.data
    parent = Parent(**data["parent"]) if "parent" in data else None
    tree = tree.copy()
    if parent is None:
        tree.root, tree.caller, tree.working_since = event.run_id, data["caller"], event.at
        tree.budget = Budget(**data["budget"]) if data["budget"] else tree.budget
    run = RunState(
        event.run_id,
        event.path,
        data["planner"],
        Target(tuple(data["goals"]), tuple(data["goal_keys"])),
        parent,
        Board().adding(_given(event)),
        tree.runs[parent.run].bound if parent else {},
        data.get("instance"),
    )
    tree.runs = {**tree.runs, run.id: run}
    return _attached(tree, run)


def run_resumed(tree: TreeState, event: Event) -> TreeState:
    """Reopen a run's failed steps, give it new inputs, and ask its planner again."""
    run, data = tree.runs[event.run_id], event.data
    was_cut_off = run.status is Status.RUNNING
    if was_cut_off and not run.parent:
        tree = evolve(_charged_for_time(tree, event, until_last_event=True), working_since=event.at)
    if not was_cut_off:
        run = _reopened(run)
    if data["inputs"]:
        board = run.board.adding(_given(event)).retiring(data["replaces"], data["stale"])
        # A start that was asked for on the old values may have been handed some of them.
        run = evolve(run, board=board, queue=() if data["replaces"] else run.queue)
    if data["inputs"] or not was_cut_off:
        run = evolve(run, turn=run.turn + 1, plan=None)
    if data["budget"]:
        tree = evolve(tree, budget=Budget(**data["budget"]), unpriced=None)
    tree = set_going(_attached(with_runs(tree, run), run), run.id, event)
    live = [r for r in tree.subtree(run.id) if r.status in PAUSED or r.status is Status.RUNNING]
    going = (evolve(r, status=Status.RUNNING, stop=None, planner_refusal=None) for r in live)
    return with_runs(tree, *(woken(r, BUDGET) for r in going))


def run_stopped(tree: TreeState, event: Event) -> TreeState:
    """Give a run its status. Unless it has only paused, its parent stops waiting for it."""
    status = Status(event.data["status"])
    run = evolve(tree.runs[event.run_id], status=status, stop=event.data, ending=None)
    tree = evolve(tree, runs={**tree.runs, run.id: run})
    if run.parent is None:
        return _charged_for_time(tree, event)
    if status in PAUSED:
        return tree
    parent = tree.runs[run.parent.run]
    parent = evolve(parent, live_children=without(parent.live_children, run.id))
    return with_runs(tree, woken(parent, run.id))


def cancel_requested(tree: TreeState, event: Event) -> TreeState:
    """Have a run stop its steps, and then itself."""
    ending = Ending(Status.CANCELLED, event.data["reason"])
    run = evolve(tree.runs[event.run_id], ending=ending, queue=())
    return set_going(with_runs(tree, run), run.id, event)


def _given(event: Event) -> list[Value]:
    records = enumerate(event.data["inputs"])
    return [Value(f"{event.seq}.{at}", event.seq, record, place=at) for at, record in records]


def _attached(tree: TreeState, child: RunState) -> TreeState:
    if child.parent is None:
        return tree
    parent_id, scope, call = child.parent
    parent = with_call(tree.runs[parent_id], scope, call, {"child": child.id})
    return with_runs(tree, evolve(parent, live_children={**parent.live_children, child.id: scope}))


def _reopened(run: RunState) -> RunState:
    """A refusal stands. A step whose outcome is in doubt is settled before anything is planned."""
    pasts = {
        step: past
        if past.closed and past.closed.status == "declined"
        else past._replace(closed=None)
        for step, past in run.past.items()
    }
    verdicts = {key: verdict for key, verdict in run.verdicts.items() if "error" not in verdict}
    run = evolve(run, past=pasts, verdicts=verdicts)
    for ended in (ended for past in pasts.values() for ended in past.setbacks):
        if ended.error and ended.error.get("in_doubt"):
            attempts = {**run.attempts, ended.attempt.id: ended.attempt}
            run = evolve(run, attempts=attempts, past=taken_up(run.past, ended.attempt))
    return run


def _charged_for_time(
    tree: TreeState, event: Event, *, until_last_event: bool = False
) -> TreeState:
    worked = (tree.now if until_last_event else event.at) - tree.working_since
    return evolve(tree, seconds_before=tree.seconds_before + worked.total_seconds())
