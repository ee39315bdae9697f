"""Tells the story of a run and its descendants."""

from collections.abc import Iterator

from goalward._declarations.vocabulary import Status
from goalward._journal.wording import brief, listed, setback_line
from goalward._kernel.state import Attempt, Ended, RunState, TreeState


def account_of(tree: TreeState, run: RunState) -> str:
    """How a run stands and why, then the steps that it has taken."""
    children: dict[tuple[str, str], list[RunState]] = {}
    for child in tree.runs.values():
        if child.parent:
            children.setdefault((child.parent.run, child.parent.scope), []).append(child)
    steps = list(_steps(run, children, 1))
    stop = run.stop or {}
    if run.status is Status.COMPLETED:
        return "\n".join([f"{run.path[-1]} completed. {stop['reason']}".strip(), *steps])
    headline = stop.get("explanation", f"{run.path[-1]} is running.")
    return "\n".join([headline, *(["", "Steps so far:", *steps] if steps else [])])


def _steps(
    run: RunState, children: dict[tuple[str, str], list[RunState]], depth: int
) -> Iterator[str]:
    ended = {e.attempt.id: (e.attempt, _outcome(run, e)) for e in run.history}
    live = {a.id: (a, "is paused" if a.waits_on else "is running") for a in run.attempts.values()}
    lines: dict[str, tuple[Attempt, str]] = ended | live
    for attempt, outcome in lines.values():
        yield f"{'  ' * depth}{attempt.step} {outcome}"
        for child in children.get((run.id, attempt.id), ()):
            yield f"{'  ' * (depth + 1)}{child.path[-1]} ({child.planner}): {child.status}"
            yield from _steps(child, children, depth + 2)
            if child.status is Status.STUCK and run.status is Status.COMPLETED:
                causes = (child.stop or {})["explanation"].splitlines()
                yield from (
                    f"{'  ' * (depth + 1)}{line}" for line in causes if line.startswith(" ")
                )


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
