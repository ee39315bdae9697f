"""The status that a run stops in, and the account that it gives of itself."""

from collections.abc import Callable

from goalward._declarations.vocabulary import Status
from goalward._kernel.dead_ends import dead_end
from goalward._kernel.events import Data
from goalward._kernel.prospects import describe_setback
from goalward._kernel.state import Ending, RunState, Setup, TreeState


def ended(
    tree: TreeState, run: RunState, ending: Ending, setup_of: Callable[[RunState], Setup]
) -> Data:
    """The data of `run_stopped`, for a run that has come to its end."""
    agent = run.path[-1]
    if ending.status is Status.COMPLETED:
        return {"status": ending.status.value, "result": ending.result, "reason": ending.reason}
    if ending.soft:
        status, error = _after_giving_up(run)
        explanation, causes = dead_end(run, setup_of(run), ending.reason)
        return _stop(status, explanation, error) | {"causes": causes}
    if ending.status is Status.CANCELLED:
        doubts = [
            e.attempt.step
            for each in tree.subtree(run.id)
            for e in each.history
            if e.status == "cancelled" and e.error and e.error.get("in_doubt")
        ]
        lines = [
            f"  {step} was under way, and may or may not have taken effect." for step in doubts
        ]
        return _stop(ending.status, "\n".join([f"{agent} was cancelled. {ending.reason}", *lines]))
    cause = next((e for e in reversed(run.history) if e.error is ending.error), None)
    if cause is None:
        return _stop(ending.status, f"{agent} failed. {ending.reason}", ending.error)
    setback = describe_setback(cause)
    causes = [{"step": cause.attempt.step, "text": "\n".join(setback), "is_root": True}]
    lines = [f"{agent} has stopped.", *(f"  {line}" for line in setback)]
    if ending.status is Status.FAILED and (ending.error or {}).get("in_doubt"):
        lines.append(
            "An at_most_once step may have taken effect, so no other route was tried. "
            "Resuming the run asks a person what happened."
        )
    return _stop(ending.status, "\n".join(lines), ending.error) | {"causes": causes}


def paused(tree: TreeState, run: RunState, refusal: str | None) -> Data:
    """The data of `run_stopped`, for a run that needs an answer or a larger budget."""
    agent = run.path[-1]
    if questions := tree.open_questions(run.id):
        lines = [f"  {asked.id}: {asked.data['message']}" for asked in questions]
        return _stop(Status.WAITING, "\n".join([f"{agent} is waiting for an answer.", *lines]))
    refusals = [f"{a.step} can't go on: {a.refusal}" for a in run.attempts.values() if a.refusal]
    children = (tree.runs[child] for child in run.live_children)
    refusals += [f"{child.path[-1]} > {(child.stop or {})['refusal']}" for child in children]
    first = refusal or refusals[0]
    explanation = f"{agent} is over budget.\n  {first}\nResume the run with a larger budget."
    return _stop(Status.OVER_BUDGET, explanation) | {"refusal": first}


def _after_giving_up(run: RunState) -> tuple[Status, Data | None]:
    closed = [past.closed for past in run.past.values() if past.closed]
    errors = [ended.error for ended in closed if ended.status == "failed"]
    errors += [verdict["error"] for verdict in run.verdicts.values() if verdict.get("failed")]
    if errors:
        return Status.FAILED, errors[-1]
    refusals = [ended.error for ended in closed if ended.status == "declined"]
    return (Status.DECLINED, refusals[-1]) if refusals else (Status.STUCK, None)


def _stop(status: Status, explanation: str, error: Data | None = None) -> Data:
    return {"status": status.value, "explanation": explanation, "error": error}
