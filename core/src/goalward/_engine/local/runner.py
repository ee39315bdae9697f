"""The engine that drives runs in this process, over memory or SQLite."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence, Set
from contextlib import asynccontextmanager
from contextvars import Context, copy_context
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from goalward._declarations.errors import NotFound
from goalward._declarations.vocabulary import Status
from goalward._engine import changes
from goalward._engine.local.driver import ANYTHING
from goalward._engine.local.drivers import POLL_SECONDS, Drivers
from goalward._engine.local.watch import Watch
from goalward._engine.runner import Runner, events_within
from goalward._execution.host import BoundAgent, Host
from goalward._execution.secrecy import refuse_secrets
from goalward._execution.snapshot import Run
from goalward._execution.tree import OpenTree
from goalward._journal.events import Event, root_of
from goalward._journal.payloads import RunStarted
from goalward._stores.memory import MemoryStore
from goalward._stores.protocol import Overtaken, Selection, Store, Summary


class LocalRunner(Runner):
    """Runs trees as tasks of this process. With no `path`, it keeps them in memory."""

    has_workers = False

    def __init__(self, host: Host, path: Path | None) -> None:
        self._host = host
        self._store: Store
        if path:
            from goalward._stores.sqlite.store import SqliteStore

            self._store = SqliteStore(path)
        else:
            limit = host.settings._core.runs_in_memory
            self._store = MemoryStore(limit, self._forget)
        self._drivers = Drivers(host, self._store)

    async def start(self, id: str | None, agent: BoundAgent, opening: RunStarted) -> Run[Any]:
        refuse_secrets(self._host.secrets, id, "The id")
        if id and isinstance(self._store, MemoryStore):
            self._store.claim(id)
        root = id or secrets.token_hex(8)
        change = partial(changes.starting, root, opening)
        tree = await self._drivers.change(root, change, agent, copy_context(), is_new=not id)
        return tree.snapshot(root)

    async def supply(self, id: str, agent: BoundAgent) -> None:
        await self._drivers.change(id, lambda *_: None, agent)

    async def wait(self, id: str) -> Run[Any]:
        root = root_of(id)
        while True:
            tree, is_elsewhere = await self._load(id)
            if driver := self._drivers.live(root):
                await asyncio.shield(driver.settled)
                if driver.failure and not isinstance(driver.failure, Overtaken):
                    raise driver.failure
                if not driver.failure and not self._drivers.live(root):
                    return driver.snapshot(id)
            elif is_elsewhere:
                await asyncio.sleep(POLL_SECONDS)
            elif tree.state.top.stop or not _has_its_agent(tree):
                return tree.snapshot(id)
            else:
                # Its process has gone, and with it what the caller is waiting for.
                await self._drivers.change(root, changes.taking_over)

    async def get(self, id: str) -> Run[Any]:
        while True:
            run = (await self._load(id))[0].snapshot(id)
            if not (driver := self._drivers.live(root_of(id))):
                return run
            # Shown only once stored: after a crash, a lost question's id would go to another.
            await driver.flushed()
            if not driver.failure:
                return run

    async def summaries(self, wanted: Selection) -> list[Summary]:
        return await self._store.summaries(wanted)

    async def deadlines(self, until: datetime) -> list[tuple[datetime, str]]:
        return await self._store.deadlines(until)

    @asynccontextmanager
    async def working(self, platform: Any) -> AsyncIterator[None]:
        watching = asyncio.create_task(
            Watch(self._host, self, self._drivers).keep(), context=Context()
        )
        try:
            yield
        finally:
            watching.cancel()
            await asyncio.wait([watching])

    async def settled(self) -> None:
        """Return once no run is being driven here."""
        await self._drivers.settled()

    async def events(self, id: str, after: int) -> AsyncIterator[Event]:
        await self.get(id)
        async for event in events_within(self._follow(root_of(id)), id, after):
            yield event

    async def _remove(
        self, statuses: Sequence[Status], before: datetime, but: Set[str]
    ) -> list[str]:
        for root in (roots := await self._store.remove(statuses, before, but)):
            self._drivers.forget(root)
        return roots

    async def close(self) -> None:
        try:
            await self._drivers.close()
        finally:
            await self._store.close()

    async def _change(self, id: str, change: changes.Change, what: str = "run") -> None:
        await self._load(id, what)
        await self._drivers.change(root_of(id), change)

    def _forget(self, root: str) -> None:
        self._drivers.forget(root)

    async def _load(self, id: str, what: str = "run") -> tuple[OpenTree, bool]:
        tree, is_elsewhere = await self._drivers.load(root_of(id))
        if tree is None:
            raise NotFound(f"There is no {what} {id}.")
        return tree, is_elsewhere

    async def _follow(self, root: str) -> AsyncIterator[Event]:
        """Each event of a tree once it is stored, for as long as some process drives the tree."""
        position = 0
        while True:
            tree, is_elsewhere = await self._load(root)
            driver = self._drivers.live(root)
            news = driver.news_of(ANYTHING) if driver else None
            stored = tree.journal.events[position : driver.committed if driver else None]
            for event in stored:
                yield event
            position += len(stored)
            if news:
                await news
            elif is_elsewhere:
                await asyncio.sleep(POLL_SECONDS)
            elif not self._drivers.live(root):
                return


def _has_its_agent(tree: OpenTree) -> bool:
    try:
        tree.agents.of(tree.state.top)
    except NotFound:
        return False
    return True
