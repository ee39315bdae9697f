"""Whether a step may start, and with which values. Every planner is held to this."""

from collections.abc import Sequence

from goalward._declarations.blueprint import Action
from goalward._journal.payloads import Inputs
from goalward._kernel.board import Value, ids_in
from goalward._kernel.commitments import why_barred
from goalward._kernel.gathering import why_incomplete
from goalward._kernel.preconditions import bind, closed_by, has_news, holds, runs_left
from goalward._kernel.state import RunState, Setup


class Unsafe(str):
    """An obstacle that a planner needn't foresee, so that it stops the run and is no fault."""


def inputs_or_obstacle(
    run: RunState, setup: Setup, step: Action, handed: Sequence[Value] = (), *, again: bool = False
) -> Inputs | str:
    """The values that a step would start with, or else what keeps it from starting."""
    if step.name in setup.unavailable:
        return setup.unavailable[step.name]
    closed = closed_by(run, step) if step.name in run.past else None
    if closed and not (
        again and (closed.status != "declined" or _is_another_item(run, step, handed))
    ):
        return (
            f"it is left out, as it {'was declined' if closed.status == 'declined' else 'failed'}"
        )
    if (run.attempts or step.name in run.past) and not runs_left(run, step):
        return f"it has no runs left (max_runs={step.options.max_runs})"
    inputs = bind(step.call.needs, run.board, handed)
    if inputs is None:
        return (
            f"it needs {next(n for n in step.call.needs if bind([n], run.board, handed) is None)}"
        )
    if step.options.max_runs > 1 and not again and not has_news(run, step, inputs):
        return "none of its inputs is newer than last time"
    if step.brief:
        # Conditions test the blackboard, so that no wording of a brief can get a step past one.
        handed = [value for value in handed if step.brief.keys[0] not in value.keys]
    for claim in step.options.pre:
        if not holds(run, setup.blueprint, claim, handed):
            return f'its precondition "{claim}" does not hold'
    if step.name in setup.blueprint.all_needs and (why := why_incomplete(run, setup, step, again)):
        return Unsafe(why)
    if (run.commitments or run.unsettled) and (why := why_barred(run, setup, step, inputs, handed)):
        return Unsafe(why)
    return inputs


def _is_another_item(run: RunState, step: Action, handed: Sequence[Value]) -> bool:
    """Where a planner runs a step for each item of a list, a refusal is of that item alone."""
    refused = (e.attempt for e in run.past[step.name].setbacks.values() if e.status == "declined")
    items = {value.id for value in handed}
    return bool(step.sources and items) and all(items.isdisjoint(ids_in(a.inputs)) for a in refused)
