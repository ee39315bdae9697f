"""Runs one attempt of a step, from its approval to its checked result."""

from functools import partial
from sys import modules
from typing import Any

from goalward._declarations.blueprint import Action
from goalward._declarations.errors import (
    DefinitionError,
    ErrorMark,
    Missing,
    Unavailable,
    marks_of,
)
from goalward._declarations.handovers import RunSubagent, WaitFor, current_action
from goalward._declarations.values import read_result
from goalward._execution import questions, waits
from goalward._execution.arguments import arguments_for
from goalward._execution.batches import run_batch
from goalward._execution.children import ChildFailed, await_child, run_child
from goalward._execution.conditions import lapsed_above, lapsed_precondition
from goalward._execution.context import supplied
from goalward._execution.failures import TimedOut, describe_error
from goalward._execution.functions import Lapsed, call_function, may_retry, with_retries, within
from goalward._execution.loggers import label_lines
from goalward._execution.scope import Scope
from goalward._execution.secrecy import refuse_secrets
from goalward._journal.payloads import Error, Payload, Proposal, StepFailed
from goalward._kernel import effects, reports
from goalward._kernel.attempts import CONFIRM, ENTERED, HANDOVER
from goalward._tools.threads import is_own_cancellation


async def perform(scope: Scope) -> Payload:
    """The event with which the attempt ends. The dispatcher judges what a failure means."""
    if scope.tree.is_durable or scope.tree.host.listeners:
        await scope.tree.stored()
    scope.ensure_live()
    run, blueprint = scope.run, scope.agent.setup.blueprint
    attempt = run.attempts[scope.id]
    step = blueprint.steps.get(attempt.step)
    if step is None:
        error = Error(message="the agent no longer has this step")
        return "step_failed", StepFailed(
            step=attempt.step, attempt=attempt.id, status="unavailable", error=error
        )
    performance, options, result = _Performance(scope, step), step.options, None
    token = current_action.set(performance)
    # Until something has imported structlog, there is no logger to label.
    unlabel = "structlog" in modules and label_lines(run=run.id, agent=run.path[-1], step=step.name)
    try:
        has_tries = options.retry or options.timeout
        value = await (performance.tries() if has_tries else performance.one_try())
        if value is not None or not step.may_be_none:
            result = read_result(step, value, blueprint.types)
            refuse_secrets(scope.secrets, result.records, "The result")
            scope.tree.admit(result.records, "The result")
            scope.tree.spare = result.spare
        elif scope.id in run.calls:
            performance.check_that_it_did_nothing()
    except BaseException as raised:
        if is_own_cancellation(raised):
            raise
        return "step_failed", performance.failure(raised)
    finally:
        current_action.reset(token)
        if unlabel:
            unlabel()
    scope.ensure_live()
    return "step_finished", reports.finished(scope.tree.state, run, blueprint, attempt, result)


