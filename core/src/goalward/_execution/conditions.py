"""Evaluates conditions: for a planner, and again for a step that has had to wait."""

from dataclasses import replace
from types import MethodType

from goalward._declarations.blueprint import Action
from goalward._declarations.errors import DefinitionError, Missing, Unavailable
from goalward._declarations.options import Options
from goalward._execution.arguments import arguments_for
from goalward._execution.context import supplied
from goalward._execution.failures import describe_error
from goalward._execution.scope import Scope
from goalward._journal.payloads import ConditionEvaluated
from goalward._kernel.preconditions import Unevaluated, holds, known_verdict, tested_inputs
from goalward._tools.threads import call_any, is_own_cancellation


async def evaluate(scope: Scope, needed: Unevaluated) -> bool | None:
    """Record a condition's verdict, or the error in its place, and give the verdict."""
    agent, name = scope.agent, needed.condition
    call = agent.blueprint.conditions[name].call
    data = ConditionEvaluated(scope=scope.id, condition=name, inputs=needed.inputs)
    scope.occurrences.clear()
    board = scope.run.board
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
    except BaseException as error:
        if is_own_cancellation(error):
            raise
        data["error"] = describe_error(error, scope.redact)
        data["failed"] = not isinstance(error, Missing | Unavailable)
    if scope.open_streams:
        await scope.leave_streams()
    scope.occurrences.clear()
    scope.callers.clear()
    scope.note(("condition_evaluated", data))
    await scope.tree.applied()
    scope.ensure_live()
    return data.get("holds")


async def lapsed_precondition(scope: Scope, step: Action) -> str | None:
    """A precondition that no longer holds, now that the run has waited for a person."""
    blueprint, attempt = scope.agent.blueprint, scope.run.attempts[scope.id]
    run, questions = scope.run, scope.tree.state.questions
    for claim in step.options.pre:
        if claim.name not in blueprint.conditions:
            if run.waited_at > attempt.order and not holds(run, blueprint, claim):
                return str(claim)
        elif (inputs := tested_inputs(run, blueprint, attempt, claim.name)) is not None:
            known = known_verdict(run, claim.name, inputs)
            verdict = known.data.get("holds") if known else None
            if not known or known.seq < run.waited_at:
                scope.salt = (sum(asked.answer is not None for asked in questions.values()),)
                verdict = await evaluate(scope, Unevaluated(claim.name, inputs, ()))
                scope.salt = ()
            if verdict is not claim.holds:
                return str(claim)
    return None
