"""Asks a run's planner, and evaluates the conditions that it turns out to need."""

import asyncio
from collections.abc import Awaitable, Callable
from types import MethodType
from typing import TypeVar

from goalward._declarations.errors import DefinitionError, Missing, Unavailable
from goalward._declarations.options import Options
from goalward._engine.arguments import arguments_for
from goalward._engine.context import supplied
from goalward._engine.decisions import describe_decision
from goalward._engine.failures import describe_error
from goalward._engine.performing import is_own_cancellation
from goalward._engine.scope import Scope
from goalward._engine.situation import RunSituation
from goalward._kernel.events import Data, Kind
from goalward._kernel.preconditions import Unevaluated
from goalward._tools.threads import call_any
from goalward.planning import Situation

_T = TypeVar("_T")


async def decide(scope: Scope) -> tuple[Kind, Data] | None:
    """The event of the planner's next decision, unless the run no longer wants one."""
    while scope.is_live:
        run = scope.run
        if run.ending and not run.ending.soft:
            break
        agent = scope.agent
        try:
            decision = await agent.planner.decide(RunSituation(scope, run, agent))
            if scope.open_streams:
                await scope.leave_streams()
            data = describe_decision(decision, run, agent)
        except Unevaluated as needed:
            await _evaluate(scope, needed)
            continue
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if is_own_cancellation(error):
                raise
            return "planner_failed", {"error": describe_error(error, scope.redact)}
        # If a step ended meanwhile, the decision was made on old news.
        if scope.run.turn == run.turn:
            return "decided", data
        scope.occurrences.clear()
    return None


async def consult(scope: Scope, question: Callable[[Situation], Awaitable[_T]]) -> _T:
    """Put any question to a planner, with conditions evaluated as for a decision."""
    while True:
        try:
            return await question(RunSituation(scope, scope.run, scope.agent))
        except Unevaluated as needed:
            await _evaluate(scope, needed)


async def _evaluate(scope: Scope, needed: Unevaluated) -> None:
    agent, name = scope.agent, needed.condition
    call = agent.blueprint.conditions[name].call
    data: Data = {"condition": name, "inputs": needed.inputs}
    scope.occurrences.clear()
    board = scope.run.board
    if needed.handed:
        data["values"] = {value.id: value.record for value in needed.handed}
        board = board.adding(needed.handed, binds=False)
    try:
        arguments = arguments_for(call, needed.inputs, board, agent.blueprint.types)
        arguments |= supplied(scope, name, call, Options(), dict(arguments))
        function = MethodType(call.function, agent.instance) if call.takes_self else call.function
        verdict = await call_any(function, **arguments)
        if verdict not in (True, False):
            raise DefinitionError(f"it returned {verdict!r:.60}, where a condition returns a bool")
        data["holds"] = bool(verdict)
    except Exception as error:
        data |= {"error": describe_error(error, scope.redact)}
        data["failed"] = not isinstance(error, Missing | Unavailable)
    if scope.open_streams:
        await scope.leave_streams()
    scope.occurrences.clear()
    scope.note("condition_evaluated", data)
    scope.ensure_live()
