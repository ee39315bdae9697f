"""The engine that drives runs in this process, over memory or SQLite."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterable
from contextvars import copy_context
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from goalward._declarations.errors import NotFound
from goalward._declarations.vocabulary import Status
from goalward._engine import changes
from goalward._engine.local.driver import ANYTHING
from goalward._engine.local.drivers import POLL_SECONDS, Fleet
from goalward._engine.runner import Runner, events_within, snapshot_of
from goalward._execution.host import BoundAgent, Host
from goalward._execution.secrecy import refuse_secrets
from goalward._execution.snapshot import Run
from goalward._execution.tree import TreeAgents
from goalward._journal.events import Data, Event, root_of
from goalward._stores.memory import MemoryStore
from goalward._stores.protocol import Journal, Overtaken, Selection, Store, Summary


class LocalEngine(Runner):
    """With no `path`, its runs are kept in memory."""

    has_workers = False

    def __init__(self, host: Host, path: Path | None) -> None:
        self._host = host
        casts: dict[str, TreeAgents] = {}
        self._store: Store
        if path:
            from goalward._stores.sqlite.store import SqliteStore

            self._store = SqliteStore(path)
        else:
            limit = host.settings._core.runs_in_memory
            self._store = MemoryStore(limit, lambda root: casts.pop(root, None))
        self._fleet = Fleet(host, self._store, casts)

    async def start(self, id: str | None, agent: BoundAgent, opening: Data) -> Run[Any]:
        refuse_secrets(self._host.secrets, id, "The id")
        if id and isinstance(self._store, MemoryStore):
            self._store.refuse_if_forgotten(id)
        journal = await self._store.load(id) if id and not self._fleet.live(id) else None
        id, cast = id or secrets.token_hex(8), TreeAgents(self._host)
        cast[id], cast.context = agent, copy_context()
        ledger = await self._fleet.change(id, partial(changes.starting, id, opening), journal, cast)
        return ledger.snapshot(id)

    async def supply(self, id: str, agent: BoundAgent) -> None:
        cast = TreeAgents(self._host)
        cast[id] = agent
        await self._fleet.change(id, lambda *_: None, await self._load(id), cast)

    async def wait(self, id: str) -> Run[Any]:
        root, journal = root_of(id), None
        while True:
            if driver := self._fleet.live(root):
                await asyncio.shield(driver.settled)
                if driver.failure and not isinstance(driver.failure, Overtaken):
                    raise driver.failure
                if not driver.failure and not self._fleet.live(root):
                    return snapshot_of(driver, id)
                continue
            journal = await self._load(id, journal)
            if journal.is_driven_elsewhere:
                await asyncio.sleep(POLL_SECONDS)
            elif self._fleet.live(root):
                continue
            elif journal.tree.runs[root].stop or not self._has_agent_of(root, journal):
                return snapshot_of(self._fleet.view(root, journal), id)
            else:
                # Its process has gone, and with it what the caller is waiting for.
                await self._fleet.change(root, changes.taking_over, journal)
                journal = None

    async def get(self, id: str) -> Run[Any]:
        root = root_of(id)
        if driver := self._fleet.live(root):
            # Shown only once stored: after a crash, a lost question's id would go to another.
            run = snapshot_of(driver, id)
            await driver.flushed()
            if not driver.failure:
                return run
        return snapshot_of(self._fleet.view(root, await self._load(id)), id)

    async def summaries(self, wanted: Selection) -> list[Summary]:
        return await self._store.summaries(wanted)

    async def events(self, id: str, after: int) -> AsyncIterator[Event]:
        await self.get(id)
        async for event in events_within(self._follow(root_of(id)), id, after):
            yield event

    async def prune(self, statuses: Iterable[Status], before: datetime) -> list[str]:
        return await self._store.remove(statuses, before)

    async def close(self) -> None:
        try:
            await self._fleet.close()
        finally:
            await self._store.close()

    def _has_agent_of(self, root: str, journal: Journal) -> bool:
        try:
            self._fleet.view(root, journal).cast.of(journal.tree.runs[root])
        except NotFound:
            return False
        return True

    async def _change(self, id: str, change: changes.Change, what: str = "run") -> None:
        root = root_of(id)
        journal = None if self._fleet.live(root) else await self._load(id, what=what)
        await self._fleet.change(root, change, journal)

    async def _load(self, id: str, known: Journal | None = None, what: str = "run") -> Journal:
        if journal := await self._store.load(root_of(id), known):
            return journal
        raise NotFound(f"There is no {what} {id}.")

    async def _follow(self, root: str) -> AsyncIterator[Event]:
        """Each event of a tree once it is stored, for as long as some process drives the tree."""
        position, journal = 0, None
        while True:
            if driver := self._fleet.live(root):
                news, stored = driver.news_of(ANYTHING), driver.events[position : driver.committed]
            else:
                journal = await self._load(root, journal)
                stored = journal.events[position:]
            for event in stored:
                yield event
            position += len(stored)
            if driver:
                await news
            elif journal and journal.is_driven_elsewhere:
                await asyncio.sleep(POLL_SECONDS)
            elif not self._fleet.live(root):
                return
