"""Why a run has come to a dead end, as far as a person may be told."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from goalward.planning import Signature
from goalward.views import RunView
from goalward_chat._offers import route_to
from goalward_chat._turn.standing import Standing


class Reason(NamedTuple):
    """A condition's `otherwise`, or a step's `Unavailable`. It may have no `text`.

    One that `is_about_ownership` tests some value against a kept or given one.
    """

    step: str
    text: str | None
    is_about_ownership: bool = False


def unmet(standing: Standing, goal: str, held: frozenset[str], keeps: Collection[str]) -> list[str]:
    """The kept types that a goal requires, and the conversation has yet to get."""
    interface, route = standing.performer.interface, standing.performer.route(goal, held)
    required = {
        key for step in route for need in interface.requires(step.name) for key in need.keys
    }
    return [key for key in keeps if key in required and key not in held and key != goal]


def reasons(standing: Standing, goal: str, held: frozenset[str]) -> list[Reason]:
    """The reasons, in the order that they may be told. Only the first is.

    What is false of someone else's order is that person's data, so ownership comes first.
    """
    view, found = standing.view, list[Reason]()
    for run in view.runs.values():
        interface = standing.interface_of(run)
        if interface and run.status != "COMPLETED":
            outline, aims = interface.outline, [goal] if run is view.root else run.goals
            steps = [step for aim in aims for step in reversed(route_to(outline, aim, held))]
            names = {step.name for step in steps}
            own = [*_false_conditions(standing, run, steps, held)]
            own += (reason for reason in refusals(standing, run, 0) if reason.step in names)
            top = run.parent
            while top and top.parent.parent:
                top = top.parent.parent
            found += (reason._replace(step=top.name) if top else reason for reason in own)
    tellable = [reason for reason in found if reason.text or reason.is_about_ownership]
    return sorted(tellable, key=lambda reason: not reason.is_about_ownership)


def refusals(standing: Standing, run: RunView, seq: int) -> Iterator[Reason]:
    """What steps have raised `Unavailable` with, after some point and since the last correction."""
    seq = max([seq, *(e.seq for e in standing.since(seq, "run_resumed") if e.data["inputs"])])
    for event in standing.since(seq, "step_failed"):
        error = event.data["error"]
        # With no place in the user's code, the message is the engine's, and names steps.
        if event.run_id == run.id and "did_nothing" in event.data and "where" in error:
            yield Reason(event.data["step"], error["message"])


def _false_conditions(
    standing: Standing, run: RunView, steps: list[Signature], held: frozenset[str]
) -> Iterator[Reason]:
    verdicts = {}
    for event in (e for e in standing.since(0, "condition_evaluated") if e.run_id == run.id):
        inputs = [run.values[id] for ids in event.data["inputs"].values() for id in ids]
        if not any(value.fate for value in inputs):
            are_held = {not held.isdisjoint(value.record["keys"]) for value in inputs}
            verdicts[event.data["condition"]] = event.data, are_held == {True, False}
    for step in steps:
        for claim in step.pre:
            name = claim.removeprefix("not ")
            if name in verdicts:
                verdict, is_about_ownership = verdicts[name]
                if verdict.get("holds") is not (name == claim):
                    yield Reason(step.name, verdict.get("otherwise"), is_about_ownership)
