"""Evaluates conditions: for a planner, and again for a step that has had to wait."""

from dataclasses import replace
from types import MethodType
from typing import Any

from goalward._declarations.blueprint import Condition
from goalward._declarations.errors import DefinitionError, Missing, Unavailable
from goalward._declarations.options import Options
from goalward._execution.arguments import arguments_for
from goalward._execution.context import supplied
from goalward._execution.failures import describe_error
from goalward._execution.loggers import log_error
from goalward._execution.scope import Scope
from goalward._journal.payloads import ConditionEvaluated
from goalward._kernel.attempts import PLANNER
from goalward._kernel.foresight import counted_on
from goalward._kernel.preconditions import Unevaluated, holds, known_verdict, tested_inputs
from goalward._kernel.state import RunState
from goalward._tools.threads import call_any, is_own_cancellation


async def evaluate(
    scope: Scope, needed: Unevaluated, above: tuple[RunState, str] | None = None
) -> bool | None:
    """Record a verdict, or the error in its place, for the scope or an attempt `above`. Give it."""
    (run, owner), name = above or (scope.run, scope.id), needed.condition
    agent = scope.tree.agents.at_work(run, scope.tree.state.top)
    call = (condition := agent.blueprint.conditions[name]).call
    data = ConditionEvaluated(scope=owner, condition=name, inputs=needed.inputs)
    if scope.id != PLANNER:
        data["afresh"] = True
    scope.occurrences.clear()
    board = run.board
    if needed.handed:
        data["values"] = {value.id: value.record for value in needed.handed}
        board = replace(board, values={**board.values, **{v.id: v for v in needed.handed}})
    try:
        arguments = arguments_for(call, needed.inputs, board, agent.blueprint.types)
        arguments |= supplied(scope, name, call, Options(), dict(arguments))
        function = MethodType(call.function, agent.instance) if call.takes_self else call.function
        if call.services:
            verdict = await scope.services.call(function, call.services, arguments)
        else:
            verdict = await call_any(function, **arguments)
        if verdict not in (True, False):
            raise DefinitionError(f"it returned {verdict!r:.60}, where a condition returns a bool")
        data["holds"] = bool(verdict)
        if not verdict and (reason := _why_false(scope, condition, arguments)):
            data["otherwise"] = reason
        if scope.id == PLANNER and counted_on(run, agent.blueprint, name) == (name, data["holds"]):
            data["foreseen"] = True
    except BaseException as error:
        if is_own_cancellation(error):
            raise
        data["error"] = describe_error(error, scope.redact)
        data["failed"] = not isinstance(error, Missing | Unavailable)
    if scope.open_streams:
        await scope.leave_streams()
    scope.occurrences.clear()
    scope.callers.clear()
    scope.note(("condition_evaluated", data), run.id)
    await scope.tree.applied()
    scope.ensure_live()
    return data.get("holds")


def _why_false(scope: Scope, condition: Condition, arguments: dict[str, Any]) -> str | None:
    """A message that can't be filled in is logged. It must not cost the run its verdict."""
    if condition.otherwise is None:
        return None
    absent = {need.parameter: None for need in condition.call.needs}
    try:
        return condition.otherwise.format_map(absent | arguments)
    except Exception as error:
        what = f"the otherwise message of {condition.name} can't be filled in"
        log_error(what, error, scope.redact, run=scope.run.id)
        return None


async def lapsed_above(scope: Scope) -> str | None:
    """A lapsed precondition of a declared subagent that this run is, or is within.

    Once the subagent has changed something, that may be the very reason, and so it goes on.
    """
    tree = scope.tree
    for child in tree.state.lineage(scope.run):
        if (
            child.parent is None
            or child.commitments
            or any(e.attempt.effect and e.status == "done" for e in child.history)
        ):
            break
        parent, id = tree.state.runs[child.parent["run"]], child.parent["scope"]
        step = tree.agents.of(parent).blueprint.steps[parent.attempts[id].step]
        if step.subagent and (claim := await lapsed_precondition(scope, parent, id)):
            return f'the precondition "{claim}" of {step.name} no longer holds'
    return None


async def lapsed_precondition(scope: Scope, run: RunState, id: str) -> str | None:
    """A precondition of an attempt that no longer holds, now that a person has been waited for."""
    blueprint, attempt = scope.tree.agents.of(run).blueprint, run.attempts[id]
    questions = scope.tree.state.questions
    for claim in blueprint.steps[attempt.step].options.pre:
        if claim.name not in blueprint.conditions:
            if run.waited_at > attempt.order and not holds(run, blueprint, claim):
                return str(claim)
        elif (inputs := tested_inputs(run, blueprint, attempt, claim.name)) is not None:
            known = known_verdict(run, claim.name, inputs)
            verdict = known.data.get("holds") if known else None
            if not known or known.seq < run.waited_at:
                scope.salt = (sum(asked.answer is not None for asked in questions.values()),)
                verdict = await evaluate(scope, Unevaluated(claim.name, inputs, ()), (run, id))
                scope.salt = ()
            if verdict is not claim.holds:
                return str(claim)
    return None
