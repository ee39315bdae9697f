"""Runs the undo of one finished attempt."""

from functools import partial
from typing import Any

from goalward._declarations.blueprint import Action, Call
from goalward._declarations.errors import GoalwardError
from goalward._execution.arguments import arguments_for
from goalward._execution.context import supplied
from goalward._execution.failures import describe_error
from goalward._execution.functions import call_function, with_retries, within
from goalward._execution.scope import Scope
from goalward._journal.payloads import OfUndo, Payload, UndoFailed
from goalward._kernel.attempts import UNDO, Ended
from goalward._kernel.board import Board, ids_in
from goalward._kernel.preconditions import bind
from goalward._tools.threads import is_own_cancellation


async def undo(scope: Scope) -> Payload:
    """The event with which the undo ends."""
    await scope.tree.stored()
    scope.ensure_live()
    ended = scope.run.holds[scope.id.removeprefix(UNDO)].ended
    data = OfUndo(scope=scope.id, step=ended.attempt.step, attempt=ended.attempt.id)
    step = scope.agent.blueprint.steps.get(ended.attempt.step)
    try:
        if not (step and step.undo):
            raise GoalwardError("the step no longer has an undo. Restore that.")
        one_try = partial(_one_try, scope, step, step.undo, ended)
        await with_retries(
            scope, step.options.retry, partial(within, step.options.timeout, one_try)
        )
    except BaseException as error:
        if is_own_cancellation(error):
            raise
        return "undo_failed", UndoFailed(**data, error=describe_error(error, scope.redact))
    return "undo_finished", data


async def _one_try(scope: Scope, step: Action, call: Call, ended: Ended) -> None:
    # On a board of its own the result is newer than the inputs, and nothing has gone stale.
    board, ids = Board(), [*ids_in(ended.attempt.inputs), *filter(None, ended.values)]
    for order, id in enumerate(dict.fromkeys(ids), 1):
        board.add(scope.run.board.values[id]._replace(order=order))
    if (inputs := bind(call.needs, board)) is None:
        raise GoalwardError("its parameters don't fit the step's result and inputs")
    arguments: dict[str, Any] = arguments_for(call, inputs, board, scope.agent.blueprint.types)
    arguments |= supplied(scope, step.name, call, step.options, arguments)
    await call_function(scope, call, arguments)
