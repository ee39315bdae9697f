"""Tells the story of a run and its descendants."""

from collections.abc import Iterator

from goalward._declarations.vocabulary import Status
from goalward._journal.wording import brief, listed, setback_line, undone_line
from goalward._kernel.attempts import Ended
from goalward._kernel.explaining.explanation import Explanation
from goalward._kernel.state import RunState, TreeState


def account_of(tree: TreeState, run: RunState) -> str:
    """How a run stands and why, then the steps that it has taken."""
    steps = list(_steps(tree, run, 1))
    if run.stop and run.status is Status.COMPLETED:
        undone = undone_line(run.undone.values())
        return "\n".join(
            [f"{run.path[-1]} completed. {run.stop['reason']}".strip(), *steps, *undone]
        )
    headline = run.stop["explanation"] if run.stop else f"{run.path[-1]} is running."
    return "\n".join([headline, *(["", "Steps so far:", *steps] if steps else [])])


def _steps(tree: TreeState, run: RunState, depth: int) -> Iterator[str]:
    children: dict[str, list[RunState]] = {}
    for child in (tree.runs[id] for id in run.children):
        children.setdefault(child.parent["scope"] if child.parent else "", []).append(child)
    ended = {e.attempt.id: (e.attempt, _outcome(run, e)) for e in run.history}
    live = {
        id: (a, "is paused" if id in run.waits else "is running") for id, a in run.attempts.items()
    }
    for attempt, outcome in (ended | live).values():
        yield f"{'  ' * depth}{attempt.step} {outcome}"
        below = children.get(attempt.id, [])
        if items := below and below[0].parent and below[0].parent.get("items"):
            done = sum(child.status is Status.COMPLETED for child in below)
            yield f"{'  ' * (depth + 1)}{done} of {items} items completed"
            below = [child for child in below if child.status is not Status.COMPLETED]
        for child in below:
            yield f"{'  ' * (depth + 1)}{child.path[-1]} ({child.planner}): {child.status}"
            yield from _steps(tree, child, depth + 2)
            if child.stop and child.status is Status.STUCK and run.status is Status.COMPLETED:
                causes = Explanation.of(child.stop).cause_lines()
                yield from (f"{'  ' * (depth + 1)}{line}" for line in causes)


def _outcome(run: RunState, ended: Ended) -> str:
    if ended.error:
        return setback_line(ended.status, ended.error)
    retired = run.board.retired
    made = [
        brief(run.board.values[id].record) + (f" (now {retired[id]})" if id in retired else "")
        for id in ended.values
        if id
    ]
    return f"→ {listed(made)}" if made else "→ None"
