"""One call of a goal's tool, carried as far as its client's abilities allow."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from mcp.server import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, CallToolRequestParams, InputRequiredResult

from goalward import Export, InvalidAnswer, NotFound, Question, QuestionClosed, Run, Status
from goalward_mcp._server import forms
from goalward_mcp._server.abilities import can_fill_forms, has_tasks, is_modern
from goalward_mcp._server.progress import follow
from goalward_mcp._server.results import outcome, standing
from goalward_mcp._server.runs import UNFINISHED, Runs, new_run_id
from goalward_mcp._server.tasks import created_task

_TRIES_AT_A_FORM = 3


class Call:
    """A request that starts a run, or comes back to one with answers."""

    def __init__(
        self,
        runs: Runs,
        ctx: ServerRequestContext[Any],
        export: Export,
        task_after: float,
        is_task_only: bool,
    ) -> None:
        self._runs, self._ctx, self._export = runs, ctx, export
        self._task_after, self._is_task_only = task_after, is_task_only
        self._problems: dict[str, str] = {}
        self._is_dismissed = False

    async def serve(self, params: CallToolRequestParams) -> Any:
        """The tool's result, a task, or a request for input. Cancelling it cancels the run."""
        earlier, shown = (None, {}) if params.request_state is None else await self._earlier(params)
        id, responses = earlier.id if earlier else new_run_id(), params.input_responses or {}
        try:
            if earlier:
                await self._answer(earlier, shown, responses)
                return await self._reply(await self._next_stop(id, earlier))
            await self._runs.start(id, self._export, params.arguments or {})
            run = await self._next_stop(id, None)
            if responses:
                # A form can be filled in ahead. An approval can't: its values weren't shown yet.
                still_open = self._runs.open_questions(run)
                asked = {key: each for key, each in still_open.items() if each.kind == "form"}
                await self._answer(run, asked, responses)
                run = await self._next_stop(id, run)
            return await self._reply(run)
        except asyncio.CancelledError:
            self._runs.abandon(id)
            raise

    async def _earlier(self, params: CallToolRequestParams) -> tuple[Run[Any], dict[str, Question]]:
        """The run that a request state names, and those of its open questions that were shown."""
        id, _, place = (params.request_state or "").partition(":")
        with suppress(NotFound):
            run, export = await self._runs.owned(id)
            events = run.events
            seq = next((event.seq for event in events if str(event.seq) == place), None)
            if export is self._export and seq:
                self._runs.keep_going(run)
                shown = {e.data["question"] for e in events[:seq] if e.kind == "question_asked"}
                still_open = self._runs.open_questions(run)
                return run, {key: each for key, each in still_open.items() if each.id in shown}
        raise MCPError(
            code=INVALID_PARAMS,
            message=f"This requestState is not from a call of yours to {params.name}.",
        )

    async def _next_stop(self, id: str, known: Run[Any] | None) -> Run[Any]:
        if has_tasks(self._ctx):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._runs.stopped(id), self._task_after)
        else:
            await follow(self._runs, self._ctx, id, known.events[-1].seq if known else 0)
        return await self._runs.platform.get(id)

    async def _reply(self, run: Run[Any]) -> Any:
        while not is_modern(self._ctx) and (asked := self._to_ask(run)):
            await self._elicit(run, *next(iter(asked.items())))
            run = await self._next_stop(run.id, run)
        as_task = has_tasks(self._ctx) and (self._is_task_only or run.status in UNFINISHED)
        # A task-only tool settles its opening questions first: the task is for the long part.
        if (asked := self._to_ask(run)) and (self._is_task_only or not as_task):
            requests: Any = {
                key: forms.input_request(question, self._problems.get(key, ""))
                for key, question in asked.items()
            }
            # The state needs no seal: it opens only a run of the caller's own.
            state = f"{run.id}:{run.events[-1].seq}"
            return InputRequiredResult(input_requests=requests, request_state=state)
        if as_task:
            return created_task(self._runs, run)
        if run.status in UNFINISHED:
            return standing(self._runs, run, from_goal=True)
        return outcome(run, self._export)

    def _to_ask(self, run: Run[Any]) -> dict[str, Question]:
        can_ask = can_fill_forms(self._ctx) and not self._is_dismissed
        return self._runs.open_questions(run) if can_ask and run.status is Status.WAITING else {}

    async def _elicit(self, run: Run[Any], key: str, question: Question) -> None:
        for _ in range(_TRIES_AT_A_FORM):
            message = forms.message_of(question, self._problems.pop(key, ""))
            try:
                response = await self._ctx.session.elicit_form(
                    message, forms.form_of(question), self._ctx.request_id
                )
            except MCPError:
                break  # The client couldn't ask, so the result hands it the question instead.
            await self._answer(run, {key: question}, {key: response})
            if key not in self._problems:
                return
        self._is_dismissed = True

    async def _answer(
        self, run: Run[Any], asked: Mapping[str, Question], responses: Mapping[str, object]
    ) -> None:
        for key in (key for key in asked if key in responses):
            if getattr(responses[key], "action", None) == "cancel":
                # Closing a form is not saying no, so the question stays open.
                self._is_dismissed = True
                continue
            try:
                # If somebody else was quicker, the run's outcome shows what they said.
                with suppress(QuestionClosed):
                    value = forms.answer_in(responses[key], asked[key])
                    await self._runs.answer(run, asked[key], value)
            except InvalidAnswer as error:
                self._problems[key] = str(error)
