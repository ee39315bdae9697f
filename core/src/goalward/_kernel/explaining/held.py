"""Says which of a stopped run's effects have been undone, and which are still held."""

from goalward._declarations.vocabulary import Status
from goalward._journal.payloads import RunStopped
from goalward._journal.wording import listed, setback_line, undone_line
from goalward._kernel import undoing
from goalward._kernel.explaining.explanation import Explanation
from goalward._kernel.state import FINAL, PAUSED, RunState, TreeState

_FAILURES_LISTED = 10


def with_effects(tree: TreeState, run: RunState, stop: RunStopped) -> RunStopped:
    """The data of `run_stopped`, with its `effects`, and whether any is `left` to undo."""
    status = Status(stop["status"])
    if status is Status.COMPLETED or not (run.held or run.undone):
        return stop
    if status in PAUSED:
        lines, is_left = [f"Held meanwhile: {listed(run.held)}."] * bool(run.held), False
    else:
        lines, is_left = _at_the_end(tree, run, status)
    text = Explanation.of(stop)._replace(effects=lines).text()
    data: RunStopped = {**stop, "effects": lines, "explanation": text, "left": True}
    if not is_left:
        del data["left"]
    return data


def _at_the_end(tree: TreeState, run: RunState, status: Status) -> tuple[list[str], bool]:
    lines = undone_line(run.undone.values())
    left = undoing.left_to_undo(tree, run)
    names = [hold.ended.attempt.step for hold in left]
    if left and (doubts := undoing.in_doubt(tree, run)):
        resume = "" if status in FINAL else "resume the run and say what happened, or "
        lines.append(f"Held, as {doubts[0]} may have taken effect: {listed(names)}.")
        lines.append(f"Check, then {resume}cancel the run to undo that.")
    elif left:
        lines += (
            f"Still in effect: {name}, whose undo {setback_line('failed', hold.error or {})}"
            for name, hold in list(zip(names, left, strict=True))[:_FAILURES_LISTED]
        )
        more = f" There are {len(left)} in all." * (len(left) > _FAILURES_LISTED)
        lines.append(f"Resume or cancel the run to try the undo again.{more}")
    if kept := [step for step, count in run.held.items() if count > names.count(step)]:
        users = listed(step for each in tree.subtree(run) for step in each.commitments) or "a step"
        lines.append(f"Kept, as {users} used them and can't be undone: {listed(kept)}.")
    return lines, bool(left)
