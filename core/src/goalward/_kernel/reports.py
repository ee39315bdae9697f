"""The events that report on an engine's work, with what follows from it worked out."""

from goalward._declarations.blueprint import Blueprint
from goalward._declarations.values import Record, Result
from goalward._kernel.board import ids_in
from goalward._kernel.events import Data
from goalward._kernel.revisions import made_stale, replaced_by, replaced_by_inputs
from goalward._kernel.state import ENTERED, Attempt, RunState, TreeState


def finished(run: RunState, blueprint: Blueprint, attempt: Attempt, result: Result | None) -> Data:
    """The data of `step_finished`. With no `result`, a step that may return `None` did so."""
    step = blueprint.steps[attempt.step]
    data: Data = {"step": step.name, "attempt": attempt.id, "values": []}
    if result is None:
        return data | {"empty": True, "surprise": True}
    data["values"] = result.records
    if result.branch.is_tuple:
        data["tuple"] = True
    for name, is_set in step.options.post:
        if name in blueprint.conditions:
            data.setdefault("recheck", []).append(name)
        else:
            data.setdefault("flags", {})[name] = is_set
    board = run.board
    if board.retired and any(id in board.retired for id in ids_in(attempt.inputs)):
        return data | {"born_stale": True, "surprise": True}
    if step.is_open or not result.is_as_declared or not blueprint.watched.isdisjoint(step.makes):
        data["surprise"] = True
    if (blueprint.has_loops or "surprise" in data) and (
        replaced := replaced_by(board, blueprint, step, attempt.inputs, result.branch.products)
    ):
        data |= {
            "replaces": sorted(replaced),
            "stale": made_stale(board, replaced),
            "surprise": True,
        }
    return data


def failed(tree: TreeState, run: RunState, data: Data) -> Data:
    """The data of `step_failed`, marked if an `at_most_once` action may have taken effect.

    The end of an attempt cancels its children, which may be in such an action too.
    """
    id = data["attempt"]
    children = (child for child, owner in run.live_children.items() if owner == id)
    below = (each for child in children for each in tree.subtree(child))
    calls = [run.calls.get(id, ()), *(r.calls.get(a, ()) for r in below for a in r.attempts)]
    if data["status"] == "declined" or not any(ENTERED in made for made in calls):
        return data
    return data | {"status": "failed", "error": data["error"] | {"in_doubt": True}, "stops": True}


def resumed(run: RunState, blueprint: Blueprint, inputs: list[Record], budget: Data | None) -> Data:
    """The data of `run_resumed`."""
    replaced = replaced_by_inputs(run.board, blueprint, inputs)
    stale = made_stale(run.board, replaced) if replaced else []
    return {"inputs": inputs, "replaces": sorted(replaced), "stale": stale, "budget": budget}
