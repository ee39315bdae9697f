"""A tree as one job on a worker sees it."""

import asyncio
from collections.abc import Callable, Coroutine
from time import monotonic
from typing import Any

from pydantic_core import to_json

from goalward._declarations.codec import BadValue
from goalward._engine.remote.messages import JobStatus, Progress, Report, Row
from goalward._engine.remote.mirror import Mirror
from goalward._execution.scope import Scope
from goalward._execution.tree import OpenTree
from goalward._journal.payloads import Payload, Suspended
from goalward._kernel.advance import Write


def refuse_oversize(data: Any, limit: int, what: str) -> None:
    """Raise if an engine couldn't carry this."""
    if (size := len(to_json(data))) > limit:
        raise BadValue(
            f"{what} takes {size / 2**20:.3g} MiB as JSON, and this store's limit is "
            f"{limit / 2**20:.3g} MiB. Keep it in a file or database, and pass a reference."
        )


class Replica(OpenTree):
    """A mirror's tree, whose events go to the keeper as the progress of one leg of a job.

    `outcome` is set when the job is to stop early: to its report, or to the engine's error.
    `on_rest` is told when the job begins and ceases to wait for children or people.
    """

    is_durable = True

    def __init__(
        self, mirror: Mirror, number: int, limit: int, on_rest: Callable[[bool], None]
    ) -> None:
        tree = mirror.tree
        super().__init__(tree.host, tree.agents, tree.journal)
        self._mirror, self._number, self._limit = mirror, number, limit
        self._on_rest = on_rest
        self.status: JobStatus = mirror.jobs[number]
        self.scope: Scope | None = None
        self._rows: list[Row] = []
        self._sending: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None
        self._awaited: set[asyncio.Future[None]] = set()
        self.outcome: asyncio.Future[Report | None] = asyncio.get_running_loop().create_future()
        mirror.watchers.setdefault(number, set()).add(self._on_status)

    def close(self) -> None:
        """Send and hear no more."""
        if watchers := self._mirror.watchers.get(self._number):
            watchers.discard(self._on_status)
            if not watchers:
                del self._mirror.watchers[self._number]
        for task in filter(None, (self._sending, self._watching)):
            task.cancel()

    def record(self, run_id: str, payload: Payload) -> None:
        """Send an event to the keeper."""
        if payload[0] == "model_called" and len(to_json(payload)) > self._limit:
            # The call is paid for, and its reply may still fit.
            payload = "model_called", payload[1] | {"messages": []}
        self.admit(payload[1], f"The record of this {payload[0].replace('_', ' ')} event")
        self._rows.append(Write(run_id, payload).as_row())
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._guarded(self._send_all()))

    def admit(self, data: Any, what: str) -> None:
        """Raise if the engine couldn't carry this."""
        refuse_oversize(data, self._limit, what)

    async def stored(self) -> None:
        """Return once the job's records are durable, and it is still wanted."""
        await self.flushed()
        if self.outcome.done():
            raise asyncio.CancelledError

    applied = stored

    async def current(self) -> None:
        """Other workers may have spent the budget, or cancelled the run."""
        await self.flushed()
        await self._guarded(self._mirror.refresh())
        await self.stored()

    async def flushed(self) -> None:
        """Return once nothing is on its way."""
        while self._sending and not self._sending.done():
            await asyncio.wait([self._sending])

    def news_of(self, subject: str) -> asyncio.Future[None]:
        """A future for the next time that a child stops, or a question is answered."""
        self._awaited.add(future := self._mirror.news.of(subject))
        future.add_done_callback(self._awaited.discard)
        if not self._watching or self._watching.done():
            self._watching = asyncio.create_task(self._guarded(self._watch()))
        return future

    def suspend(self, run_id: str, data: Suspended) -> None:
        """End a job that can only wait."""
        self._stop({"event": ("suspended", data)})

    def park(self) -> None:
        """End the job. The keeper gives it out again when its child has stopped."""
        self._stop({"parked": True})

    def progress(self, rows: list[Row]) -> Progress:
        """A message from this job."""
        attempt, sent, leg, *_ = self.status
        after = self.state.seq
        return Progress(
            job=self._number, attempt=attempt, leg=leg, sent=sent, records=rows, after=after
        )

    async def _send_all(self) -> None:
        while self._rows:
            room, batch = self._limit, list[Row]()
            for row in self._rows:
                room -= len(to_json(row))
                if room < 0 and batch:
                    break
                batch.append(row)
            sent = self.status.received
            await self._mirror.report(self.progress(batch))
            if self.status.received == sent:  # The keeper takes no more, as the run has ended.
                self._stop(None)
                return

    async def _watch(self) -> None:
        began = monotonic()
        self._on_rest(True)
        try:
            while self._awaited:
                await self._mirror.look_again(began)
        finally:
            self._on_rest(False)

    async def _guarded(self, request: Coroutine[Any, Any, None]) -> None:
        """The engine's errors end the job, where the user's code can't catch them."""
        try:
            await request
        except Exception as error:
            if not self.outcome.done():
                self.outcome.set_exception(error)
            self._stop(None)

    def _on_status(self) -> None:
        old, new = self.status, self._mirror.jobs.get(self._number)
        is_same_tree = self.journal is self._mirror.journal
        if new and is_same_tree and (new.attempt, new.leg) == (old.attempt, old.leg):
            del self._rows[: new.received - old.received]
            self.status = new
        else:
            self._stop(None)

    def _stop(self, report: Report | None) -> None:
        if self.scope:  # At once, so that no `finally` makes a call while the job unwinds.
            self.scope.is_live = False
        if not self.outcome.done():
            self.outcome.set_result(report)
