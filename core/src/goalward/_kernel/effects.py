"""Whether an attempt that has no result may have changed the world, itself or through children."""

from collections.abc import Iterator

from goalward._declarations.vocabulary import Status
from goalward._journal.payloads import StepFailed
from goalward._kernel.attempts import Attempt, Calls
from goalward._kernel.repeats import would_repeat_unseen
from goalward._kernel.state import RunState, TreeState


def outlasts_a_cancellation(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    """Whether an attempt is left to end, since what is to be undone depends on its outcome."""
    if tree.is_forced or attempt.id not in run.working or run.calls_of(attempt.id).live:
        return False
    return attempt.is_undoable or (attempt.effect == "guarded" and bool(tree.top.held))


def is_delicate(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    """Whether to cut an attempt off would put an outcome in doubt, or hide a child's failure."""
    if attempt.is_undoable and outlasts_a_cancellation(tree, run, attempt):
        return True
    is_working = attempt.effect and attempt.id in run.working
    children = tree.children_of(run, attempt.id) if is_working else ()
    if any(child.unsettled and child.status is not Status.CANCELLED for child in children):
        return True
    below = (each for each in _attempts_below(tree, run, attempt) if each[1].effect)
    return any(
        each.id in owner.working and owner.calls_of(each.id).is_in_doubt
        for owner, each in ((run, attempt), *below)
    )


def asks_about_doubt(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    """Whether an attempt, or one below it, waits for a person to say if it took effect."""
    attempts = ((run, attempt), *_attempts_below(tree, run, attempt))
    asked = (id for r, a in attempts if a.effect for id in r.calls_of(a.id).questions.values())
    return any(id in run.open_questions and tree.questions[id].is_doubt for id in asked)


def may_have_acted(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    """Whether another route, in place of an attempt that is under way, might repeat an effect."""
    calls = run.calls_of(attempt.id)
    is_in_own_code = attempt.id in run.working and not calls.has_handed_over
    if attempt.effect and (is_in_own_code or calls.entries):
        return True
    return _children_hold(tree, run, attempt)


def holds_effects(tree: TreeState, run: RunState) -> bool:
    """Whether a run has made, or may have made, a change that its parent must not route around."""
    if run.commitments or run.unsettled or "left" in (run.stop or ()):
        return True
    return any(may_have_acted(tree, run, attempt) for attempt in run.attempts.values())


def has_run_a_gated_tool(calls: Calls) -> bool:
    """Whether a tool that a person approved has begun, and has not raised."""
    gated = (key for key, entry in calls.entries.items() if entry.is_tool)
    ends = (calls.results.get(key, ()) for key in gated)
    return any("error" not in end or "stopped" in end for end in ends)  # by middleware, after it


def has_surely_acted(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    """Whether an attempt with no result is known to have had an effect that can't be undone."""
    calls = run.calls_of(attempt.id)
    if any(e.is_tool and "result" in calls.results.get(k, ()) for k, e in calls.entries.items()):
        return True
    children = tree.children_of(run, attempt.id)
    below = ((child, each) for child in children for each in child.unsettled.values())
    has_committed = calls.has_returned or any(child.commitments for child in children)
    return has_committed or any(has_surely_acted(tree, *each) for each in below)


def would_repeat(tree: TreeState, run: RunState, attempt: Attempt) -> Attempt | None:
    """An attempt that this one redoes, and whose recorded effects it can't see."""
    if unseen := would_repeat_unseen(tree, run, attempt):
        return unseen
    # The steps of a child that is started in another's place keep their keys, or ask themselves.
    repeated = run.repeats.get(attempt.id)
    for other in (
        each for each in run.unsettled.values() if not repeated or each.id != repeated.id
    ):
        has_acted = run.calls_of(other.id).entries or _children_hold(tree, run, other)
        if has_acted and attempt.redoes(other, run.board):
            return other
    return None


def cancelled(tree: TreeState, run: RunState, attempt: Attempt, why: str) -> StepFailed:
    """The failure of an attempt that is cut off, marked if it may have taken effect."""
    data = StepFailed(
        step=attempt.step, attempt=attempt.id, status="cancelled", error={"message": why}
    )
    is_at_work = attempt.is_undoable and attempt.id in run.working
    if run.calls_of(attempt.id).is_in_doubt:
        message = f"{why} It had begun, and may have taken effect."
        data["error"] = {"message": message, "in_doubt": True}
    elif is_at_work and not run.calls_of(attempt.id).live:
        data["error"] = {"message": f"{why} It was cut off with no result, so it can't be undone."}
    if may_have_acted(tree, run, attempt):
        data["unsettled"] = True
    return data


def judged(tree: TreeState, run: RunState, failure: StepFailed) -> StepFailed:
    """A step's failure, marked if the step may have taken effect.

    The failure is `harmless` if the step's own code had no part in it.
    """
    attempt, status, data = run.attempts[failure["attempt"]], failure["status"], failure.copy()
    calls = run.calls_of(attempt.id)
    is_excused = status == "declined" or "did_nothing" in failure or "lapsed" in failure
    # The end of an attempt cancels its children, which may be in a guarded action too.
    below = (owner.calls_of(each.id) for owner, each in _attempts_below(tree, run, attempt))
    is_in_doubt = not is_excused and any(each.is_in_doubt for each in (calls, *below))
    if is_in_doubt or "in_doubt" in failure["error"]:
        data["status"] = status if status == "declined" else "failed"
        data["error"] = {**failure["error"], "in_doubt": True}
        data["unsettled"] = True
        if attempt.effect and status != "declined":
            data["halts"] = True
        else:
            data["stops"] = True
        return data
    has_acted = attempt.effect or any(entry.is_tool for entry in calls.entries.values())
    is_own = status == "failed" and "harmless" not in failure and has_acted
    # A refusal that comes after guarded code, or a step's word, doesn't undo what has been done.
    is_too_late = calls.has_returned or (status == "declined" and attempt.effect and calls.entries)
    if is_own or is_too_late or has_run_a_gated_tool(calls) or _children_hold(tree, run, attempt):
        data["status"] = status if status in ("failed", "declined") else "stuck"
        data["halts"] = data["unsettled"] = True
        data.pop("did_nothing", None)
    return data


def _children_hold(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    children = tree.children_of(run, attempt.id)
    if attempt.effect == "guarded":  # Whatever was done under its approval is its own effect.
        done = (ended for child in children for ended in child.history if ended.status == "done")
        if any(ended.attempt.effect for ended in done):
            return True
    return any(holds_effects(tree, child) for child in children)


def _attempts_below(
    tree: TreeState, run: RunState, attempt: Attempt
) -> Iterator[tuple[RunState, Attempt]]:
    for child in tree.children_of(run, attempt.id):
        for each in child.attempts.values():
            yield child, each
            yield from _attempts_below(tree, child, each)
