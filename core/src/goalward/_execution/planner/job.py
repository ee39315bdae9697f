"""Asks a run's planner, and evaluates the conditions that it turns out to need."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from goalward._execution.conditions import evaluate
from goalward._execution.failures import describe_error
from goalward._execution.planner.decisions import describe_decision
from goalward._execution.planner.situation import RunSituation
from goalward._execution.scope import Scope
from goalward._execution.secrecy import screened_decision
from goalward._journal.payloads import Payload, PlannerFailed
from goalward._kernel.preconditions import Unevaluated
from goalward._tools.threads import is_own_cancellation
from goalward.planning import Situation

_T = TypeVar("_T")


async def decide(scope: Scope) -> Payload:
    """The event of the planner's decision. `scope.turn` is then the turn that it was asked at."""
    run, agent = scope.run, scope.agent
    while True:
        scope.turn = run.turn
        if agent.unprovided:
            return "planner_failed", PlannerFailed(error={"message": "\n".join(agent.unprovided)})
        try:
            decision = await agent.planner.decide(RunSituation(scope, run, agent))
            if scope.open_streams:
                await scope.leave_streams()
            data = describe_decision(decision, run, agent)
            return "decided", screened_decision(scope.secrets, data)
        except Unevaluated as needed:
            await evaluate(scope, needed)
        except BaseException as error:
            if is_own_cancellation(error):
                raise
            return "planner_failed", PlannerFailed(error=describe_error(error, scope.redact))


async def consult(scope: Scope, question: Callable[[Situation], Awaitable[_T]]) -> _T:
    """Put any question to a planner, with conditions evaluated as for a decision."""
    while True:
        try:
            return await question(RunSituation(scope, scope.run, scope.agent))
        except Unevaluated as needed:
            await evaluate(scope, needed)
