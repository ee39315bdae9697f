"""The Tasks extension. A task is a view of a stored run, and has no state of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from mcp import Method
from mcp.server import ServerRequestContext
from mcp.server.extension import Extension, MethodBinding
from mcp.shared.exceptions import MCPError
from mcp.types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    MISSING_REQUIRED_CLIENT_CAPABILITY,
    ElicitResult,
    RequestParams,
    Result,
)
from pydantic import ConfigDict, ValidationError

from goalward import GoalwardError, InvalidAnswer, NotFound, Question, QuestionClosed, Run, Status
from goalward_mcp._protocol import TASKS, on_the_wire
from goalward_mcp._server import forms
from goalward_mcp._server.abilities import MODERN, has_tasks
from goalward_mcp._server.callers import MissingScopes
from goalward_mcp._server.results import outcome, progress_in, until, waits_and_undos
from goalward_mcp._server.runs import UNFINISHED, Runs

_POLL_MILLISECONDS = 500


class _TaskParams(RequestParams):
    task_id: str


class _UpdateParams(_TaskParams):
    input_responses: dict[str, Any]


class _Ack(Result):
    result_type: str = "complete"


class _Task(_Ack):
    model_config = ConfigDict(extra="allow")

    # Declared, so that it is sent even as null.
    ttl_ms: int | None


_GET = Method("tasks/get", _TaskParams, _Task, name_param="taskId")
_UPDATE = Method("tasks/update", _UpdateParams, _Ack, name_param="taskId")
_CANCEL = Method("tasks/cancel", _TaskParams, _Ack, name_param="taskId")


def require_tasks(ctx: ServerRequestContext[Any]) -> None:
    """Refuse a request whose client hasn't declared the extension."""
    if not has_tasks(ctx):
        raise MCPError(
            code=MISSING_REQUIRED_CLIENT_CAPABILITY,
            message=f"This needs a client that declares the extension {TASKS}.",
            data={"requiredCapabilities": {"extensions": {TASKS: {}}}},
        )


def created_task(runs: Runs, run: Run[Any]) -> dict[str, Any]:
    """The reply that turns a call into a task. Questions and outcomes come from `tasks/get`."""
    return _summary(runs, run) | {"resultType": "task", "status": "working"}


class Tasks(Extension):
    """Lets a run's owner look at it, answer its questions and cancel it."""

    identifier = TASKS

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def methods(self) -> Sequence[MethodBinding]:
        versions = frozenset({MODERN})
        return [
            _GET.server_binding(self._get, protocol_versions=versions),
            _UPDATE.server_binding(self._update, protocol_versions=versions),
            _CANCEL.server_binding(self._cancel, protocol_versions=versions),
        ]

    async def _get(self, ctx: ServerRequestContext[Any], params: _TaskParams) -> _Task:
        with _task_request(ctx):
            run, export = await self._runs.owned(params.task_id)
        self._runs.keep_going(run)
        task = _summary(self._runs, run)
        if run.status in UNFINISHED:
            asked = self._runs.open_questions(run).items()
            requests = {k: forms.input_request(q) for k, q in asked}
            task["status"] = "input_required" if requests else "working"
            task |= {"inputRequests": requests} if requests else {}
        elif run.status is Status.CANCELLED:
            task["status"] = "cancelled"
        else:
            try:
                task |= {"status": "completed", "result": on_the_wire(outcome(run, export))}
            except MCPError as error:
                task |= {"status": "failed", "error": on_the_wire(error.error)}
        return _Task.model_validate(task)

    async def _update(self, ctx: ServerRequestContext[Any], params: _UpdateParams) -> _Ack:
        with _task_request(ctx):
            run, _ = await self._runs.owned(params.task_id)
            for key, question in self._runs.open_questions(run).items():
                if key in params.input_responses:
                    response = params.input_responses[key]
                    with suppress(ValidationError):  # `answer_in` says what is wrong with it.
                        response = ElicitResult.model_validate(response)
                    with suppress(QuestionClosed):
                        await self._runs.answer(run, question, forms.answer_in(response, question))
        return _Ack()

    async def _cancel(self, ctx: ServerRequestContext[Any], params: _TaskParams) -> _Ack:
        with _task_request(ctx):
            run, _ = await self._runs.owned(params.task_id)
            await self._runs.cancel(run.id)
        return _Ack()


@contextmanager
def _task_request(ctx: ServerRequestContext[Any]) -> Iterator[None]:
    require_tasks(ctx)
    try:
        yield
    except GoalwardError as error:
        is_callers = isinstance(error, NotFound | InvalidAnswer | MissingScopes)
        code = INVALID_PARAMS if is_callers else INTERNAL_ERROR
        raise MCPError(code=code, message=str(error)) from None


def _awaited(runs: Runs, question: Question) -> str | None:
    """What the question's own input request, if it has one, doesn't say."""
    deadline = until(question.expires_at)
    if question.approver:
        return f"This is for {question.approver} to answer{deadline}: {question.message}"
    if not runs.may_answer(question):
        how = f"The server's operator has to approve this, with `goalward answer {question.id}`"
        return f"{how}{deadline}: {question.message}"
    return f"This is open{deadline}: {question.message}" if deadline else None


def _summary(runs: Runs, run: Run[Any]) -> dict[str, Any]:
    events = run.events
    asked = (_awaited(runs, question) for question in run.questions)
    notes = [note for note in asked if note] + waits_and_undos(run)
    if run.status not in UNFINISHED:
        notes.insert(0, f"The run is {run.status}.")
    elif run.status is Status.RUNNING:
        notes += [line for line in map(progress_in, events) if line][-1:]
    return {
        "taskId": run.id,
        "statusMessage": "\n".join(notes) or "The run is going.",
        "createdAt": events[0].at.isoformat(),
        "lastUpdatedAt": events[-1].at.isoformat(),
        "ttlMs": None,
        "pollIntervalMs": _POLL_MILLISECONDS,
    }
