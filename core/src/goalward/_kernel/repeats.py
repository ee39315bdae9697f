"""After an undo and a resume, a step that has no undo may run again while its effect still stands.

It then keeps its idempotency key, at any depth, so that the effect can be known for a repeat.
"""

from collections.abc import Iterator

from goalward._journal.payloads import Parent, RunStarted
from goalward._kernel.attempts import Attempt
from goalward._kernel.state import RunState, TreeState


def note_what_may_repeat(run: RunState) -> None:
    """On a resume, list the attempts that have ended on results which have been undone."""
    owed = set(run.owed)
    for ended in run.history if owed else ():
        attempt = ended.attempt
        is_unsettled = attempt.id in run.unsettled and not owed.isdisjoint(attempt.uses)
        if attempt.id in owed or is_unsettled:
            run.repeatable.setdefault(attempt.step, {})[attempt.id] = attempt


def match_attempt(run: RunState, attempt: Attempt) -> None:
    """Pair a new attempt with the oldest that differs from it only by inputs that went stale."""
    waiting, retired = run.repeatable.get(attempt.step, {}), run.board.retired
    for other in waiting.values():
        changed = (ids for name, ids in other.inputs.items() if ids != attempt.inputs.get(name))
        if all(any(retired.get(id) == "stale" for id in ids) for ids in changed):
            run.repeats[attempt.id] = waiting.pop(other.id)
            return


def match_child(tree: TreeState, child: RunState, parent: Parent, data: RunStarted) -> None:
    """Pair a new child with the one that the same call of the same step has started before."""
    run, call = tree.runs[parent["run"]], parent["call"]
    # An item is known by its own value too, as the list may have changed.
    mark = data["agent"], data["inputs"][-1]["data"] if "items" in parent else None
    attempt = run.attempts.get(parent["scope"]) if tree.round else None
    for owner, each in [(run, attempt), *earlier(tree, run, attempt)] if attempt else ():
        id, its_mark = owner.started.get((each.id, call), ("", None))
        if its_mark == mark:
            child.replaces = id
            break
    run.started[parent["scope"], call] = child.id, mark


def earlier(tree: TreeState, run: RunState, attempt: Attempt) -> Iterator[tuple[RunState, Attempt]]:
    """The attempts that one repeats, each with its run, from the latest to the first."""
    while True:
        while attempt.id in run.repeats:
            attempt = run.repeats[attempt.id]
            yield run, attempt
        if not run.replaces:
            return
        run = tree.runs[run.replaces]
        if found := next((e.attempt for e in run.history if e.attempt.id == attempt.id), None):
            yield run, found


def idempotency_key(tree: TreeState, run: RunState, scope: str) -> str:
    """An attempt's own, unless it repeats one whose effect has not been undone."""
    attempt = run.attempts.get(scope)
    for owner, each in earlier(tree, run, attempt) if attempt else ():
        if each.is_undoable:
            break
        run, scope = owner, each.id
    return f"{run.id}/{scope}"


def would_repeat_unseen(tree: TreeState, run: RunState, attempt: Attempt) -> Attempt | None:
    """An earlier attempt whose `ctx.once`, gated tools or awaited children no key can stand for."""
    for owner, each in earlier(tree, run, attempt):
        if each.is_undoable:
            break
        calls = owner.calls_of(each.id)
        if each.id in owner.had_own_effects or (each.effect and calls.has_own_effects):
            return each
    return None
