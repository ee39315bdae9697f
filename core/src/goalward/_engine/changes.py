"""What a caller can do to a tree. Each gives the event to record, or `None` if it is done already.

They only look, so one that raises has changed nothing, and one that loses a race is asked again.
"""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeAlias

from goalward._declarations.errors import (
    Conflict,
    GoalwardError,
    InvalidAnswer,
    NotFound,
    QuestionClosed,
)
from goalward._declarations.inputs import run_inputs
from goalward._declarations.vocabulary import Budget, Status
from goalward._engine.changed_code import check_that_it_can_go_on
from goalward._execution.questions import read_answer
from goalward._execution.secrecy import refuse_secrets
from goalward._execution.tree import OpenTree
from goalward._journal.payloads import CancelRequested, RunStarted
from goalward._kernel import reports
from goalward._kernel.advance import Write
from goalward._kernel.commitments import discarded_by
from goalward._kernel.state import FINAL, TreeState

Change: TypeAlias = Callable[[OpenTree, bool], Write | None]
"""A function of a tree, and of whether some process is driving it."""


def starting(id: str, opening: RunStarted, tree: OpenTree, is_driven: bool) -> Write | None:
    """The same request gives the same run, which goes on if its process has died."""
    if not tree.state.runs:
        return Write(id, ("run_started", opening))
    if not is_same_request(opening, tree.journal.events[0].data):
        # Whoever holds the id may be another caller, so this shows nothing of that run.
        raise Conflict(
            f"The id {id} is taken by a run with another agent, goal, caller or inputs. "
            "Choose another id, or repeat the first request exactly."
        )
    return taking_over(tree, is_driven)


def is_same_request(opening: RunStarted, other: Any) -> bool:
    """Whether two starts have one agent, goal and caller, and the same inputs."""
    return _request_in(opening) == _request_in(other)


def _request_in(opening: RunStarted) -> object:
    inputs = sorted(opening["inputs"], key=lambda record: (record.get("name", ""), record["type"]))
    given = [(record.get("name"), record["type"], record["data"]) for record in inputs]
    asked = [opening["agent"], opening["goals"], opening["goal_keys"], opening["caller"]]
    return json.dumps([asked, given], sort_keys=True)


def taking_over(tree: OpenTree, is_driven: bool) -> Write | None:
    """Only a run that was cut off goes on."""
    return resuming((), None, tree, is_driven) if tree.state.top.status is Status.RUNNING else None


def resuming(
    inputs: tuple[object, ...], budget: Budget | None, tree: OpenTree, is_driven: bool
) -> Write | None:
    """A run that is going or has ended is left alone, unless it would miss inputs or a budget."""
    root = tree.state.top
    if is_driven or root.status in FINAL:
        if inputs or budget:
            raise GoalwardError(f"The run {root.id} is {root.status}, so it can't be given more.")
        return None
    check_that_it_can_go_on(tree)
    blueprint = (agent := tree.agents.of(root)).blueprint
    records = refuse_secrets(agent.secrets, run_inputs(blueprint, inputs), "An input")
    data = reports.resumed(root, blueprint, records, asdict(budget) if budget else None)
    if step := discarded_by(root, agent.setup, {*data["replaces"], *data["stale"]}):
        raise GoalwardError(
            f"{step} has taken effect, and these inputs would replace what it was made from. "
            f"Give the run {root.id} only what comes after {step}, or cancel it."
        )
    return Write(root.id, ("run_resumed", data | {"models": tree.host.models.roles}))


def answering(id: str, value: Any, by: str | None, tree: OpenTree, is_driven: bool) -> Write | None:
    """An answer counts once. The same one again is harmless, and a different one is refused."""
    asked = tree.state.questions.get(id)
    if asked is None:
        raise NotFound(f"There is no question {id}.")
    if by is not None and not (isinstance(by, str) and by.isprintable()):
        raise InvalidAnswer(f"by= names who answered, on one line of text, not {by!r:.60}.")
    answer = read_answer(asked, value, by, tree)
    if asked.is_open:
        if not is_driven:
            check_that_it_can_go_on(tree)
        refuse_secrets(tree.host.secrets, answer, "The answer")
        return Write(asked.run_id, ("question_answered", answer))
    if asked.answer is None:
        raise QuestionClosed(f"The run no longer waits for an answer to {id}.")
    if any(asked.answer.get(part) != answer.get(part) for part in ("accepted", "value", "result")):
        who = f" by {asked.answer['by']}" if asked.answer["by"] else ""
        raise QuestionClosed(f"{id} has already been answered differently{who}.")
    return None


def cancelling(tree: OpenTree, is_driven: bool) -> Write | None:
    """This needs none of the run's code."""
    return cancellation(tree.state)


def cancellation(tree: TreeState) -> Write | None:
    """The event that cancels a tree, unless it has ended."""
    request = Write(tree.root, ("cancel_requested", CancelRequested(reason="")))
    return request if still_applies(request, tree) else None


def still_applies(request: Write, tree: TreeState) -> bool:
    """Whether an answer or a cancellation, checked some time ago, has yet to be overtaken."""
    payload = request.payload
    if payload[0] == "question_answered":
        return payload[1]["question"] in tree.top.open_questions
    return tree.top.status not in FINAL
