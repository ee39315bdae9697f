"""Which of the planner's starts goes ahead next. Timing never decides what a step gets."""

from collections.abc import Iterable, Sequence

from goalward._declarations.blueprint import Action
from goalward._declarations.type_names import is_flag_key
from goalward._journal.payloads import (
    Decided,
    Inputs,
    Payload,
    PlannerFailed,
    StepDropped,
    StepStarted,
)
from goalward._kernel import budget, effects, undoing
from goalward._kernel.attempts import NO_PAST, Request
from goalward._kernel.board import Value
from goalward._kernel.commitments import uses_of
from goalward._kernel.influence import rivals_of
from goalward._kernel.obstacles import Unsafe, inputs_or_obstacle
from goalward._kernel.preconditions import Unevaluated, bind, seeing
from goalward._kernel.revisions import would_upset
from goalward._kernel.state import RunState, Setup, TreeState


def next_start(tree: TreeState, run: RunState, setup: Setup) -> Payload | str | None:
    """The event that starts or turns down the first request that needn't wait, or a refusal."""
    busy = len(run.attempts if setup.waits_hold_slots else run.working)
    if busy >= setup.concurrency:
        return None
    refusal = None
    ahead: dict[str, None] = {}
    for position, request in enumerate(run.queue):
        if request.at_most and busy >= request.at_most:
            break
        outcome = _settled(tree, run, setup, request, position, ahead)
        ahead[request.step] = None
        if outcome and outcome[0] == "step_started":
            uses_model = setup.blueprint.steps[request.step].call.needs_ai
            is_new = "resumed" not in outcome[1]
            if why := budget.refuses_start(tree, is_new=is_new, uses_model=uses_model):
                refusal = f"{request.step} can't start: {why}"
                continue
        if outcome:
            return outcome
    return refusal


