"""What a caller can do to a tree. Each gives the event to record, or `None` if it is done already.

They only look, so one that raises has changed nothing, and one that loses a race is asked again.
"""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeAlias

from goalward._declarations.codec import decode
from goalward._declarations.differences import renamings, spell_path
from goalward._declarations.errors import (
    Conflict,
    DefinitionError,
    GoalwardError,
    InvalidAnswer,
    NotFound,
    QuestionClosed,
)
from goalward._declarations.inputs import run_inputs
from goalward._declarations.type_names import TypeNames
from goalward._declarations.vocabulary import Budget, Status
from goalward._execution.questions import read_answer
from goalward._execution.secrecy import refuse_secrets
from goalward._execution.tree import OpenTree
from goalward._journal.events import Data
from goalward._kernel import reports
from goalward._kernel.advance import Record
from goalward._kernel.board import ids_in
from goalward._kernel.state import RunState, TreeState

FINAL = (Status.COMPLETED, Status.CANCELLED, Status.DECLINED)

Change: TypeAlias = Callable[[OpenTree, bool], Record | None]
"""A function of a tree, and of whether some process is driving it."""


def starting(id: str, opening: Data, ledger: OpenTree, is_driven: bool) -> Record | None:
    """The same request gives the same run, which goes on if its process has died."""
    if not ledger.events:
        return Record(id, "run_started", opening)
    if not is_same_request(opening, ledger.events[0].data):
        # Whoever holds the id may be another caller, so this shows nothing of that run.
        raise Conflict(
            f"The id {id} is taken by a run with another agent, goal, caller or inputs. "
            "Choose another id, or repeat the first request exactly."
        )
    return taking_over(ledger, is_driven)


def is_same_request(opening: Data, other: Data) -> bool:
    """Whether two starts have one agent, goal and caller, and the same inputs."""
    return _request_in(opening) == _request_in(other)


def _request_in(opening: Data) -> object:
    inputs = sorted(opening["inputs"], key=lambda record: (record.get("name", ""), record["type"]))
    given = [(record.get("name"), record["type"], record["data"]) for record in inputs]
    asked = [opening[part] for part in ("agent", "goals", "goal_keys", "caller")]
    return json.dumps([asked, given], sort_keys=True)


def taking_over(ledger: OpenTree, is_driven: bool) -> Record | None:
    """Only a run that was cut off goes on."""
    is_running = ledger.tree.runs[ledger.tree.root].status is Status.RUNNING
    return resuming((), None, ledger, is_driven) if is_running else None


def resuming(
    inputs: tuple[object, ...], budget: Budget | None, ledger: OpenTree, is_driven: bool
) -> Record | None:
    """A run that is going or has ended is left alone, unless it would miss inputs or a budget."""
    root = ledger.tree.runs[ledger.tree.root]
    if is_driven or root.status in FINAL:
        if inputs or budget:
            raise GoalwardError(f"The run {root.id} is {root.status}, so it can't be given more.")
        return None
    _check_that_it_can_go_on(ledger)
    blueprint = (agent := ledger.cast.of(root)).blueprint
    records = refuse_secrets(agent.secrets, run_inputs(blueprint, inputs), "An input")
    data = reports.resumed(root, blueprint, records, asdict(budget) if budget else None)
    return Record(root.id, "run_resumed", data | {"models": ledger.host.models.roles})


def answering(
    id: str, value: Any, by: str | None, ledger: OpenTree, is_driven: bool
) -> Record | None:
    """An answer counts once. The same one again is harmless, and a different one is refused."""
    asked = ledger.tree.questions.get(id)
    if asked is None:
        raise NotFound(f"There is no question {id}.")
    if by is not None and not (isinstance(by, str) and by.isprintable()):
        raise InvalidAnswer(f"by= names who answered, on one line of text, not {by!r:.60}.")
    answer = read_answer(asked, value, ledger)
    if asked.is_open:
        if not is_driven:
            _check_that_it_can_go_on(ledger)
        refuse_secrets(ledger.host.secrets, [answer, by], "The answer")
        return Record(asked.run_id, "question_answered", {"question": id, **answer, "by": by})
    if asked.answer is None:
        raise QuestionClosed(f"The run no longer waits for an answer to {id}.")
    if any(asked.answer.get(part) != answer.get(part) for part in ("accepted", "value")):
        who = f" by {asked.answer['by']}" if asked.answer["by"] else ""
        raise QuestionClosed(f"{id} has already been answered differently{who}.")
    return None


def cancelling(ledger: OpenTree, is_driven: bool) -> Record | None:
    """This needs none of the run's code."""
    return cancellation(ledger.tree)


def cancellation(tree: TreeState) -> Record | None:
    """The event that cancels a tree, unless it has ended."""
    request = Record(tree.root, "cancel_requested", {"reason": ""})
    return request if still_applies(request, tree) else None


def still_applies(request: Record, tree: TreeState) -> bool:
    """Whether an answer or a cancellation, checked some time ago, has yet to be overtaken."""
    if request.kind == "question_answered":
        asked = tree.questions.get(request.data["question"])
        return asked is not None and asked.is_open
    return tree.runs[tree.root].status not in FINAL


def _check_that_it_can_go_on(ledger: OpenTree) -> None:
    """The code may have changed since the run stopped. If it no longer fits, the run stays put."""
    tree = ledger.tree
    for run in tree.runs.values():
        if run.parent is None or run.parent.scope in tree.runs[run.parent.run].calls:
            agent = (ledger.cast.at_work if ledger.host.does_the_work else ledger.cast.of)(run)
            if agent.unprovided and ledger.host.does_the_work:
                raise DefinitionError("\n".join(agent.unprovided))
            blueprint = agent.blueprint
            for step in {
                attempt.step for attempt in run.attempts.values()
            } - blueprint.steps.keys():
                raise GoalwardError(
                    f"The run {run.id} is in the middle of {step}, which {blueprint.name} no "
                    "longer has. Restore that step, or cancel the run."
                )
            for attempt in run.attempts.values():
                for id in ids_in(attempt.inputs):
                    _check_still_fits(run.board.values[id].record, blueprint.types)
            for record in _held(tree, run):
                if record["type"] in blueprint.types or not blueprint.readers.keys().isdisjoint(
                    record["keys"]
                ):
                    _check_still_fits(record, blueprint.types)


def _check_still_fits(record: Data, types: TypeNames) -> None:
    """Pydantic would take a renamed field with a default for one removed and one added."""
    for old, new in renamings(record["data"], decode(record, types), (record["type"],)):
        raise GoalwardError(
            f"The stored {spell_path(old)} would be lost, and {new} would get its default. "
            "Give the class a validator that converts the old form, or restore its old fields."
        )


def _held(tree: TreeState, run: RunState) -> list[Data]:
    """The values that a run may yet read: those that bind, await approval, or `ctx` keeps."""
    fresh = {value.id: value.record for values in run.board.fresh.values() for value in values}
    asked = (
        q.data
        for q in tree.questions.values()
        if q.run_id == run.id and q.data["scope"] in run.calls
    )
    calls = (call for scope in run.calls.values() for call in scope.values())
    inherited = tree.runs[run.parent.run].bound if run.parent else {}
    kept = [record for key, record in run.bound.items() if key not in inherited]
    kept += [call["value"] for call in calls if "value" in call]
    awaiting = [r for data in asked for r in data.get("result", {}).get("records", ()) if r]
    return [*fresh.values(), *awaiting, *kept]
