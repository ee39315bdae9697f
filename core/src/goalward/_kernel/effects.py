"""Whether an attempt that has no result may have changed the world, itself or through children."""

from collections.abc import Iterator

from goalward._declarations.vocabulary import Status
from goalward._journal.events import Data
from goalward._kernel.fold_calls import entry_mark
from goalward._kernel.state import ENTERED, HANDOVER, Attempt, RunState, TreeState


def is_in_doubt(run: RunState, attempt: str) -> bool:
    """Whether guarded code, a gated tool or a `ctx.once` function has begun, and not ended."""
    return ENTERED in run.calls.get(attempt, ()) or has_unended_calls(run, attempt)


def has_unended_calls(run: RunState, attempt: str) -> bool:
    """Whether a gated tool or a `ctx.once` function has begun, and not ended."""
    calls, prefix = run.calls.get(attempt, {}), entry_mark("")
    return any(key.startswith(prefix) and "ended" not in call for key, call in calls.items())


def is_delicate(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    """Whether to cut an attempt off would put an outcome in doubt, or hide a child's failure."""
    children = children_of(tree, run, attempt.id) if attempt.effect and not attempt.waits_on else ()
    if any(child.unsettled and child.status is not Status.CANCELLED for child in children):
        return True
    below = (each for each in _attempts_below(tree, run, attempt) if each[1].effect)
    at_work = ((owner, a) for owner, a in ((run, attempt), *below) if not a.waits_on)
    return any(is_in_doubt(owner, each.id) for owner, each in at_work)


def asks_about_doubt(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    """Whether an attempt, or one below it, waits for a person to say if it took effect."""
    below = (a for _, a in _attempts_below(tree, run, attempt))
    causes = (cause for each in (attempt, *below) if each.effect for cause in each.waits_on)
    return any(c in tree.questions and tree.questions[c].data["kind"] == "doubt" for c in causes)


def may_have_acted(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    """Whether another route, in place of an attempt that is under way, might repeat an effect."""
    calls = run.calls.get(attempt.id, {})
    if attempt.effect and not attempt.waits_on and HANDOVER not in calls:
        return True
    return (bool(attempt.effect) and has_left_traces(run, attempt.id)) or _children_hold(
        tree, run, attempt
    )


def has_left_traces(run: RunState, attempt: str) -> bool:
    """Whether an attempt has begun anything that is guarded, gated or done once."""
    return any(key.startswith(ENTERED) for key in run.calls.get(attempt, ()))


def children_of(tree: TreeState, run: RunState, attempt: str) -> list[RunState]:
    """The runs that an attempt has started."""
    return [tree.runs[c["child"]] for c in run.calls.get(attempt, {}).values() if "child" in c]


def holds_effects(tree: TreeState, run: RunState) -> bool:
    """Whether a run has made, or may have made, a change that its parent must not route around."""
    if run.commitments or run.unsettled:
        return True
    return any(may_have_acted(tree, run, attempt) for attempt in run.attempts.values())


def judged(tree: TreeState, run: RunState, failure: Data) -> Data:
    """The data of `step_failed`, marked if the step may have taken effect.

    The failure is `harmless` if the step's own code had no part in it.
    """
    attempt, status = run.attempts[failure["attempt"]], failure["status"]
    is_own = status == "failed" and "harmless" not in failure
    is_excused = status == "declined" or "did_nothing" in failure or "lapsed" in failure
    # The end of an attempt cancels its children, which may be in a guarded action too.
    below = ((owner, each.id) for owner, each in _attempts_below(tree, run, attempt))
    doubts = [is_in_doubt(*each) for each in ((run, attempt.id), *below)]
    if "in_doubt" in failure["error"] or (any(doubts) and not is_excused):
        error = failure["error"] | {"in_doubt": True}
        status = status if status == "declined" else "failed"
        how = "halts" if attempt.effect and status == "failed" else "stops"
        return failure | {"status": status, "error": error, how: True, "unsettled": True}
    calls = run.calls.get(attempt.id, {}).values()
    has_acted = attempt.effect or any("tool" in call and "count" in call for call in calls)
    if (is_own and has_acted) or _children_hold(tree, run, attempt):
        status = status if status in ("failed", "declined") else "stuck"
        settled = {key: part for key, part in failure.items() if key != "did_nothing"}
        return settled | {"status": status, "halts": True, "unsettled": True}
    return failure


def _children_hold(tree: TreeState, run: RunState, attempt: Attempt) -> bool:
    children = children_of(tree, run, attempt.id)
    if attempt.effect == "guarded":  # Whatever was done under its approval is its own effect.
        done = (ended for child in children for ended in child.history if ended.status == "done")
        if any(ended.attempt.effect for ended in done):
            return True
    return any(holds_effects(tree, child) for child in children)


def _attempts_below(
    tree: TreeState, run: RunState, attempt: Attempt
) -> Iterator[tuple[RunState, Attempt]]:
    for child in children_of(tree, run, attempt.id):
        for each in child.attempts.values():
            yield child, each
            yield from _attempts_below(tree, child, each)
