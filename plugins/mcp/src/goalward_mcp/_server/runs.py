"""The runs that callers have started: whose they are, and how many may go at once."""

import asyncio
import logging
import re
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from contextvars import Context
from functools import partial
from typing import Any, NamedTuple

from opentelemetry.context import attach
from opentelemetry.trace import NonRecordingSpan, get_current_span, set_span_in_context

from goalward import Export, GoalwardError, NotFound, Platform, Question, Run, Status
from goalward.serving import is_same_caller
from goalward_mcp._server.callers import caller_name, current_caller, require_scopes
from goalward_mcp._server.forms import DECLINE, keyed_questions

UNFINISHED = (Status.RUNNING, Status.WAITING)
# Only such ids are looked up, so children, and runs begun in other ways, are out of reach.
_RUN_ID = re.compile(r"mcp-[0-9a-f]{32}")
_log = logging.getLogger("goalward.mcp")


class Owned(NamedTuple):
    """A caller's run, and the goal that it is for."""

    run: Run[Any]
    export: Export


def new_run_id() -> str:
    """An id that can't be guessed. It is also the id of the task."""
    return f"mcp-{secrets.token_hex(16)}"


async def owned_run(
    platform: Platform, exports: Iterable[Export], id: str, caller: dict[str, Any] | None
) -> Owned:
    """One of a caller's runs. Another's is refused just as one that doesn't exist."""
    run = None
    if _RUN_ID.fullmatch(id):
        with suppress(NotFound):
            run = await platform.get(id)
    if run is None or not is_same_caller(run.caller, caller):
        raise NotFound(f"You have no run {id!r:.60}.")
    for export in exports:
        if (export.agent, export.goal) == (run.agent, run.events[0].data["goals"][0]):
            return Owned(run, export)
    raise NotFound(f"The run {id} is for a goal that this server doesn't publish.")


class Runs:
    """All that lasts is in the platform's store, so any process on that store can serve a run."""

    def __init__(
        self, platform: Platform, exports: Iterable[Export], *, remote_approvals: bool, limit: int
    ) -> None:
        self.platform = platform
        self._exports = list(exports)
        self._remote_approvals, self._limit = remote_approvals, limit
        self._going: dict[str, asyncio.Task[None]] = {}
        self._changing: dict[str, asyncio.Task[Any]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(self, id: str, export: Export, arguments: dict[str, Any]) -> None:
        """Set a run going for the current caller."""
        require_scopes(export)
        start = partial(self.platform.start, export.agent, *export.inputs(arguments))
        await self._set_going(id, partial(start, goal=export.goal, caller=current_caller(), id=id))

    async def owned(self, id: str) -> Owned:
        """A run of the current caller's, who must still have its goal's scopes."""
        owned = await owned_run(self.platform, self._exports, id, current_caller())
        require_scopes(owned.export)
        return owned

    def keep_going(self, run: Run[Any]) -> None:
        """See a run to its next stop if there is room, taking it up if its process has gone."""
        if run.status is Status.RUNNING and run.id not in self._going and self._has_room:
            self._watch(run.id, None)

    async def stopped(self, id: str) -> None:
        """Return when this server no longer has the run going."""
        if watcher := self._going.get(id):
            await asyncio.shield(watcher)

    def may_answer(self, question: Question) -> bool:
        """Whether callers answer it. Every question but a form is an approval."""
        return not question.approver and (self._remote_approvals or question.kind == "form")

    def open_questions(self, run: Run[Any]) -> dict[str, Question]:
        """Those that its caller may answer, by the keys of their forms."""
        return {key: asked for key, asked in keyed_questions(run).items() if self.may_answer(asked)}

    async def answer(self, run: Run[Any], question: Question, value: Any) -> None:
        """Answer one of the open questions of a run that `owned` gave, perhaps with `DECLINE`."""
        if question.approver:
            raise GoalwardError(f"Only {question.approver} can answer that question, not a caller.")
        if not self.may_answer(question):
            raise GoalwardError(
                "This server takes no approvals from its callers. Its operator answers with: "
                f"goalward answer {question.id}"
            )
        await self._set_going(run.id, partial(self.record, question.id, value, caller_name()))

    async def record(self, question_id: str, value: Any, by: str | None = None) -> None:
        """Store an answer. One that has been given before changes nothing."""
        if value is DECLINE:
            await self.platform.decline(question_id, by=by, wait=False)
        else:
            await self.platform.answer(question_id, value, by=by, wait=False)

    async def cancel(self, id: str) -> None:
        """End a run that is going or waiting. One that has given its outcome keeps it."""
        if (await self.platform.get(id)).status in UNFINISHED:
            await asyncio.shield(self._spawn(self.platform.cancel(id)))

    def abandon(self, id: str) -> None:
        """Cancel the run of a request that was itself cancelled, and so can wait for nothing."""

        async def cancel() -> None:
            # The request may have been cancelled before its run was recorded.
            if changing := self._changing.get(id):
                await asyncio.wait([changing])
            with suppress(NotFound):
                await self.cancel(id)

        self._spawn(cancel()).add_done_callback(partial(_log_failure, id))

    @property
    def _has_room(self) -> bool:
        return len(self._going) < self._limit

    async def _set_going(self, id: str, change: Callable[[], Coroutine[Any, Any, Any]]) -> None:
        if id not in self._going and not self._has_room:
            raise GoalwardError(
                f"The server is at its limit of {self._limit} runs at once, so it did nothing. "
                "Try again shortly."
            )
        changing = self._changing[id] = self._spawn(change(), _with_the_requests_span())
        changing.add_done_callback(lambda _: self._changing.pop(id, None))
        self._watch(id, changing)
        await asyncio.shield(changing)

    def _watch(self, id: str, change: Awaitable[Any] | None) -> None:
        async def watch() -> None:
            if change:
                # The request reports a refused change. The run may be going all the same.
                await asyncio.gather(change, return_exceptions=True)
            with suppress(NotFound):
                await self.platform.wait(id)

        def release(watcher: asyncio.Task[None]) -> None:
            if self._going.get(id) is watcher:
                del self._going[id]
            _log_failure(id, watcher)

        self._going[id] = self._spawn(watch())
        self._going[id].add_done_callback(release)

    def _spawn(
        self, work: Coroutine[Any, Any, Any], context: Context | None = None
    ) -> asyncio.Task[Any]:
        # The request's context variables hold its token, which actions must not inherit.
        task = asyncio.create_task(work, context=context or Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _with_the_requests_span() -> Context:
    """A context with nothing of the request but its place in a trace, for the run to continue."""
    context, span = Context(), get_current_span().get_span_context()
    if span.is_valid:
        context.run(lambda: attach(set_span_in_context(NonRecordingSpan(span))))
    return context


def _log_failure(id: str, task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        _log.warning("The run %s was left as it stood: %s", id, error)
