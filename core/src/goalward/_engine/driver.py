"""Drives one tree of runs: feeds events to the kernel, and carries out its commands."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from typing import Any

from goalward._declarations.vocabulary import Status
from goalward._engine.deciding import decide
from goalward._engine.host import Host
from goalward._engine.ledger import Cast, Ledger
from goalward._engine.performing import perform
from goalward._engine.scope import Scope
from goalward._engine.store import Journal, Store
from goalward._kernel.advance import Command, Decide, Perform, Record, advance, commands_for
from goalward._kernel.events import Data, Kind
from goalward._kernel.state import PLANNER


class Driver(Ledger):
    """It is `settled` when the root can go no further and all is stored, and is not used again."""

    def __init__(
        self,
        host: Host,
        cast: Cast,
        journal: Journal | None,
        store: Store,
        spawn: Callable[..., asyncio.Task[None]],
    ) -> None:
        super().__init__(host, cast, journal)
        self._store, self._spawn = store, spawn
        self._context = copy_context()
        self._jobs: dict[tuple[str, str], tuple[Scope, asyncio.Task[Any]]] = {}
        self._waiting: dict[str, list[asyncio.Future[None]]] = {}
        self._sent = self.committed = len(self.events)
        self._commit: asyncio.Task[None] | None = None
        self.failure: BaseException | None = None
        self.settled: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def record(self, run_id: str, kind: Kind, data: Data) -> None:
        """Add an event, and all that follow from it at once."""
        self._carry_out([Record(run_id, kind, data)])
        self._send()

    def review(self) -> None:
        """Take up whatever the runs call for, as after a restart."""
        for run_id in reversed(list(self.tree.runs)):
            if self.tree.runs[run_id].status is Status.RUNNING:
                self._carry_out(commands_for(self.tree, run_id, self.setup_of))
        self._send()

    async def stored(self) -> None:
        """Return once every event so far would survive a crash."""
        if self.committed < len(self.events) and self._commit:
            await asyncio.shield(self._commit)
        if self.failure:
            raise asyncio.CancelledError

    def news_of(self, subject: str) -> asyncio.Future[None]:
        """A future for the next time that a child stops, a question is answered, or, for the
        subject `""`, anything is stored."""
        future = super().news_of(subject)
        self._waiting.setdefault(subject, []).append(future)
        return future

    def suspend(self, run_id: str, data: Data) -> None:
        """Cut off a job that can only wait."""
        self._abort(run_id, data["scope"])
        self.record(run_id, "suspended", data)

    def halt(self, failure: BaseException) -> None:
        """Stop all work and record nothing more, which leaves the runs as a crash would."""
        self.failure = self.failure or failure
        for job in list(self._jobs):
            self._abort(*job)
        self._settle()

    def _carry_out(self, commands: list[Command], own_run: str | None = None) -> bool:
        """Gives `True` if `own_run`'s planner is to be asked, which is then left to the caller."""
        asks = False
        while commands and not self.failure:
            batch, commands = commands, []
            for command in batch:
                if type(command) is Record:
                    event = self._next_event(*command)
                    self._tree, commands = advance(self._tree, event, self.setup_of)
                    if self._waiting and event.kind in ("run_stopped", "question_answered"):
                        self._tell(event.data.get("question", event.run_id))
                elif type(command) is Perform:
                    self._begin(*command)
                elif type(command) is not Decide:
                    self._abort(*command)
                elif command.run_id == own_run:
                    asks = True
                else:
                    self._begin(command.run_id, PLANNER)
        return asks and (own_run, PLANNER) not in self._jobs

    def _begin(self, run_id: str, scope_id: str) -> None:
        if (run_id, scope_id) not in self._jobs:
            scope = Scope(self, run_id, scope_id)
            self._jobs[run_id, scope_id] = (
                scope,
                self._spawn(self._work(scope), self._context.copy()),
            )

    def _abort(self, run_id: str, scope_id: str) -> None:
        if job := self._jobs.pop((run_id, scope_id), None):
            job[0].is_live = False
            job[1].cancel()

    async def _work(self, scope: Scope) -> None:
        run_id = scope.run_id
        try:
            while True:
                report = await (decide(scope) if scope.id == PLANNER else perform(scope))
                if not scope.is_live:
                    return
                scope.is_live = False
                _, task = self._jobs.pop((run_id, scope.id))
                next_up: list[Command] = [Record(run_id, *report)] if report else []
                # Asking the planner in this task saves a turn of the event loop, and lets a
                # step's end, the decision and the next start share one write.
                if not self._carry_out(next_up, own_run=run_id):
                    self._send()
                    return
                scope = Scope(self, run_id, PLANNER)
                self._jobs[run_id, PLANNER] = scope, task
                asyncio.get_running_loop().call_soon(self._send)
        except Exception as error:
            self.halt(error)

    def _send(self) -> None:
        if self.failure or self._sent == len(self.events):
            return
        batch, self._sent = self.events[self._sent :], len(self.events)
        if pending := self._store.append(batch, self.tree):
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
        self._on_commit(count)

    def _on_commit(self, count: int) -> None:
        first, self.committed = self.committed, count
        for event in self.events[first:count] if self.host.listeners else ():
            self.host.announce(event)
        if self._waiting:
            self._tell("")
        tree = self.tree
        if count == tree.seq and tree.runs[tree.root].status is not Status.RUNNING:
            self._settle()

    def _settle(self) -> None:
        if not self.settled.done():
            self.settled.set_result(None)
        self._tell("")

    def _tell(self, subject: str) -> None:
        for future in self._waiting.pop(subject, ()):
            if not future.done():
                future.set_result(None)
