"""The one thread that touches a store's file. Writes that pile up share a commit."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from goalward._stores.sqlite.database import (
    StoreError,
    explained,
    open_database,
    refuse_if_newer,
    transaction,
)

_T = TypeVar("_T")


class _Job(NamedTuple):
    work: Callable[[sqlite3.Connection], Any]
    future: asyncio.Future[Any]
    writes: bool


class DatabaseThread:
    """Runs functions of a connection off the event loop. One that returns an error fails alone."""

    def __init__(self, path: Path, on_leaving: Callable[[], None]) -> None:
        self._path, self._on_leaving = path, on_leaving
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._database: sqlite3.Connection | None = None
        self._loop = asyncio.get_running_loop()
        self._is_dismissed = False
        self._thread = threading.Thread(target=self._serve, name="goalward-store", daemon=True)
        self._thread.start()

    def read(self, work: Callable[[sqlite3.Connection], _T]) -> asyncio.Future[_T]:
        """Run a function on one consistent view of the store."""
        return self._submit(work, writes=False)

    def write(self, work: Callable[[sqlite3.Connection], _T | Exception]) -> asyncio.Future[_T]:
        """Run a function in a transaction. The future is done once that is on the disk."""
        return self._submit(work, writes=True)

    async def dismiss(self) -> None:
        """Finish the jobs that are in hand, and close the file."""
        self._is_dismissed = True
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)

    def _submit(
        self, work: Callable[[sqlite3.Connection], Any], *, writes: bool
    ) -> asyncio.Future[Any]:
        future = self._loop.create_future()
        if self._is_dismissed:
            future.set_exception(
                StoreError(f"The store {self._path} is closed, with its platform.")
            )
        else:
            self._jobs.put(_Job(work, future, writes))
        return future

    def _serve(self) -> None:
        batch: list[_Job | None] = []
        while None not in batch:
            batch = [self._jobs.get()]
            batch += [self._jobs.get() for _ in range(self._jobs.qsize())]
            if writes := [job for job in batch if job and job.writes]:
                self._do(writes, "IMMEDIATE")
            for job in batch:
                if job and not job.writes:
                    self._do([job], "DEFERRED")
        self._on_leaving()
        if self._database:
            self._database.close()

    def _do(self, jobs: list[_Job], kind: str) -> None:
        try:
            self._database = database = self._database or open_database(self._path)
            with transaction(database, kind):
                refuse_if_newer(database, self._path)
                results = [job.work(database) for job in jobs]
        except Exception as error:
            results = [explained(error, self._path) for _ in jobs]
        # The loop is gone if the program ended without closing its platform.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(_settle, jobs, results)


def _settle(jobs: list[_Job], results: list[Any]) -> None:
    for job, result in zip(jobs, results, strict=True):
        if job.future.done():
            continue
        if isinstance(result, Exception):
            job.future.set_exception(result)
        else:
            job.future.set_result(result)
