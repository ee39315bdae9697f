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
from goalward._execution.signals import signal_record
from goalward._execution.tree import OpenTree
from goalward._journal.payloads import CancelRequested, DeadlinePassed, RunStarted, SignalReceived
from goalward._journal.wording import moment
from goalward._kernel import reports
from goalward._kernel.advance import Write
from goalward._kernel.commitments import discarded_by
from goalward._kernel.signals import MOST_KEPT, listeners_of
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
    if (is_driven or root.status in FINAL) and (inputs or budget):
        raise GoalwardError(f"The run {root.id} is {root.status}, so it can't be given more.")
    if is_driven or tree.state.is_final:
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


def correcting(inputs: tuple[object, ...], tree: OpenTree, is_driven: bool) -> Write | None:
    """A resume after which the run is planned as if it had had these inputs all along."""
    if not inputs:
        raise GoalwardError("A correction needs an input. To go on without one, resume the run.")
    write, root = resuming(inputs, None, tree, is_driven), tree.state.top
    if write is None or write.payload[0] != "run_resumed":
        return write
    data = reports.corrected(root, tree.agents.of(root).blueprint, write.payload[1])
    return Write(root.id, ("run_resumed", data))


def answering(id: str, value: Any, by: str | None, tree: OpenTree, is_driven: bool) -> Write | None:
    """An answer counts once. The same one again is harmless, and a different one is refused."""
    asked = tree.state.questions.get(id)
    if asked is None or asked.wait:
        raise NotFound(f"There is no question {id}.")
    if asked.until and (asked.has_expired or (asked.is_open and asked.until <= tree.host.now())):
        raise QuestionClosed(f"{id} expired at {moment(asked.data['until'])}.")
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


def expiring(tree: OpenTree, is_driven: bool) -> Write | None:
    """The earliest deadline, if that has passed."""
    state = tree.state
    if not state.due or state.due > tree.host.now():
        return None
    if not is_driven:
        check_that_it_can_go_on(tree)
    return passing(state)


def passing(tree: TreeState) -> Write:
    """The event by which a tree's earliest deadline passes."""
    asked = tree.questions[tree.deadlines[0][1]]
    return Write(asked.run_id, ("deadline_passed", DeadlinePassed(wait=asked.id)))


def signalling(id: str, value: object, key: str, tree: OpenTree, is_driven: bool) -> Write | None:
    """A signal for a run and its descendants. One whose key has been used changes nothing."""
    state = tree.state
    if key in state.signal_keys:
        return None
    if (run := state.runs.get(id)) is None:
        raise NotFound(f"There is no run {id}.")
    for each in (state.top, run):
        if each.status in FINAL:
            raise GoalwardError(f"The run {each.id} is {each.status}, so it takes no signal.")
    if not is_driven:
        check_that_it_can_go_on(tree)
    record = refuse_secrets(tree.host.secrets, signal_record(tree, run, value), "The signal")
    data = SignalReceived(
        value=record, key=refuse_secrets(tree.host.secrets, key, "The key"), to=id
    )
    if len(state.signals) >= MOST_KEPT and not listeners_of(state, data):
        raise GoalwardError(
            f"The run {state.root} keeps {MOST_KEPT:,} signals that no step has wanted yet, which "
            "is the most. Send this one when a step waits for it."
        )
    return Write(state.root, ("signal_received", data))


def cancelling() -> Change:
    """One caller's cancellation. It counts once, however often it has to be asked for."""
    rounds: list[int] = []

    def change(tree: OpenTree, is_driven: bool) -> Write | None:
        state = tree.state
        rounds.append(state.round)
        if state.round > rounds[0] and state.top.status in FINAL:
            return None
        write = cancellation(state)
        if write and tree.host.does_the_work and not is_driven and has_anything_to_undo(state):
            check_that_it_can_go_on(tree)
        return write

    return change


def has_anything_to_undo(tree: TreeState) -> bool:
    """Whether a cancellation may undo a step, and so needs the run's code."""
    attempts = (each for run in tree.running.values() for each in run.attempts.values())
    return not tree.is_final and bool(tree.top.held or any(a.is_undoable for a in attempts))


def forcing(tree: OpenTree, is_driven: bool) -> Write | None:
    """Have a cancellation stop waiting for the steps under way."""
    request = Write(tree.state.root, ("cancel_requested", CancelRequested(reason="", forced=True)))
    return request if still_applies(request, tree.state) else None


def cancellation(tree: TreeState) -> Write | None:
    """The event that cancels a tree, unless that has been done."""
    request = Write(tree.root, ("cancel_requested", CancelRequested(reason="")))
    return request if still_applies(request, tree) else None


def still_applies(request: Write, tree: TreeState) -> bool:
    """Whether a caller's event, checked some time ago, has yet to be overtaken."""
    payload, top = request.payload, tree.top
    if payload[0] == "question_answered":
        return payload[1]["question"] in top.open_questions
    if payload[0] == "deadline_passed":
        return payload[1]["wait"] in top.open_questions
    if payload[0] == "signal_received":
        return top.status not in FINAL and payload[1]["key"] not in tree.signal_keys
    is_cancelling = top.ending is not None and top.ending.status is Status.CANCELLED
    if "forced" in payload[1]:
        return is_cancelling and not tree.is_forced
    return not (is_cancelling or tree.is_final)