class _Performance:
    _has_begun = False
    """Whether the step's own code has been called, in this job."""

    def __init__(self, scope: Scope, step: Action) -> None:
        self._scope, self._step = scope, step
        self.unused: set[RunSubagent[Any]] = set()

    async def delegate(self, request: RunSubagent[Any]) -> Any:
        self.unused.discard(request)
        return await run_child(self._scope, request.agent, request.goal, request.inputs)

    async def tries(self) -> Any:
        # A timeout is for the action's own work, and a provider takes seconds to import.
        await self._load_model_and_tools()
        options = self._step.options
        return await with_retries(
            self._scope, options.retry, partial(within, options.timeout, self.one_try)
        )

    async def one_try(self) -> Any:
        scope, step, run = self._scope, self._step, self._scope.run
        self.unused.clear()
        calls = scope.calls
        if HANDOVER in calls.children:
            return await await_child(scope, HANDOVER)
        if HANDOVER in calls.questions:
            return await waits.outcome(scope)
        call, options, agent = step.call, step.options, scope.agent
        inputs = run.attempts[scope.id].inputs
        spare, scope.tree.spare = scope.tree.spare, None
        arguments = arguments_for(call, inputs, run.board, agent.setup.blueprint.types, spare)
        is_gated = options.has_guard or scope.id in run.calls or run.waited_at or run.unsettled
        is_gated = is_gated or scope.tree.state.round
        has_begun = self._has_begun or (step.batch and calls.children)
        has_gates = not has_begun and (is_gated or call.needs_ai or options.tool_groups)
        if has_gates and (given := await self._prepare(arguments)):
            return questions.result_in(given, agent.blueprint.types)
        if call.ai or call.context:
            arguments = arguments | supplied(scope, step.name, call, options, arguments)
        self._has_begun = True
        if step.batch:
            return await run_batch(scope, step, step.batch, arguments[step.batch.parameter])
        value = await call_function(scope, call, arguments)
        if self.unused or type(value) is WaitFor or isinstance(value, RunSubagent):
            return await self._hand_over(value)
        return value

    def check_that_it_did_nothing(self) -> None:
        """`None` says so, which the journal may contradict."""
        scope = self._scope
        tree = scope.tree.state
        if any(
            effects.holds_effects(tree, child) for child in tree.children_of(scope.run, scope.id)
        ):
            raise Unavailable("it returned None, though its subagent may have taken effect")
        if effects.has_run_a_gated_tool(scope.calls):
            raise Unavailable("it returned None, though an approved tool has taken effect")
        if self._has_failed_before() or scope.calls.has_unended_calls:
            raise Unavailable("it returned None")

    def failure(self, error: BaseException) -> StepFailed:
        """How the attempt has ended, for the kernel to judge."""
        scope, options = self._scope, self._step.options
        described = describe_error(error, scope.redact)
        if scope.calls.retries and may_retry(options.retry, error):
            described["retried"] = True
        data = StepFailed(step=self._step.name, attempt=scope.id, status="failed", error=described)
        is_handed_over = scope.calls.has_handed_over or bool(
            self._step.batch and scope.calls.children
        )
        if ErrorMark.DECLINED in marks_of(error):
            data["status"] = "declined"
            if (options.on_expiry if "expired" in described else options.on_decline) == "stop":
                data["stops"] = True
        elif "blocked" in described:
            data["stops"] = True
        elif isinstance(error, Lapsed):
            data = self._unstarted({**data, "status": "cancelled", "lapsed": True})
        elif isinstance(error, Unavailable) and self._has_failed_before():
            described["message"] += ", after an earlier try that may have taken effect"
        elif isinstance(error, Unavailable) and not scope.calls.has_unended_calls:
            data |= {"status": "unavailable", "did_nothing": True}
        elif isinstance(error, questions.Unaskable):
            data |= {"stops": True, "harmless": True}
        elif isinstance(error, ChildFailed) and error.is_dead_end:
            data["status"] = "stuck"
        elif is_handed_over and isinstance(error, ChildFailed | TimedOut):
            data["harmless"] = True
        elif isinstance(error, Missing) and (self._step.is_read_only or not self._has_begun):
            data = self._unstarted({**data, "status": "unavailable"})
        elif self._step.subagent and not is_handed_over:
            data["harmless"] = True
        return data

    def _has_failed_before(self) -> bool:
        """Whether a try that no person has looked into may have taken effect."""
        calls = self._scope.calls
        return calls.retries > 0 and not (self._step.is_read_only or calls.has_handed_over)

    def _unstarted(self, data: StepFailed) -> StepFailed:
        """For a step that doesn't start again, but whose code got as far as an effect before."""
        calls = self._scope.calls
        has_acted = any("result" in call or "value" in call for call in calls.results.values())
        is_unsure = has_acted or calls.children or calls.retries or calls.has_unended_calls
        return {**data, "unsettled": True} if is_unsure and not self._step.is_read_only else data

    async def _prepare(self, arguments: dict[str, Any]) -> Proposal | None:
        """Pass the step's gates, or give the result that a person says it has had."""
        scope, step = self._scope, self._step
        # Nobody is asked to approve a step that would then lack its model or tools.
        await self._load_model_and_tools()
        # What the journal began is seen through, even if the code has since dropped the option.
        if step.options.confirm or CONFIRM in scope.calls.questions:
            await questions.confirm_start(scope, step, arguments)
        if given := await questions.settle_doubt(scope, step):
            return given
        if scope.run.waited_at:
            await self._check_afresh()
        before = scope.calls.entries.get(ENTERED)
        if not step.batch and (
            before or step.options.at_most_once or (step.is_guarded and not step.subagent)
        ):
            await scope.enter(ENTERED, before.count + 1 if before else 1)
        return None

    async def _check_afresh(self) -> None:
        """After a wait for a person, what the step and its parents' steps relied on may be gone."""
        scope, step, run = self._scope, self._step, self._scope.run
        if run.attempts[scope.id].is_outdated(run.board):
            raise Lapsed("One of its inputs was replaced.")
        if claim := await lapsed_precondition(scope, run, scope.id):
            lapse = f'precondition "{claim}" no longer holds'
            if not scope.calls.entries:
                raise Lapsed(f"Its {lapse}.")
            # Its own effect may be what has changed, which only a person can tell.
            await questions.ask_to_go_on(scope, step, lapse)
        if not step.is_read_only and (above := await lapsed_above(scope)):
            raise Unavailable(above)

    async def _load_model_and_tools(self) -> None:
        options, host = self._step.options, self._scope.tree.host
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
        return await waits.wait_for(scope, step, value)
