"""Drives one tree of runs: feeds events to the kernel, and carries out its commands."""

import asyncio
from collections.abc import Awaitable

from goalward._declarations.vocabulary import Status
from goalward._engine.host import Host
from goalward._engine.jobs import Jobs, Spawn
from goalward._engine.ledger import Cast, Ledger
from goalward._engine.scope import Scope
from goalward._engine.store import Journal, Store
from goalward._kernel.advance import Abort, Command, Record, Work, advance, commands_for
from goalward._kernel.events import Data, Kind
from goalward._kernel.state import PLANNER

ANYTHING = ""
"""The subject of the news that more events are stored."""


class Driver(Ledger):
    """It is `settled` when the root can go no further and all is stored, and is not used again."""

    def __init__(
        self, host: Host, cast: Cast, journal: Journal | None, store: Store, spawn: Spawn
    ) -> None:
        super().__init__(host, cast, journal)
        self._store, self._spawn = store, spawn
        self._loop = asyncio.get_running_loop()
        self._jobs = Jobs(spawn, self._on_job_end, self.halt)
        self._waiting: dict[str, list[asyncio.Future[None]]] = {}
        self._sent = self.committed = len(self.events)
        self._will_send = False
        self._commit: asyncio.Task[None] | None = None
        self.failure: BaseException | None = None
        self.settled: asyncio.Future[None] = self._loop.create_future()

    def record(self, run_id: str, kind: Kind, data: Data) -> None:
        """Add an event, and all that follow from it at once."""
        self._carry_out([Record(run_id, kind, data)])
        self._send()

    def review(self) -> None:
        """Take up whatever the runs call for, as after a restart."""
        for run_id in reversed(list(self.tree.runs)):
            if self.tree.runs[run_id].status is Status.RUNNING:
                self._carry_out(commands_for(self.tree, run_id, self.cast.setup_of))
        self._send()

    async def stored(self) -> None:
        """Return once every event so far would survive a crash."""
        self._send()
        if self.is_storing and self._commit:
            await asyncio.shield(self._commit)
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

    def halt(self, failure: BaseException) -> None:
        """Stop all work and record nothing more, which leaves the runs as a crash would."""
        self.failure = self.failure or failure
        for job in list(self._jobs.under_way):
            self._jobs.abort(*job)
        self._settle()

    def _carry_out(self, commands: list[Command]) -> None:
        while commands and not self.failure:
            batch, commands = commands, []
            for command in batch:
                if type(command) is Record:
                    event = self._next_event(*command)
                    self.tree, commands = advance(self.tree, event, self.cast.setup_of)
                    if self._waiting and event.kind in ("run_stopped", "question_answered"):
                        self._tell(event.data.get("question", event.run_id))
                elif type(command) is Abort:
                    self._jobs.abort(*command)
                elif type(command) is Work and command not in self._jobs.under_way:
                    self._jobs.begin(Scope(self, *command))

    def _on_job_end(self, run_id: str, report: tuple[Kind, Data] | None) -> None:
        if report:
            self._carry_out([Record(run_id, *report)])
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
        if self.failure or self._sent == len(self.events):
            return
        batch, self._sent = self.events[self._sent :], len(self.events)
        if pending := self._store.append(batch, self.tree):
            self.is_storing = True
            self._commit = self._spawn(self._await_commit(pending, self._commit, self._sent), None)
        else:
            self._on_commit(self._sent)

    async def _await_commit(
        self, pending: Awaitable[None], earlier: Awaitable[None] | None, count: int
    ) -> None:
        try:
            await pending
        except Exception as error:
            self.halt(error)
            return
        if earlier:
            await earlier
        self.is_storing = count < self._sent
        self._on_commit(count)

    def _on_commit(self, count: int) -> None:
        first, self.committed = self.committed, count
        for event in self.events[first:count] if self.host.listeners else ():
            self.host.announce(event)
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
