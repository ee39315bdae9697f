"""What a run has for a step: its inputs, its runs, and the verdicts on its conditions."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace

from goalward._declarations.blueprint import Action, Blueprint, Need
from goalward._declarations.options import Claim
from goalward._declarations.type_names import flag_key
from goalward._journal.payloads import ConditionEvaluated, Inputs
from goalward._kernel.attempts import NO_PAST, Attempt, Ended
from goalward._kernel.board import Board, Value, ids_in
from goalward._kernel.state import RunState, Setup, Verdict


class Unevaluated(BaseException):
    """A condition has its inputs, but no verdict yet.

    It passes through planners on its way to the engine, so `except Exception` must not catch it.
    """

    def __init__(self, condition: str, inputs: Inputs, handed: Sequence[Value]) -> None:
        self.condition = condition
        self.inputs = inputs
        self.handed = [v for v in handed if not v.order and v.id in ids_in(inputs)]


def bind(needs: Sequence[Need], board: Board, handed: Sequence[Value] = ()) -> Inputs | None:
    """The values for some parameters, or `None` if a required one has none."""
    inputs = {}
    for need in needs:
        own = handed and _handed_to(need, needs, handed)
        if found := own or (board.gathered if need.gathers else board.matching)(need.keys):
            inputs[need.parameter] = [v.id for v in found] if need.gathers else [found[-1].id]
        elif need.required:
            return None
    return inputs


def _handed_to(need: Need, needs: Sequence[Need], handed: Sequence[Value]) -> list[Value]:
    """What a plain parameter takes is not for `All` too, which then reads the blackboard."""
    taken = {key for other in needs if need.gathers and not other.gathers for key in other.keys}
    fitting = (value for value in handed if not set(need.keys).isdisjoint(value.keys))
    return [value for value in fitting if taken.isdisjoint(value.keys)]


def seeing(run: RunState, ids: frozenset[str] | None) -> RunState:
    """The run as a step sees it, if the planner has said which values it may."""
    return run if ids is None else replace(run, board=run.board.showing(ids))


def verdict(
    run: RunState, blueprint: Blueprint, name: str, handed: Sequence[Value] = ()
) -> ConditionEvaluated | None:
    """A condition's or flag's `holds`, or its `error`. It has neither until it has its inputs."""
    condition = blueprint.conditions.get(name)
    if condition is None:
        settings = run.board.fresh.get(flag_key(name))
        is_set = bool(settings and settings[-1].record["data"])
        return ConditionEvaluated(scope="", condition=name, inputs={}, holds=is_set)
    inputs = bind(condition.call.needs, run.board, handed)
    if inputs is None:
        return None
    if known := known_verdict(run, name, inputs):
        return known.data
    raise Unevaluated(name, inputs, handed)


def known_verdict(run: RunState, condition: str, inputs: Inputs) -> Verdict | None:
    """A condition has one verdict for each set of inputs."""
    return run.verdicts.get(condition, {}).get(tuple(ids_in(inputs)))


def holds(run: RunState, blueprint: Blueprint, claim: Claim, handed: Sequence[Value] = ()) -> bool:
    """Whether a condition or flag is known to be the way that is claimed."""
    found = verdict(run, blueprint, claim.name, handed)
    return found is not None and found.get("holds") is claim.holds


def tested_inputs(
    run: RunState, blueprint: Blueprint, attempt: Attempt, name: str
) -> Inputs | None:
    """What a condition of a step that has started tests: the step's own inputs, where they fit."""
    brief = blueprint.steps[attempt.step].brief
    ids = (ids for key, ids in attempt.inputs.items() if not (brief and key == brief.parameter))
    own = [run.board.values[id] for each in ids for id in each]
    inputs: dict[str, list[str]] = {}
    for need in blueprint.conditions[name].call.needs:
        if (found := bind([need], run.board, () if need.gathers else own)) is None:
            return None
        inputs |= found
    return inputs


def runs_left(run: RunState, step: Action) -> int:
    """How often a step may still start. A setback gives its run back once the step is reopened."""
    past = run.past.get(step.name, NO_PAST)
    used = len(past.returns) + (len(past.setbacks) if past.closed else 0)
    under_way = run.by_step.get(step.name, ())
    used += len(under_way) - ("" in under_way)
    return max(step.options.max_runs - used, 0)


def is_left_out(run: RunState, setup: Setup, step: str) -> bool:
    """Whether a step has failed, was refused, or lacks its model or tool group."""
    return step in setup.unavailable or closed_by(run, setup.blueprint.steps[step]) is not None


def closed_by(run: RunState, step: Action) -> Ended | None:
    """A subagent that came to nothing on one brief may do better on another."""
    closed = run.past.get(step.name, NO_PAST).closed
    return None if closed and step.brief and closed.status in ("failed", "stuck") else closed


def last_start(run: RunState, step: Action) -> Attempt | None:
    """The step's latest attempt that has returned or is under way."""
    starts = [ended.attempt for ended in run.past.get(step.name, NO_PAST).returns[-1:]]
    starts += run.by_step.get(step.name, {}).values()
    return max(starts, key=lambda attempt: attempt.order) if starts else None


def supposing(run: RunState, blueprint: Blueprint, steps: Iterable[str]) -> RunState:
    """The run as if some steps had just started. Such attempts have no id, and use up no run."""
    attempts, by_step = {**run.attempts}, {**run.by_step}
    for name in steps:
        if (inputs := bind(blueprint.steps[name].call.needs, run.board)) is not None:
            attempts[name] = Attempt("", name, sys.maxsize, inputs)
            by_step[name] = {**by_step.get(name, {}), "": attempts[name]}
    return replace(run, attempts=attempts, by_step=by_step)


def has_news(run: RunState, step: Action, inputs: Inputs) -> bool:
    """Whether a step has an input that is newer than at its last start, or takes none."""
    last = last_start(run, step)
    if last is None or not step.call.needs:
        return True
    if step.brief and all(
        id in run.board.values and run.board.values[id].order
        for id in inputs.get(step.brief.parameter, ())
    ):
        return True  # Its brief has yet to be written, and may differ from the last.
    seen = set(ids_in(last.inputs))
    unseen = (run.board.values.get(id) for id in ids_in(inputs) if id not in seen)
    # Values that a planner hands over have no order: any different one is newer.
    return any(not (value and value.order) or value.order >= last.order for value in unseen)


def reaching(run: RunState, step: str) -> Ended | None:
    """The step's newest return that meets the run's target, and is not stale."""
    for ended in reversed(run.past.get(step, NO_PAST).returns):
        made = [id for id in ended.values if id and id not in run.board.retired]
        if run.target.keys:
            made = [id for id in made if set(run.target.keys) & set(run.board.values[id].keys)]
            ended = ended._replace(values=tuple(made[:1]), is_tuple=False)  # noqa: PLW2901
        if made:
            return ended
    return None
