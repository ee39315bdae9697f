"""Which of the planner's starts goes ahead next. Timing never decides what a step gets."""

from collections.abc import Sequence

from goalward._declarations.blueprint import Action
from goalward._declarations.type_names import is_flag_key
from goalward._journal.events import Data, Kind
from goalward._kernel import budget
from goalward._kernel.board import Inputs, Value
from goalward._kernel.commitments import uses_of
from goalward._kernel.influence import rivals_of
from goalward._kernel.obstacles import Unsafe, inputs_or_obstacle
from goalward._kernel.preconditions import Unevaluated, bind, seeing
from goalward._kernel.revisions import would_upset
from goalward._kernel.state import NO_PAST, Attempt, Request, RunState, Setup, TreeState


def next_start(tree: TreeState, run: RunState, setup: Setup) -> tuple[Kind, Data] | str | None:
    """The event for the first start that can be settled, or the budget's reason for refusing it."""
    if len(run.attempts) >= setup.concurrency:
        return None
    refusal = None
    for position, request in enumerate(run.queue):
        if request.at_most and len(run.attempts) >= request.at_most:
            break
        step = setup.blueprint.steps.get(request.step)
        if step is None:
            return _turned_down(run, request, position, "the agent has no such step")
        if run.ending and (failed := _failed_before(run, setup, step)):
            return _turned_down(run, request, position, f"it depends on {failed}")
        handed = [run.board.values[id] for id in request.handed] if request.handed else ()
        seen = run if request.sees is None else seeing(run, request.sees)
        waits = (run.attempts or position) and must_wait(
            seen, setup, step, handed, run.queue[:position], is_blinkered=seen is not run
        )
        if waits and request.turn != run.turn:
            continue
        try:
            inputs = inputs_or_obstacle(seen, setup, step, handed, again=request.again)
        except Unevaluated as lapsed:
            inputs = f"the inputs of {lapsed.condition} have changed"
        if isinstance(inputs, str) and not (waits and isinstance(inputs, Unsafe)):
            return _turned_down(run, request, position, inputs)
        if not (waits or isinstance(inputs, str)):
            data = _started(run, step, inputs, position)
            if run.commitments and (uses := uses_of(seen, setup.blueprint, step, inputs, handed)):
                data["uses"] = sorted(uses)
            is_new, uses_model = "resumed" not in data, step.call.needs_ai
            refusal = budget.refuses_start(tree, is_new=is_new, uses_model=uses_model)
            if not refusal:
                return "step_started", data
            refusal = f"{step.name} can't start: {refusal}"
    return refusal


def must_wait(
    run: RunState,
    setup: Setup,
    step: Action,
    handed: Sequence[Value] = (),
    ahead: Sequence[Request] = (),
    *,
    is_blinkered: bool = False,
) -> bool:
    """Whether a step's inputs are still being made, or it and a running step would collide."""
    blueprint, reads = setup.blueprint, setup.blueprint.reads[step.name]
    if is_blinkered:  # It can't see what running steps will return.
        reads = frozenset(filter(is_flag_key, reads))
    elif handed:
        given = {key for value in handed for key in value.keys}
        reads = reads.difference(*(n.keys for n in step.call.needs if given.intersection(n.keys)))
    busy = [
        (blueprint.steps[a.step], a) for a in run.attempts.values() if a.step in blueprint.steps
    ]
    makers = [other for other, _ in busy] + [blueprint.steps[request.step] for request in ahead]
    if any(not reads.isdisjoint(other.makes) for other in makers):
        return True
    if not is_blinkered and any(_may_forestall(run, setup, *each, step) for each in busy):
        return True
    if not is_blinkered and any(
        other.may_commit and step.name in rivals_of(blueprint, run.target.steps, other.name)
        for other in makers[len(busy) :]
    ):
        return True
    inputs = bind(step.call.needs, run.board, handed) or {}
    return any(
        would_upset(run, blueprint, step, inputs, other.name, attempt.inputs)
        or would_upset(run, blueprint, other, attempt.inputs, step.name, inputs)
        for other, attempt in busy
    )


def _may_forestall(
    run: RunState, setup: Setup, other: Action, attempt: Attempt, step: Action
) -> bool:
    """Whether a step is another route than one that is changing the world at this moment.

    Plain steps that a planner starts side by side are its own choice, until an outcome upsets it.
    """
    is_left_over = attempt.order < run.surprised_at and not (attempt.waits_on or step.is_read_only)
    if (
        other.may_commit
        and other is not step
        and step.name in setup.blueprint.downstream(other.name)
    ):
        return True  # It could only run on values from another route.
    if not (other.may_commit or (attempt.effect and is_left_over)):
        return False
    return step.name in rivals_of(setup.blueprint, run.target.steps, other.name)


def _failed_before(run: RunState, setup: Setup, step: Action) -> str | None:
    """A step whose failure is stopping the run, and whose result this one would have read."""
    failed = dict.fromkeys(attempt.step for attempt in run.unsettled.values())
    return next((name for name in failed if step.name in setup.blueprint.downstream(name)), None)


def _started(run: RunState, step: Action, inputs: Inputs, position: int) -> Data:
    past = run.past.get(step.name, NO_PAST)
    number = len(past.returns) + len(past.setbacks) + 1
    for attempt in run.attempts.values():
        number += attempt.step == step.name
    data: Data = {"step": step.name, "attempt": f"{step.name}#{number}", "inputs": inputs}
    if not step.is_read_only:
        data["effect"] = "guarded" if step.is_guarded else "plain"
    if position:
        data["position"] = position
    for ended in () if past.closed else past.setbacks:
        # The same step on the same values goes on where it was, under the same `ctx.key`.
        if ended.attempt.inputs == inputs:
            return data | {"attempt": ended.attempt.id, "resumed": True}
    return data


def _turned_down(run: RunState, request: Request, position: int, why: str) -> tuple[Kind, Data]:
    if request.turn != run.turn or (request.is_planned and isinstance(why, Unsafe)):
        return "step_dropped", {"step": request.step, "position": position, "reason": str(why)}
    if isinstance(why, Unsafe):
        return "decided", {"decision": "give_up", "reason": f"{request.step} can't start: {why}."}
    message = f"The planner {run.planner} chose {request.step}, which was refused: {why}."
    return "planner_failed", {"error": {"message": message}}
