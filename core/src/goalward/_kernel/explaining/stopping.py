"""The status that a run stops in, and the explanation that it gives."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, islice

from goalward._declarations.vocabulary import Status
from goalward._journal.payloads import Cause, Error, RunStopped
from goalward._journal.wording import listed, terms_of, wait_line
from goalward._kernel.attempts import Attempt, Ended
from goalward._kernel.explaining.dead_ends import dead_end
from goalward._kernel.explaining.explanation import Explanation
from goalward._kernel.explaining.prospects import Prospects, describe_setback
from goalward._kernel.influence import rivals_of
from goalward._kernel.state import Asked, Ending, RunState, Setup, TreeState

_QUESTIONS_LISTED = 10


def ended(
    tree: TreeState, run: RunState, ending: Ending, setup_of: Callable[[RunState], Setup]
) -> RunStopped:
    """The data of `run_stopped`, for a run that has come to its end."""
    agent = run.path[-1]
    if ending.stop:
        return ending.stop
    if ending.result:
        return RunStopped(status=ending.status.value, result=ending.result, reason=ending.reason)
    if ending.soft:
        return dead_end(run, setup_of(run), ending.reason, tree).as_stop(*_after_giving_up(run))
    if ending.status is Status.CANCELLED:
        doubts = [
            f"  {e.attempt.step} was under way, and may or may not have taken effect."
            for each in tree.subtree(run)
            for e in each.history
            if e.status == "cancelled" and e.error and e.error.get("in_doubt")
        ]
        headline = f"{agent} was cancelled. {ending.reason}".rstrip()
        return Explanation(headline, notes=doubts).as_stop(ending.status)
    failure = next((e for e in reversed(run.history) if e.error is ending.error), None)
    if failure is None:
        return Explanation(f"{agent} failed. {ending.reason}").as_stop(ending.status, ending.error)
    text, has_failed = "\n".join(describe_setback(failure)), ending.status is Status.FAILED
    cause = Cause(step=failure.attempt.step, text=text, is_root=True, depth=1)
    notes = _why_no_other_route(tree, run, setup_of(run), failure) if ending.drains else []
    is_in_doubt = has_failed and failure.error and failure.error.get("in_doubt")
    asks = "It may have taken effect, so a resume asks a person before it runs again."
    headline = f"{agent} failed." if has_failed else f"{agent} has stopped."
    explanation = Explanation(headline, [cause], notes, [asks] if is_in_doubt else [])
    return explanation.as_stop(ending.status, ending.error)


def paused(tree: TreeState, run: RunState, refusal: str | None) -> RunStopped:
    """The data of `run_stopped`, for a run that waits, or needs a larger budget."""
    agent = run.path[-1]
    if questions := run.open_questions:
        first = islice(questions.values(), _QUESTIONS_LISTED)
        notes = [f"  {_awaited(asked)}" for asked in first]
        if more := len(questions) - len(notes):
            notes.append(f"  and {more} more")
        what = " for an answer" * (
            tree.is_asking if run is tree.top else any(not q.wait for q in questions.values())
        )
        return Explanation(f"{agent} is waiting{what}.", (), notes).as_stop(Status.WAITING)
    own = (
        f"{run.attempts[id].step} can't go on: {wait.refusal}"
        for id, wait in run.waits.items()
        if wait.refusal
    )
    children = (tree.runs[child] for child in run.live_children)
    below = (f"{c.path[-1]} > {c.stop['refusal']}" for c in children if c.stop)
    why = refusal or next(chain(own, below))
    advice = "Resume the run with a larger budget."
    explanation = Explanation(f"{agent} is over budget.", (), [f"  {why}"], [advice])
    return {**explanation.as_stop(Status.OVER_BUDGET), "refusal": why}


def _awaited(asked: Asked) -> str:
    if asked.wait:
        return wait_line(asked.wait)
    return f"{asked.id}: {asked.data['message']}{terms_of(asked.data)}"


def _why_no_other_route(tree: TreeState, run: RunState, setup: Setup, failure: Ended) -> list[str]:
    """The route that a failure closed, if the run had one, and how to leave it open."""
    prospects = Prospects(replace(run, unsettled={}), setup)
    rivals = rivals_of(setup.blueprint, run.target.steps, failure.attempt.step)
    others = [step.name for step in prospects.startable() if step.name in rivals]
    if not (others and prospects.suffices()):
        return []
    routes = f"{listed(others)} {'are other routes' if others[1:] else 'is another route'}"
    step, is_sure = _first_to_act(tree, run, failure.attempt)
    if is_sure:
        return [f"  {routes}, but {step} has taken effect."]
    cure = "mark it read_only=True. If it knows that it did nothing, raise Unavailable."
    return [f"  {routes}, but {step} may have taken effect.", f"If {step} changes nothing, {cure}"]


def _first_to_act(tree: TreeState, run: RunState, attempt: Attempt) -> tuple[str, bool]:
    """The step, at any depth, whose effect stands in the way, and whether that is certain."""
    for child in tree.children_of(run, attempt.id):
        for unsettled in child.unsettled.values():
            return _first_to_act(tree, child, unsettled)
        for step in child.commitments:
            return step, True
    return attempt.step, False


def _after_giving_up(run: RunState) -> tuple[Status, Error | None]:
    closed = [past.closed for past in run.past.values() if past.closed]
    errors = [ended.error for ended in closed if ended.status == "failed"]
    verdicts = sorted(
        (v for known in run.verdicts.values() for v in known.values()), key=lambda v: v.seq
    )
    errors += [verdict.data["error"] for verdict in verdicts if verdict.data.get("failed")]
    if errors:
        return Status.FAILED, errors[-1]
    refusals = [ended.error for ended in closed if ended.status == "declined"]
    return (Status.DECLINED, refusals[-1]) if refusals else (Status.STUCK, None)
