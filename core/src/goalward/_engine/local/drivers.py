"""The drivers of one process, and the passing of a tree between processes."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any, cast

from goalward._declarations.errors import GoalwardError, NotFound, QuestionClosed
from goalward._engine import changes
from goalward._engine.local.driver import Driver
from goalward._execution.host import Host
from goalward._execution.secrecy import refuse_unreadable
from goalward._execution.tree import OpenTree, TreeAgents
from goalward._journal.events import root_of
from goalward._kernel.advance import Record
from goalward._stores.protocol import Journal, Overtaken, SharedStore, Store

POLL_SECONDS = 0.05
_SECONDS_TO_UNWIND = 5


class Fleet:
    """A tree has a driver only while it is running. One that has stopped is only its journal."""

    def __init__(self, host: Host, store: Store, casts: dict[str, TreeAgents]) -> None:
        self._host, self._store, self._casts = host, store, casts
        self._drivers: dict[str, Driver] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._postman: asyncio.Task[None] | None = None
        self._is_closed = False

    def live(self, root: str) -> Driver | None:
        """The tree's driver in this process, if it has one."""
        driver = self._drivers.get(root)
        return driver if driver and not driver.settled.done() else None

    def view(
        self, root: str, journal: Journal | None, new_cast: TreeAgents | None = None
    ) -> OpenTree:
        """A stored tree, with the agents that it was started with if this process knows them."""
        if journal is None:
            return OpenTree(self._host, new_cast or TreeAgents(self._host))
        known = TreeAgents(self._host)
        own = self._casts.get(root, TreeAgents(self._host))
        known.context = own.context if own.context is not None or not new_cast else new_cast.context
        # A start that was never stored may have left another agent under a run's id.
        bound = [(id, agent) for id, agent in own.items() if not agent.is_stand_in]
        for id, agent in [*(new_cast or {}).items(), *bound]:
            run = journal.tree.runs.get(id)
            if run and (run.path[-1], run.planner) == (agent.blueprint.name, agent.planner_name):
                known[id] = agent
        return OpenTree(self._host, known, journal)

    async def change(
        self,
        root: str,
        change: changes.Change,
        journal: Journal | None,
        new_cast: TreeAgents | None = None,
    ) -> OpenTree:
        """Make a change to a tree, whichever process drives it, and return once that is stored."""
        while True:
            if self._is_closed:
                raise _closed_during(root)
            driver, refusal = self.live(root), None
            if not (driver or journal or new_cast):
                raise NotFound(f"There is no run {root} any more.")
            is_elsewhere = not driver and journal is not None and journal.is_driven_elsewhere
            ledger = driver or self.view(root, journal, new_cast)
            try:
                record = change(ledger, bool(driver) or is_elsewhere)
            except QuestionClosed as error:
                record, refusal = None, error
            if record:
                refuse_unreadable(record.data, "What the run is given")
            elif new_cast and not driver and ledger.tree.runs[root].status not in changes.FINAL:
                self._casts[root] = ledger.cast  # Its caller has supplied its agent again.
            if record and is_elsewhere:
                # Posted each time, as a driver may take the request and die before recording it.
                await cast(SharedStore, self._store).post(root, record)
                await asyncio.sleep(POLL_SECONDS)
                journal = await self._store.load(root, journal)
                continue
            if record and driver:
                driver.record(*record)
            elif record:
                driver = self._take_up(ledger, journal, record)
            if driver:
                # Even "done already" and "too late" hold only once what they rest on is stored.
                await driver.flushed()
                if isinstance(driver.failure, Overtaken):
                    journal = await self._store.load(root)
                    continue
                if driver.failure:
                    raise driver.failure
            if refusal:
                raise refusal
            return driver or ledger

    async def close(self) -> None:
        """Stop all work, store what has been done, and leave the runs to be resumed."""
        self._is_closed = True
        if self._postman:
            self._postman.cancel()
        drivers = list(self._drivers.items())
        for _, driver in drivers:
            driver.stop_working()
        for root, driver in drivers:
            await driver.flushed()
            driver.halt(_closed_during(root))
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_SECONDS_TO_UNWIND)

    def _take_up(self, ledger: OpenTree, journal: Journal | None, record: Record) -> Driver:
        root = root_of(record.run_id)
        records = [record]
        if record.kind == "question_answered":
            records[:0] = filter(None, [changes.taking_over(ledger, False)])
        driver = Driver(self._host, ledger.cast, journal, self._store, self._spawn)
        self._casts[root], self._drivers[root] = driver.cast, driver
        driver.settled.add_done_callback(lambda _: self._on_settled(root, driver))
        try:
            driver.begin(records)
        except Exception as error:
            driver.halt(error)
        if self._store.is_durable and not self._postman:
            self._postman = self._spawn(self._deliver_requests(), Context())
        return driver

    def _on_settled(self, root: str, driver: Driver) -> None:
        if self._drivers.get(root) is not driver:
            return
        del self._drivers[root]
        if not self._store.is_durable:
            return
        if driver.failure:
            self._spawn(self._release(root), None)
        elif driver.tree.runs[root].status in changes.FINAL:
            self._casts.pop(root, None)

    async def _release(self, root: str) -> None:
        # The caller has been told of the first failure. If this fails too, closing releases it.
        with suppress(GoalwardError):
            if not self.live(root):
                await cast(SharedStore, self._store).release(root)

    async def _deliver_requests(self) -> None:
        """One task looks for other processes' answers and cancellations, while anything runs."""
        try:
            while self._drivers:
                await asyncio.sleep(POLL_SECONDS)
                for request in await cast(SharedStore, self._store).collect():
                    driver = self.live(root_of(request.run_id))
                    if driver and changes.still_applies(request, driver.tree):
                        driver.record(*request)
        except GoalwardError as error:
            for driver in list(self._drivers.values()):
                driver.halt(error)
        finally:
            self._postman = None

    def _spawn(
        self, work: Coroutine[Any, Any, None], context: Context | None
    ) -> asyncio.Task[None]:
        task = asyncio.get_running_loop().create_task(work, context=context)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _closed_during(root: str) -> GoalwardError:
    return GoalwardError(f"The platform was closed while the run {root} was going.")
