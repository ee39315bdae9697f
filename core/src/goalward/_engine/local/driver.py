"""Drives one tree of runs in this process: each job is a task, and each event goes to the store."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context, copy_context
from functools import partial
from time import monotonic
from typing import Any, TypeAlias

from goalward._declarations.errors import GoalwardError
from goalward._declarations.handovers import current_action
from goalward._engine.dispatcher import Dispatcher
from goalward._engine.news import News
from goalward._execution.jobs import cancelled_from_outside, do_job
from goalward._execution.scope import Scope
from goalward._execution.snapshot import EventsView
from goalward._execution.tree import OpenTree
from goalward._journal.payloads import Payload, Suspended
from goalward._kernel.advance import Write
from goalward._stores.protocol import Store

Spawn: TypeAlias = Callable[[Coroutine[Any, Any, None], Context], asyncio.Task[None]]

ANYTHING = ""
"""The subject of the news that more events are stored."""

# How long a task may go from one job to the next before other tasks get their turn.
# It is as long as Python lets a thread run.
_SLICE_SECONDS = 0.005


class Driver(OpenTree):
    """A tree that is being run. Once the root can go no further and all is stored, it is `settled`.

    It is then only read. After a `failure`, its journal may be ahead of the store's.
    """

    def __init__(self, tree: OpenTree, store: Store, spawn: Spawn) -> None:
        super().__init__(tree.host, tree.agents, tree.journal)
        self._store, self._spawn, self._loop = store, spawn, asyncio.get_running_loop()
        self._dispatcher = Dispatcher(self.journal, self.agents.setup_of, self, self.host.now)
        self._jobs: dict[tuple[str, str], tuple[Scope, asyncio.Task[None]]] = {}
        self._context = Context() if self.agents.context is None else self.agents.context.copy()
        self._context.run(current_action.set, None)
        self._free: asyncio.Task[None] | None = None
        self._taken_on: Scope | None = None
        self._news, self._earlier = News(), EventsView(self.journal.events, 0)
        self._told = self.committed = self.state.seq
        self._will_send = self._is_writing = False
        self.is_durable = store.is_durable
        self.failure: BaseException | None = None
        self.settled: asyncio.Future[None] = self._loop.create_future()

    def start(self, writes: list[Write]) -> None:
        """Add the first events, and take up whatever else the runs call for."""
        for write in writes:
            self._dispatch(Dispatcher.record, write)
        self._dispatch(Dispatcher.take_up)

    def fail_jobs(self, why: str) -> None:
        """End each job that is under way with a failure, but for those that await children."""
        for run_id, scope in list(self._jobs):
            if (run_id, scope) in self._jobs and not self.state.runs[run_id].calls_of(scope).live:
                self.abort(run_id, scope)
                self._dispatch(partial(Dispatcher.fail_job, stops=True), run_id, scope, why)

    def record(self, run_id: str, payload: Payload) -> None:
        """Add an event, and all that follow from it."""
        self._dispatch(Dispatcher.record, Write(run_id, payload))
        if payload[0] == "cancel_requested":  # It may end the grace of steps anywhere in the tree.
            self._dispatch(Dispatcher.take_up)

    def begin(self, run_id: str, scope: str) -> None:
        """Start a job, unless it is under way."""
        if (run_id, scope) not in self._jobs:
            job = Scope(self, run_id, scope)
            if task := self._free:
                self._free, self._taken_on = None, job
            self._jobs[run_id, scope] = (
                job,
                task or self._spawn(self._work(job), self._context.copy()),
            )

    def abort(self, run_id: str, scope: str) -> None:
        """Cut a job off, if there is one."""
        if job := self._jobs.pop((run_id, scope), None):
            job[0].is_live = False
            job[1].cancel()

    def suspend(self, run_id: str, data: Suspended) -> None:
        """Cut off a job that can only wait."""
        self.abort(run_id, data["scope"])
        self.record(run_id, ("suspended", data))

    def news_of(self, subject: str) -> asyncio.Future[None]:
        """A future for the next time that a child stops, or a question is answered."""
        return self._news.of(subject)

    async def flushed(self) -> None:
        """Return once every event so far would survive a crash, or the driver has failed."""
        wanted = self.state.seq
        self._send()
        while self.committed < wanted and not self.failure:
            await self.news_of(ANYTHING)

    async def stored(self) -> None:
        """As `flushed`, for a job, which must not go on if its events were not stored."""
        await self.flushed()
        if self.failure:
            raise asyncio.CancelledError

    def stop_working(self) -> None:
        """Cut off every job, which leaves the runs as a crash would."""
        for job in list(self._jobs):
            self.abort(*job)

    def halt(self, failure: BaseException) -> None:
        """Stop working, and record nothing more."""
        if not self.settled.done():
            self.failure = failure
            self.stop_working()
            self._settle()

    async def _work(self, job: Scope | None) -> None:
        """A task goes on to the job that follows from its own, which saves 20% of the time."""
        slice_ends = monotonic() + _SLICE_SECONDS
        while job and job.is_live:
            ending = None
            try:
                ending = await do_job(job)
            except asyncio.CancelledError:
                # At the end of `asyncio.run` every task is cancelled, which is as a crash.
                if job.is_live and all(task.cancelling() for task in asyncio.all_tasks()):
                    self.halt(GoalwardError(cancelled_from_outside(job)))
            except Exception as error:
                self.halt(error)
            if not job.is_live:
                return
            job.is_live, task = False, self._jobs.pop(place := (job.run.id, job.id))[1]
            # No step is to see another's context variables, or its cancellation.
            is_clean = copy_context() == self._context and not task.cancelling()
            self._free = task if is_clean and monotonic() < slice_ends else None
            if ending:
                self._dispatch(Dispatcher.end_job, *place, ending, job.turn)
            else:
                self._dispatch(Dispatcher.fail_job, *place, cancelled_from_outside(job))
            job, self._free, self._taken_on = self._taken_on, None, None

    def _dispatch(self, change: Callable[..., None], *arguments: Any) -> None:
        if self.settled.done():
            return
        try:
            change(self._dispatcher, *arguments)
        except Exception as error:
            self.halt(error)
        if self._news:
            self._news.tell_of(self.journal.events[self._told :])
        self._told = self.state.seq
        if not self._will_send:
            # If the planner is prompt, a step's end, the decision and the next start share a write.
            self._will_send = True
            self._loop.call_soon(self._send)

    def _send(self) -> None:
        """One write at a time, so that nothing is ever stored after a write that failed."""
        self._will_send, count = False, self.state.seq
        # Once this has settled, the journal's further events are another driver's to store.
        if self._is_writing or self.settled.done() or self.committed == count:
            return
        if pending := self._store.append(self.journal.events[self.committed :], self.state):
            self._is_writing = True
            pending.add_done_callback(partial(self._on_written, count))
        else:
            self._on_commit(count)

    def _on_written(self, count: int, written: asyncio.Future[None]) -> None:
        self._is_writing = False
        if error := written.exception():
            self.halt(error)
        else:
            self._on_commit(count)
            self._send()

    def _on_commit(self, count: int) -> None:
        first, self.committed = self.committed, count
        if self.host.listeners:
            self.host.announce(self.journal.events[first:count], self._earlier)
        self._news.tell(ANYTHING)
        if count == self.state.seq and self.state.top.stop:
            self._settle()

    def _settle(self) -> None:
        if not self.settled.done():
            self.settled.set_result(None)
            del self._dispatcher  # With this cycle broken, a run is freed without the collector.
        self._news.tell(ANYTHING)