def must_wait(
    run: RunState,
    setup: Setup,
    step: Action,
    handed: Sequence[Value] = (),
    ahead: Iterable[str] = (),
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
    others = [blueprint.steps[name] for name in (*run.by_step, *ahead) if name in blueprint.steps]
    if any(not reads.isdisjoint(other.makes) for other in others):
        return True
    if any(_may_forestall(run, setup, other, step, is_blinkered) for other in others):
        return True
    if not blueprint.has_loops:
        return False
    inputs = bind(step.call.needs, run.board, handed) or {}
    return any(
        would_upset(run, blueprint, step, inputs, other.name, attempt.inputs)
        or would_upset(run, blueprint, other, attempt.inputs, step.name, inputs)
        for other in others
        for attempt in run.by_step.get(other.name, {}).values()
    )


def _settled(
    tree: TreeState,
    run: RunState,
    setup: Setup,
    request: Request,
    position: int,
    ahead: Iterable[str],
) -> Payload | None:
    """The event by which a request starts or is turned down, unless it has to wait."""
    blueprint = setup.blueprint
    if (step := blueprint.steps.get(request.step)) is None:
        return _turned_down(run, request, position, "the agent has no such step")
    if run.ending and (failed := _failed_before(run, setup, step)):
        return _turned_down(run, request, position, f"it depends on {failed}")
    handed = [run.board.values[id] for id in request.handed]
    seen = seeing(run, request.sees)
    waits = (run.attempts or position) and must_wait(
        seen, setup, step, handed, ahead, is_blinkered=seen is not run
    )
    if waits and request.turn != run.turn:
        return None
    try:
        inputs = inputs_or_obstacle(seen, setup, step, handed, again=request.again)
    except Unevaluated as lapsed:
        inputs = f"the inputs of {lapsed.condition} have changed"
    if isinstance(inputs, str):
        may_pass = waits and isinstance(inputs, Unsafe)
        return None if may_pass else _turned_down(run, request, position, inputs)
    if waits:
        return None
    if run.holds and (abandoned := undoing.abandoned_by(seen, setup, step, inputs, handed)):
        return _making_way(tree, run, step, abandoned)
    data = _started(run, step, inputs, position)
    if (run.commitments or run.holds) and (uses := uses_of(seen, blueprint, step, inputs, handed)):
        data["uses"] = sorted(uses)
    return "step_started", data


def _making_way(
    tree: TreeState, run: RunState, step: Action, abandoned: list[str]
) -> Payload | None:
    """The next event towards undoing what a step replaces, unless a user of that is at work."""
    users = undoing.users_under_way(run, abandoned)
    for attempt in users:
        if attempt.id in run.waits and not effects.asks_about_doubt(tree, run, attempt):
            return "step_failed", effects.cancelled(tree, run, attempt, "The plan has changed.")
    if users or any(asked.is_doubt for asked in run.open_questions.values()):
        return None
    data = undoing.request(tree, run, abandoned, f"{step.name} takes another route")
    if not data["attempts"]:
        reason = f"{step.name} can't start: what it would replace has been used."
        return "decided", Decided(decision="give_up", reason=reason)
    return "undo_requested", data


def _may_forestall(
    run: RunState, setup: Setup, other: Action, step: Action, is_blinkered: bool
) -> bool:
    """Whether a step is another route than one that is changing the world, or is about to.

    Plain steps that a planner starts side by side are its own choice, until an outcome upsets it.
    """
    blueprint = setup.blueprint
    if other is step or (is_blinkered and not other.may_commit):
        return False
    if other.may_commit:
        # A step further on could only run on values from another route.
        is_further_on = not is_blinkered and step.name in blueprint.downstream(other.name)
        if is_further_on and other.name in run.by_step:
            return True
    else:
        working = (run.attempts[id] for id in run.working)
        left_over = (a for a in working if a.step == other.name and a.order < run.surprised_at)
        if step.is_read_only or not any(attempt.effect for attempt in left_over):
            return False
    return step.name in rivals_of(blueprint, run.target.steps, other.name)


def _failed_before(run: RunState, setup: Setup, step: Action) -> str | None:
    """A step whose failure is stopping the run, and whose result this one would have read."""
    failed = (name for name, past in run.past.items() if past.closed)
    before = (name for name in failed if step.name in setup.blueprint.downstream(name))
    return next((name for name in before if run.past[name].setbacks.keys() & run.unsettled), None)


def _started(run: RunState, step: Action, inputs: Inputs, position: int) -> StepStarted:
    past = run.past.get(step.name, NO_PAST)
    number = len(past.returns) + len(past.setbacks) + past.taken_back + 1
    number += len(run.by_step.get(step.name, ()))
    data = StepStarted(step=step.name, attempt=f"{step.name}#{number}", inputs=inputs)
    if not step.is_read_only:
        data["effect"] = "guarded" if step.is_guarded else "plain"
    if step.undo:
        data["undoable"] = True
    if position:
        data["position"] = position
    for ended in () if past.closed else past.setbacks.values():
        # The same step on the same values goes on where it was, under the same `ctx.key`.
        has_gained_inputs = (
            ended.attempt.id in run.unsettled
            and not run.calls_of(ended.attempt.id).has_handed_over
            and ended.attempt.inputs.items() < inputs.items()
        )
        if has_gained_inputs or ended.attempt.inputs == inputs:
            data["attempt"], data["resumed"] = ended.attempt.id, True
            break
    return data


def _turned_down(run: RunState, request: Request, position: int, why: str) -> Payload:
    if request.turn != run.turn or (request.is_planned and isinstance(why, Unsafe)):
        return "step_dropped", StepDropped(step=request.step, position=position, reason=str(why))
    if isinstance(why, Unsafe):
        return "decided", Decided(decision="give_up", reason=f"{request.step} can't start: {why}.")
    message = f"The planner {run.planner} chose {request.step}, which was refused: {why}."
    return "planner_failed", PlannerFailed(error={"message": message})
