"""The changes of state that several kinds of event share, each with the indexes that it keeps."""

from heapq import heappop

from goalward._declarations.vocabulary import Status
from goalward._journal.payloads import Error, RunStopped
from goalward._kernel.attempts import ENTERED, HANDOVER, Attempt, Calls
from goalward._kernel.fold_undo import drop_hold
from goalward._kernel.state import Asked, Ending, RunState, TreeState


def set_status(tree: TreeState, run: RunState, status: Status, stop: RunStopped | None) -> None:
    """Give a run a status, with the event that stopped it unless it is running."""
    if run.parent:
        tree.runs[run.parent["run"]].running_children += (stop is None) - (run.stop is None)
        if "limit" in run.parent and (stop is None) != (run.stop is None):
            share_out_work(tree, run, is_running=stop is None)
    if stop is None:
        tree.running[run.id] = run
    else:
        tree.running.pop(run.id, None)
    run.status, run.stop = status, stop


def share_out_work(tree: TreeState, item: RunState, *, is_running: bool) -> None:
    """Queue a batch's item or take it out, and put the first in line to work if there is room."""
    assert item.parent
    calls = calls_for(tree.runs[item.parent["run"]], item.parent["scope"])
    if is_running:
        calls.queued[item.id] = None
    else:
        calls.queued.pop(item.id, None)
        calls.at_work.pop(item.id, None)
    while calls.queued and len(calls.at_work) < item.parent["limit"]:
        calls.at_work[calls.queued.popitem(last=False)[0]] = None


def set_going(tree: TreeState, run: RunState, *, has_waited: bool) -> None:
    """Have a run and its ancestors running. Time spent stopped is not charged."""
    if tree.top.stop:
        tree.working_since = tree.now
    for each in tree.lineage(run):
        set_status(tree, each, Status.RUNNING, None)
        if has_waited:
            each.waited_at = tree.seq


def block(run: RunState, error: Error) -> None:
    """Have a run fail for a call that middleware has blocked, whatever its code makes of that."""
    ending = run.ending
    is_final = ending and ending.status in (Status.CANCELLED, Status.DECLINED)
    if not (is_final or (ending and "blocked" in (ending.error or ()))):
        run.queue, run.ending = [], Ending(Status.FAILED, error["message"], error=error)


def begin(tree: TreeState, run: RunState, attempt: Attempt) -> None:
    """Put an attempt under way, for the first time or again."""
    if tree.doubts or run.holds:
        tree.doubts.pop((run.id, attempt.id), None)
        drop_hold(run, attempt.id)
    run.starts += 1
    run.attempts[attempt.id] = run.by_step.setdefault(attempt.step, {})[attempt.id] = attempt
    run.working[attempt.id] = run.starts


def wake(run: RunState, attempt: str) -> None:
    """Put a suspended attempt to work again."""
    run.working[attempt] = run.waits.pop(attempt).place


def end(run: RunState, id: str) -> Attempt:
    """Take an attempt that has ended out of those under way."""
    attempt = run.attempts.pop(id)
    del run.by_step[attempt.step][id]
    if not run.by_step[attempt.step]:
        del run.by_step[attempt.step]
    if run.working.pop(id, None) is None:
        del run.waits[id]
    run.unwanted.discard(id)
    if run.live_children:
        children = run.calls_of(id).children.values()
        run.orphans.update((child, None) for child in children if child in run.live_children)
    return attempt


def calls_for(run: RunState, scope: str) -> Calls:
    """What an attempt or the planner has called so far, for adding to."""
    return run.calls.get(scope) or run.calls.setdefault(scope, Calls())


def note_call(calls: Calls, key: str) -> None:
    """Guarded code that hands over has run to its end, and so is in no doubt."""
    if key == HANDOVER and ENTERED in calls.entries:
        calls.entries[ENTERED].ended = ""


def close_question(tree: TreeState, asked: Asked) -> None:
    """Take a question out of those that are open."""
    asked.is_open = False
    for run in tree.lineage(tree.runs[asked.run_id]):
        del run.open_questions[asked.id]
    if asked.wait:
        tree.open_waits -= 1
        tree.listeners.pop(asked.id, None)
    while tree.deadlines and not tree.questions[tree.deadlines[0][1]].is_open:
        heappop(tree.deadlines)


def prepare_another_try(calls: Calls, *, keep_replies: bool = False) -> None:
    """Side effects that took place stand. Replies and errors are had anew, and children go on."""
    calls.reopen, calls.retries = set(calls.children.values()), 0
    if keep_replies:
        return
    # A call that failed, and went through when the code tried again, is not made a third time.
    last_success = dict(
        key.rsplit(":", 1) for key, call in calls.results.items() if "result" in call
    )
    for key, call in list(calls.results.items()):
        same, _, number = key.rpartition(":")
        is_made_good = same in last_success and int(number) < int(last_success[same])
        if "reply" in call or ("error" in call and not is_made_good):
            del calls.results[key]
