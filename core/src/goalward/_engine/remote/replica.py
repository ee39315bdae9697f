"""The ledger of one job on a worker."""

import asyncio
from collections.abc import Coroutine
from datetime import UTC, datetime
from time import monotonic
from typing import Any

from pydantic_core import to_json

from goalward._declarations.codec import BadValue
from goalward._engine.remote.interface import Refused
from goalward._engine.remote.messages import Order, Progress, Report
from goalward._engine.remote.mirror import Mirror
from goalward._execution.host import BoundAgent, Host
from goalward._execution.scope import Scope
from goalward._execution.tree import OpenTree
from goalward._journal.events import Data, Event, Kind
from goalward._kernel.advance import Record
from goalward._kernel.fold import apply
from goalward._stores.protocol import Journal

# The keeper gives these their ids, so they show only once they are stored.
_NUMBERED = ("run_started", "question_asked")


def refuse_oversize(data: Any, limit: int, what: str) -> None:
    """Raise if an engine couldn't carry this."""
    if (size := len(to_json(data))) > limit:
        raise BadValue(
            f"{what} takes {size / 2**20:.3g} MiB as JSON, and this store's limit is "
            f"{limit / 2**20:.3g} MiB. Keep it in a file or database, and pass a reference."
        )


class Replica(OpenTree):
    """The tree as its mirror has it, with the job's own records that are still on their way.

    `outcome` is set when the job is to stop early: to its report, or to the engine's error.
    """

    is_durable = True

    def __init__(self, host: Host, mirror: Mirror, order: Order, attempt: int, limit: int) -> None:
        super().__init__(host, mirror.cast(), Journal(mirror.events, mirror.tree))
        self._mirror, self._number, self._attempt = mirror, order["job"], attempt
        self._limit = limit
        self._records: list[Record] = []
        self._sent = 0
        self.scope: Scope | None = None
        self._sending: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None
        self._waiting: dict[str, list[asyncio.Future[None]]] = {}
        self.outcome: asyncio.Future[Report | None] = asyncio.get_running_loop().create_future()

    async def open(self, *, is_step: bool) -> None:
        """Catch up. A later attempt first shuts out the earlier, which may yet be running."""
        if self._attempt > 1:
            await self._guarded(self._send([]))
        elif is_step:  # It may have been cancelled while it waited for a worker.
            await self._mirror.refresh()
        else:
            await self._mirror.learn_of(self._number)
        self._mirror.watchers.add(self._on_news)
        self._on_news([])

    def close(self) -> None:
        """Send and hear no more."""
        self._mirror.watchers.discard(self._on_news)
        for task in filter(None, (self._sending, self._watching)):
            task.cancel()

    def record(self, run_id: str, kind: Kind, data: Data) -> None:
        """Send an event to the keeper."""
        if kind == "model_called" and len(to_json(data)) > self._limit:
            data = data | {"messages": []}  # The call is paid for, and its reply may still fit.
        self.admit(data, f"The record of this {kind.replace('_', ' ')} event")
        self._records.append(record := Record(run_id, kind, data))
        self._foresee(record)
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._guarded(self._send_all()))

    def admit(self, data: Any, what: str) -> None:
        """Raise if the engine couldn't carry this."""
        refuse_oversize(data, self._limit, what)

    async def start_child(self, agent: BoundAgent, opening: Data) -> None:
        """Any worker may take the child, and finds its agent by name."""
        self.record("", "run_started", self.host.with_carried(opening))
        await self.stored()

    async def stored(self) -> None:
        """Return once the job's records are durable, and it is still wanted."""
        await self.flushed()
        if self.outcome.done():
            raise asyncio.CancelledError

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
        future = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(subject, []).append(future)
        if not self._watching or self._watching.done():
            self._watching = asyncio.create_task(self._guarded(self._watch()))
        return future

    def suspend(self, run_id: str, data: Data) -> None:
        """End a job that can only wait."""
        self._stop({"event": ("suspended", data)})

    def park(self) -> None:
        """End the job. The keeper gives it out again when its child has stopped."""
        self._stop({"parked": True})

    def last_word(self, report: Report) -> Progress:
        """The message that ends the job."""
        return self._progress([]) | {"report": report}

    async def _send_all(self) -> None:
        while self._records:
            room, batch = self._limit, list[Record]()
            for record in self._records:
                room -= len(to_json(record))
                if room < 0 and batch:
                    break
                batch.append(record)
            await self._send(batch)
            if self.outcome.done() and not self._is_wanted():
                return

    async def _send(self, records: list[Record]) -> None:
        await self._mirror.send(self._progress(records))

    def _progress(self, records: list[Record]) -> Progress:
        after, number = len(self._mirror.events), self._number
        return Progress(
            job=number, attempt=self._attempt, sent=self._sent, records=records, after=after
        )

    async def _watch(self) -> None:
        began = monotonic()
        while any(not future.done() for each in self._waiting.values() for future in each):
            await self._mirror.look_again(began)

    async def _guarded(self, request: Coroutine[Any, Any, None]) -> None:
        """The engine's errors end the job, where the user's code can't catch them."""
        try:
            try:
                await request
            except Refused:
                await self._mirror.refresh()
                self._stop(None)
        except Exception as error:
            if not self.outcome.done():
                self.outcome.set_exception(error)
            self._stop(None)

    def _is_wanted(self) -> bool:
        return self._mirror.jobs.get(str(self._number), (0, 0))[0] == self._attempt

    def _on_news(self, events: list[Event]) -> None:
        self.events, self.tree = self._mirror.events, self._mirror.tree
        if not self._is_wanted():
            self._stop(None)
            return
        received = self._mirror.jobs[str(self._number)][1]
        self._records, self._sent = self._records[received - self._sent :], received
        for record in self._records:
            self._foresee(record)
        for event in (e for e in events if e.kind in ("run_stopped", "question_answered")):
            for future in self._waiting.pop(event.data.get("question", event.run_id), ()):
                if not future.done():
                    future.set_result(None)

    def _foresee(self, record: Record) -> None:
        run_id, kind, data = record
        if kind not in _NUMBERED:
            path = self.tree.runs[run_id].path
            event = Event(self.tree.seq, run_id, path, kind, datetime.now(UTC), data)
            self.tree = apply(self.tree, event)

    def _stop(self, report: Report | None) -> None:
        if self.scope:  # At once, so that no `finally` makes a call while the job unwinds.
            self.scope.is_live = False
        if not self.outcome.done():
            self.outcome.set_result(report)
