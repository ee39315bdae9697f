"""Does one job, within the platform's wrappers: an attempt of a step, an undo or a decision."""

from contextlib import ExitStack

from goalward._execution.planner.job import decide
from goalward._execution.reservations import release_left_over
from goalward._execution.scope import Scope
from goalward._execution.steps import perform
from goalward._execution.undo import undo
from goalward._journal.payloads import Payload
from goalward._kernel.attempts import PLANNER, UNDO


async def do_job(scope: Scope) -> Payload:
    """The event with which a job ends. It never raises the errors of users' code."""
    work = decide if scope.id == PLANNER else undo if scope.id.startswith(UNDO) else perform
    if scope.tree.state.reserved:
        release_left_over(scope)
    if not (wrappers := scope.tree.host.wrappers):
        return await work(scope)
    with ExitStack() as stack:
        for wrapper in wrappers:
            stack.enter_context(wrapper.job(scope.site))
        return await work(scope)


def cancelled_from_outside(scope: Scope) -> str:
    """Why a job has failed whose task was cancelled, and not by its engine."""
    return f"The task of {scope.id} was cancelled from outside."
