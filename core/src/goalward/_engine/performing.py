"""Runs one attempt of a step, from its approval to its checked result."""

import asyncio
from sys import modules
from types import CoroutineType, MethodType
from typing import Any

from goalward._ai.failures import back_off
from goalward._declarations.blueprint import Action
from goalward._declarations.codec import BadValue
from goalward._declarations.errors import DefinitionError, Missing, Unavailable
from goalward._declarations.handovers import RunSubagent, WaitFor, current_action
from goalward._declarations.values import read_result
from goalward._engine import asking
from goalward._engine.arguments import arguments_for
from goalward._engine.children import await_child, run_child
from goalward._engine.context import supplied
from goalward._engine.failures import TimedOut, describe_error, setback_for
from goalward._engine.logs import label_lines
from goalward._engine.scope import Scope
from goalward._engine.secrecy import refuse_secrets
from goalward._kernel import reports
from goalward._kernel.events import Data, Kind
from goalward._kernel.state import ENTERED, HANDOVER, RETRIED, RunState
from goalward._tools.threads import in_thread


async def perform(scope: Scope) -> tuple[Kind, Data] | None:
    """The event with which the attempt ends, unless it has been cut off."""
    if scope.ledger.is_durable:
        await scope.ledger.stored()
    run, blueprint = scope.run, scope.agent.setup.blueprint
    attempt = run.attempts[scope.id]
    step = blueprint.steps.get(attempt.step)
    if step is None:
        return _failure(scope, None, attempt.step, Unavailable("the agent no longer has this step"))
    performance, options, result = _Performance(scope, step), step.options, None
    token = current_action.set(performance)
    # Until something has imported structlog, there is no logger to label.
    unlabel = "structlog" in modules and label_lines(run=run.id, agent=run.path[-1], step=step.name)
    try:
        is_guarded = options.retry or options.timeout
        value = await (performance.guarded() if is_guarded else performance.once(run))
        if value is not None or not step.may_be_none:
            result = read_result(step, value, blueprint.types)
            refuse_secrets(scope.ledger.host, result.records, "The result")
            scope.ledger.admit(result.records, "The result")
            scope.ledger.spare = result.spare
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if is_own_cancellation(error):
            raise
        return _failure(scope, step, attempt.step, error) if scope.is_live else None
    finally:
        current_action.reset(token)
        if unlabel:
            unlabel()
    if not scope.is_live:
        return None
    return "step_finished", reports.finished(scope.run, blueprint, attempt, result)


def is_own_cancellation(error: BaseException) -> bool:
    """Whether this task is being cancelled, and not just awaiting something that was."""
    task = asyncio.current_task()
    return isinstance(error, asyncio.CancelledError) and bool(task and task.cancelling())


def _failure(
    scope: Scope, step: Action | None, name: str, error: BaseException
) -> tuple[Kind, Data]:
    status, described = setback_for(error), describe_error(error, scope.redact)
    data: Data = {"step": name, "attempt": scope.id, "status": status, "error": described}
    refusal_stops = status == "declined" and not (step and step.options.on_decline == "reroute")
    if refusal_stops or "in_doubt" in described or isinstance(error, asking.Unaskable):
        data["stops"] = True
    scope.ensure_live()
    return "step_failed", reports.failed(scope.ledger.tree, scope.run, data)


class _Performance:
    def __init__(self, scope: Scope, step: Action) -> None:
        self._scope, self._step = scope, step
        self.unused: list[RunSubagent[Any]] = []

    async def delegate(self, request: RunSubagent[Any]) -> Any:
        self.unused[:] = [other for other in self.unused if other is not request]
        return await run_child(self._scope, request.agent, request.goal, request.inputs)

    async def guarded(self) -> Any:
        scope, retry = self._scope, self._step.options.retry
        # Tries before a restart count too, so that restarts don't multiply them.
        failures = (scope.recorded(RETRIED) or {}).get("count", 0)
        # A timeout is for the action's own work, and a provider takes seconds to import.
        await self._load_model_and_tools()
        while True:
            try:
                return await self._timed()
            except Exception as error:
                failures += 1
                if not retry or not isinstance(error, retry.on) or _is_final(error):
                    raise
                if failures >= retry.attempts:
                    vars(error)["retried"] = failures > 1
                    raise
                described = describe_error(error, scope.redact)
                scope.note("step_retried", {"attempt": scope.id, "error": described})
                scope.occurrences.clear()
                self.unused.clear()
                await back_off(scope.ledger.host.settings._core.backoff, failures)

    async def _timed(self) -> Any:
        seconds = self._step.options.timeout
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await self.once(self._scope.run)
        except TimeoutError:
            if deadline.expired():
                raise TimedOut(f"it timed out after {seconds:g} seconds") from None
            raise

    async def once(self, run: RunState) -> Any:
        scope, step = self._scope, self._step
        if handed_over := scope.id in run.calls and scope.recorded(HANDOVER):
            is_child = "child" in handed_over
            return await (await_child(scope, HANDOVER) if is_child else asking.await_answer(scope))
        call, options, agent = step.call, step.options, scope.agent
        inputs = run.attempts[scope.id].inputs
        spare, scope.ledger.spare = scope.ledger.spare, None
        arguments = arguments_for(call, inputs, run.board, agent.setup.blueprint.types, spare)
        is_gated = options.confirm or options.at_most_once or scope.id in run.calls
        if is_gated or call.needs_ai or options.tool_groups:
            await self._prepare(arguments)
        if call.ai or call.context:
            arguments = arguments | supplied(scope, step.name, call, options, arguments)
        function = MethodType(call.function, agent.instance) if call.takes_self else call.function
        value: Any
        if call.services:
            value = scope.services.call(function, call.services, arguments)
        elif call.is_async:
            value = function(**arguments)
        else:
            value = await in_thread(function, **arguments)
        try:
            if isinstance(value, CoroutineType):
                value = await value
        finally:
            if scope.open_streams:
                await scope.leave_streams()
        if self.unused or type(value) is WaitFor or isinstance(value, RunSubagent):
            return await self._hand_over(value)
        return value

    async def _prepare(self, arguments: dict[str, Any]) -> None:
        """Nobody is asked to approve a step that would then lack its model or tools."""
        scope, step = self._scope, self._step
        await self._load_model_and_tools()
        # What the journal began is seen through, even if the code has since dropped the option.
        if step.options.confirm or scope.recorded(asking.CONFIRM):
            await asking.confirm_start(scope, step, arguments)
        if step.options.at_most_once or scope.recorded(ENTERED):
            await asking.enter_once(scope, step)

    async def _load_model_and_tools(self) -> None:
        options, host = self._step.options, self._scope.ledger.host
        for group in options.tool_groups:
            await host.groups.tools(group)
        if self._step.call.needs_ai:
            await host.models.get(options.model)

    async def _hand_over(self, value: Any) -> Any:
        scope, step = self._scope, self._step
        if any(request is not value for request in self.unused):
            raise DefinitionError(
                f"{step.name} made a RunSubagent that never ran. Return it, or await it."
            )
        if isinstance(value, RunSubagent):
            return await run_child(scope, value.agent, value.goal, value.inputs, hands_over=True)
        question = asking.question_for(scope, step, value)
        return await asking.await_answer(scope, question)


def _is_final(error: Exception) -> bool:
    """Whether another try is pointless, unsafe, or would multiply an inner layer's retries."""
    marks = (getattr(error, mark, False) is True for mark in ("retried", "in_doubt", "declined"))
    return any(marks) or isinstance(error, DefinitionError | Missing | Unavailable | BadValue)
