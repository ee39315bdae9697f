"""Asks a run's planner, and evaluates the conditions that it turns out to need."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from goalward._execution.conditions import evaluate
from goalward._execution.failures import describe_error
from goalward._execution.planner.decisions import describe_decision
from goalward._execution.planner.situation import RunSituation
from goalward._execution.scope import Scope
from goalward._execution.secrecy import screened_decision
from goalward._journal.events import Data, Kind
from goalward._kernel.preconditions import Unevaluated
from goalward._tools.threads import is_own_cancellation
from goalward.planning import Situation

_T = TypeVar("_T")


async def decide(scope: Scope) -> tuple[Kind, Data] | None:
    """The event of the planner's next decision, unless the run no longer wants one."""
    while scope.is_live:
        run = scope.run
        if run.ending and not run.ending.soft:
            break
        agent = scope.agent
        if agent.unprovided:
            return "planner_failed", {"error": {"message": "\n".join(agent.unprovided)}}
        try:
            decision = await agent.planner.decide(RunSituation(scope, run, agent))
            if scope.open_streams:
                await scope.leave_streams()
            data = screened_decision(scope.secrets, describe_decision(decision, run, agent))
        except Unevaluated as needed:
            await evaluate(scope, needed)
            continue
        except BaseException as error:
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
            await evaluate(scope, needed)
