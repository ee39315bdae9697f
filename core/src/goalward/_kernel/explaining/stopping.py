"""The status that a run stops in, and the account that it gives of itself."""

from collections.abc import Callable

from goalward._declarations.vocabulary import Status
from goalward._journal.events import Data
from goalward._journal.wording import listed
from goalward._kernel.effects import children_of
from goalward._kernel.explaining.dead_ends import dead_end
from goalward._kernel.explaining.prospects import Prospects, describe_setback
from goalward._kernel.influence import rivals_of
from goalward._kernel.state import Attempt, Ended, Ending, RunState, Setup, TreeState, evolve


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
    headline = f"{agent} failed." if ending.status is Status.FAILED else f"{agent} has stopped."
    lines = [headline, *(f"  {line}" for line in setback)]
    if ending.drains:
        lines += _why_no_other_route(tree, run, setup_of(run), cause)
    if ending.status is Status.FAILED and (ending.error or {}).get("in_doubt"):
        lines.append("Before it runs again on a resume, a person is asked whether it took effect.")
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


def _why_no_other_route(tree: TreeState, run: RunState, setup: Setup, cause: Ended) -> list[str]:
    """The route that a failure closed, if the run had one, and how to leave it open."""
    name, blueprint = cause.attempt.step, setup.blueprint
    prospects = Prospects(evolve(run, unsettled={}), setup)
    rivals = rivals_of(blueprint, run.target.steps, name)
    others = [step.name for step in prospects.startable() if step.name in rivals]
    if not (others and prospects.suffices()):
        return []
    routes = f"{listed(others)} {'are other routes' if others[1:] else 'is another route'}"
    culprit = _first_to_act(tree, run, cause.attempt)
    if culprit in {step for child in tree.subtree(run.id) for step in child.commitments}:
        return [f"  {routes}, but {culprit} has taken effect."]
    return [
        f"  {routes}, but {culprit} may have taken effect.",
        (
            f"If {culprit} changes nothing, mark it read_only=True. "
            "If it knows that it did nothing, raise Unavailable."
        ),
    ]


def _first_to_act(tree: TreeState, run: RunState, attempt: Attempt) -> str:
    """The step, at any depth within an attempt, whose effect stands in the way."""
    for child in children_of(tree, run, attempt.id):
        for unsettled in child.unsettled.values():
            return _first_to_act(tree, child, unsettled)
        for step in child.commitments:
            return step
    return attempt.step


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
