"""Drives one tree of runs: feeds events to the kernel, and carries out its commands."""

import asyncio
from functools import partial

from goalward._engine.local.tasks import Jobs, Spawn
from goalward._execution.host import Host
from goalward._execution.observers import EventsView
from goalward._execution.scope import Scope
from goalward._execution.tree import OpenTree, TreeAgents
from goalward._journal.events import Data, Kind
from goalward._kernel.advance import Abort, Command, Record, Work, advance, commands_for
from goalward._kernel.state import PLANNER
from goalward._stores.protocol import Journal, Store

ANYTHING = ""
"""The subject of the news that more events are stored."""


class Driver(OpenTree):
    """It is `settled` when the root can go no further and all is stored, and is not used again."""

    def __init__(
        self, host: Host, cast: TreeAgents, journal: Journal | None, store: Store, spawn: Spawn
    ) -> None:
        super().__init__(host, cast, journal)
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._earlier = EventsView(self.events, 0) if host.listeners else None
        restored = partial(host.restored, EventsView(self.events)) if host.carriers else None
        self._jobs = Jobs(spawn, self._on_job_end, self.halt, restored, cast.context)
        self._waiting: dict[str, list[asyncio.Future[None]]] = {}
        self.is_durable = store.is_durable
        self.committed = len(self.events)
        self._will_send = self._is_writing = False
        self.failure: BaseException | None = None
        self.settled: asyncio.Future[None] = self._loop.create_future()

    def record(self, run_id: str, kind: Kind, data: Data) -> None:
        """Add an event, and all that follow from it at once."""
        if kind == "run_started" and self.host.carriers:
            data = self.host.with_carried(data)
        self._carry_out(self._advance(run_id, kind, data))
        self._send()

    def begin(self, records: list[Record]) -> None:
        """Add the first events, and take up whatever else the runs call for, as after a restart."""
        is_new = not self.events
        for record in records:
            self._carry_out([record])
        for run_id in () if is_new else reversed(list(self.tree.runs)):
            if not self.tree.runs[run_id].stop:
                self._carry_out(commands_for(self.tree, run_id, self.cast.setup_of))
        self._send()

    async def flushed(self) -> None:
        """Return once every event so far would survive a crash, or the driver has failed."""
        wanted = len(self.events)
        self._send()
        while self.committed < wanted and not self.failure:
            await self.news_of(ANYTHING)

    async def stored(self) -> None:
        """As `flushed`, for a job, which must not go on if its events were not stored."""
        await self.flushed()
        if self.failure:
            raise asyncio.CancelledError

    def news_of(self, subject: str) -> asyncio.Future[None]:
        """A future for the next time that a child stops, or a question is answered."""
        future = self._loop.create_future()
        self._waiting.setdefault(subject, []).append(future)
        return future

    def suspend(self, run_id: str, data: Data) -> None:
        """Cut off a job that can only wait."""
        self._jobs.abort(run_id, data["scope"])
        self.record(run_id, "suspended", data)

    def stop_working(self) -> None:
        """Cut off every job, which leaves the runs as a crash would."""
        for job in list(self._jobs.under_way):
            self._jobs.abort(*job)

    def halt(self, failure: BaseException) -> None:
        """Stop working, and record nothing more."""
        if not self.settled.done():
            self.failure = failure
            self.stop_working()
            self._settle()

    def _advance(self, run_id: str, kind: Kind, data: Data) -> list[Command]:
        if self.failure:
            return []
        event = self._next_event(run_id, kind, data)
        self.tree, commands = advance(self.tree, event, self.cast.setup_of)
        if self._waiting and kind in ("run_stopped", "question_answered"):
            self._tell(data.get("question", run_id))
        return commands

    def _carry_out(self, commands: list[Command]) -> None:
        """The list grows by the commands that follow from each event."""
        for command in commands:
            if self.failure:
                return
            if type(command) is Record:
                commands += self._advance(command.run_id, command.kind, command.data)
            elif type(command) is Abort:
                self._jobs.abort(*command)
            elif type(command) is Work and command not in self._jobs.under_way:
                self._set_to_work(command.run_id, command.scope)

    def _set_to_work(self, run_id: str, scope_id: str) -> None:
        self._jobs.begin(Scope(self, run_id, scope_id))

    def _on_job_end(self, run_id: str, report: tuple[Kind, Data] | None) -> None:
        if report:
            self._carry_out(self._advance(run_id, *report))
        following = self._jobs.taken_on
        if following is None or following.id != PLANNER:
            self._send()
        elif not self._will_send:
            # If the planner is prompt, a step's end, the decision and the next start share a write.
            self._will_send = True
            self._loop.call_soon(self._send_late)

    def _send_late(self) -> None:
        self._will_send = False
        self._send()

    def _send(self) -> None:
        """One write at a time, so that nothing is ever stored after a write that failed."""
        if self._is_writing or self.failure or self.committed == len(self.events):
            return
        count = len(self.events)
        if pending := self._store.append(self.events[self.committed :], self.tree):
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
        if self._earlier is not None:
            for event in self.events[first:count]:
                self._earlier.limit = event.seq - 1
                self.host.announce(event, self._earlier)
        if self._waiting:
            self._tell(ANYTHING)
        if count == self.tree.seq and self.tree.runs[self.tree.root].stop:
            self._settle()

    def _settle(self) -> None:
        if not self.settled.done():
            self.settled.set_result(None)
            # With this cycle broken, a finished run is freed at once, not by the collector.
            self._jobs.retire()
        self._tell(ANYTHING)

    def _tell(self, subject: str) -> None:
        for future in self._waiting.pop(subject, ()):
            if not future.done():
                future.set_result(None)
