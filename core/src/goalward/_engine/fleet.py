"""The drivers of one process, and the passing of a tree between processes."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any, cast

from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Status
from goalward._engine import changes
from goalward._engine.driver import Driver
from goalward._engine.host import Host
from goalward._engine.ledger import Cast, Ledger
from goalward._engine.store import Journal, Overtaken, SharedStore, Store
from goalward._kernel.advance import Record
from goalward._kernel.events import root_of

POLL_SECONDS = 0.05
_SECONDS_TO_UNWIND = 5


class Fleet:
    """A tree has a driver only while it is running. One that has stopped is only its journal."""

    def __init__(self, host: Host, store: Store, casts: dict[str, Cast]) -> None:
        self._host, self._store, self._casts = host, store, casts
        self._drivers: dict[str, Driver] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._postman: asyncio.Task[None] | None = None

    def live(self, root: str) -> Driver | None:
        """The tree's driver in this process, if it has one."""
        driver = self._drivers.get(root)
        return driver if driver and not driver.settled.done() else None

    def view(self, root: str, journal: Journal | None, new_cast: Cast | None = None) -> Ledger:
        """A stored tree, with the agents that it was started with if this process knows them."""
        return Ledger(self._host, self._casts.get(root) or new_cast or Cast(self._host), journal)

    async def change(
        self,
        root: str,
        change: changes.Change,
        journal: Journal | None,
        new_cast: Cast | None = None,
    ) -> Ledger:
        """Make a change to a tree, whichever process drives it, and return once that is stored."""
        is_posted = False
        while True:
            driver = self.live(root)
            is_elsewhere = not driver and journal is not None and journal.is_driven_elsewhere
            ledger = driver or self.view(root, journal, new_cast)
            record = change(ledger, bool(driver) or is_elsewhere)
            if record is None:
                return ledger
            if is_elsewhere:
                if not is_posted:
                    await cast(SharedStore, self._store).post(root, record)
                is_posted = True
                await asyncio.sleep(POLL_SECONDS)
                journal = await self._store.load(root, journal)
                continue
            if driver:
                driver.record(*record)
            else:
                driver = self._take_up(ledger, journal, record)
            await driver.flushed()
            if not isinstance(driver.failure, Overtaken):
                break
            journal = await self._store.load(root)
        if driver.failure:
            raise driver.failure
        return driver

    async def close(self) -> None:
        """Stop all work, store what has been done, and leave the runs to be resumed."""
        drivers = list(self._drivers.items())
        for _, driver in drivers:
            driver.stop_working()
        for root, driver in drivers:
            await driver.flushed()
            driver.halt(GoalwardError(f"The platform was closed while the run {root} was going."))
        if self._postman:
            self._postman.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_SECONDS_TO_UNWIND)

    def _take_up(self, ledger: Ledger, journal: Journal | None, record: Record) -> Driver:
        root = root_of(record.run_id)
        records = [record]
        if record.kind == "question_answered" and ledger.tree.runs[root].status is Status.RUNNING:
            records[:0] = filter(None, [changes.resuming((), None, ledger, False)])
        driver = Driver(self._host, ledger.cast, journal, self._store, self._spawn)
        self._casts[root], self._drivers[root] = driver.cast, driver
        driver.settled.add_done_callback(lambda _: self._on_settled(root, driver))
        driver.begin(records)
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
