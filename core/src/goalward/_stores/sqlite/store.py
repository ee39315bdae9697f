"""The store's queries.

A write names the `seq` that it follows, and is refused if the journal has moved on. That alone
decides every race: to start a run, to answer a question, or to take over from a dead process.
"""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from pydantic_core import from_json, to_json

from goalward._declarations.vocabulary import Status
from goalward._journal.events import Event, event_from_json, event_to_json
from goalward._kernel.advance import Write
from goalward._kernel.state import TreeState
from goalward._stores.protocol import Overtaken, Selection, Summary, Tail, Unreadable, caller_key
from goalward._stores.sqlite.database import StoreError, damaged
from goalward._stores.sqlite.presence import Presence
from goalward._stores.sqlite.thread import DatabaseThread

_LAST_CHARACTER = chr(0x10FFFF)

_CREATE = (
    """INSERT OR IGNORE INTO runs
       (status, updated_at, seq, driver, id, agent, caller, due, is_asking)
       VALUES (:status, :at, :seq, :driver, :id, :agent, :caller, :due, :is_asking)""",
)
# Setting a status, even to what it was, rewrites a page of its index. Most writes can avoid that.
_ADVANCE = (
    """UPDATE runs SET updated_at = :at, seq = :seq, driver = :driver
       WHERE id = :id AND seq = :before
       AND status = :status AND due IS :due AND is_asking = :is_asking""",
    """UPDATE runs SET status = :status, updated_at = :at, seq = :seq, driver = :driver,
       due = :due, is_asking = :is_asking
       WHERE id = :id AND seq = :before""",
)


class SqliteStore:
    """The file is made by the first write, so looking for runs leaves nothing behind."""

    is_durable = True

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser().resolve()
        self._presence = Presence(self._path)
        self._thread = DatabaseThread(self._path, self._presence.withdraw)

    async def read(self, root: str, first: int) -> Tail | None:
        """A journal's events from a `seq` on, if there is such a journal."""

        def read(database: sqlite3.Connection) -> tuple[Tail | None, int | None]:
            query = "SELECT number, seq, driver FROM runs WHERE id = ?"
            if (row := database.execute(query, [root]).fetchone()) is None:
                return None, None
            number, last, driver = row
            query = "SELECT event FROM events WHERE run = ? AND seq >= ? ORDER BY seq"
            with self.reading(root):
                events = [event_from_json(e) for [e] in database.execute(query, [number, first])]
            if len(events) != max(last + 1 - first, 0):
                raise self._unreadable(f"the run {root} lacks some of its events")
            is_elsewhere = self._is_someone_elses(driver)
            return Tail(events, is_elsewhere), None if driver is None or is_elsewhere else last

        seen = None
        while self._path.exists():
            tail, left_at = await self._thread.read(read)
            # A driver that is found gone may have written more, between the reading and its going.
            if left_at in (None, seen):
                return tail
            seen = left_at
        return None

    @contextmanager
    def reading(self, root: str) -> Iterator[None]:
        """A block in which an error means that a journal is damaged."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._unreadable(f"an event of the run {root} can't be read") from error

    def append(self, events: list[Event], tree: TreeState) -> asyncio.Future[None]:
        """Add events, and be the run's driver for as long as it is running."""
        root, before = tree.top, events[0].seq - 1
        driver = None if root.stop else self._presence.token
        row = {
            "id": root.id,
            "agent": root.path[0],
            "status": root.status.value,
            "at": tree.now.isoformat(),
            "before": before,
            "seq": tree.seq,
            "driver": driver,
            "due": tree.due and tree.due.timestamp(),
            "is_asking": tree.is_asking,
            "caller": None if before else caller_key(tree.caller),
        }
        try:
            texts = [(event.seq, event_to_json(event)) for event in events]
        except ValueError as error:
            refusal = StoreError(f"An event of the run {root.id} can't be kept as JSON: {error}")
            return self._thread.write(lambda _: refusal)

        def write(database: sqlite3.Connection) -> Overtaken | None:
            self._presence.announce()
            queries = _ADVANCE if before else _CREATE
            if not any(database.execute(query, row).rowcount for query in queries):
                return Overtaken(f"Another process has changed the run {root.id}.")
            query = "INSERT INTO events VALUES ((SELECT number FROM runs WHERE id = ?), ?, ?)"
            database.executemany(query, [(root.id, *text) for text in texts])
            if driver is None:
                database.execute("DELETE FROM requests WHERE root = ?", [root.id])
            return None

        return self._thread.write(write)

    async def summaries(self, wanted: Selection) -> list[Summary]:
        """Root runs, newest first, without reading their journals."""
        status, agent, prefix, offset, limit, caller, is_asking = wanted
        tests = ["status = :status"] * bool(status) + ["id >= :low AND id < :high"] * bool(prefix)
        tests += ["agent = :agent"] * (agent is not None) + ["caller = :caller"] * bool(caller)
        tests += ["is_asking"] * is_asking
        query = f"""SELECT id, agent, status, updated_at, driver, caller FROM runs
                    WHERE {" AND ".join(tests) or "1"}
                    ORDER BY number DESC LIMIT :limit OFFSET :offset"""
        values = {
            "status": status and status.value,
            "agent": agent,
            "caller": caller,
            "offset": offset,
            "low": prefix,
            "high": prefix + _LAST_CHARACTER,
        }

        def read(database: sqlite3.Connection) -> list[Summary]:
            rows = database.execute(query, values | {"limit": -1 if limit is None else limit})
            is_gone = cache(self._is_gone)
            return [
                Summary(id, agent, Status(own), datetime.fromisoformat(at), is_gone(driver), key)
                for id, agent, own, at, driver, key in rows
            ]

        return await self._thread.read(read) if self._path.exists() else []

    async def deadlines(self, until: datetime) -> list[tuple[datetime, str]]:
        """The roots whose earliest deadline is by some time, each after that deadline, in order."""

        def read(database: sqlite3.Connection) -> list[tuple[datetime, str]]:
            query = "SELECT due, id FROM runs WHERE due <= ? ORDER BY due"
            rows = database.execute(query, [until.timestamp()])
            return [(datetime.fromtimestamp(due, UTC), root) for due, root in rows]

        return await self._thread.read(read) if self._path.exists() else []

    async def remove(
        self, statuses: Iterable[Status], before: datetime, but: Set[str]
    ) -> list[str]:
        """Delete the trees that have stood in one of some statuses since before a time."""
        wanted = [(status.value, before.isoformat()) for status in statuses]

        def write(database: sqlite3.Connection) -> list[str]:
            query = "SELECT id FROM runs WHERE status = ? AND updated_at <= ?"
            rows = (row for each in wanted for row in database.execute(query, each).fetchall())
            roots = [row for row in rows if row[0] not in but]
            database.executemany("DELETE FROM runs WHERE id = ?", roots)
            return [root for [root] in roots]

        return await self._thread.write(write) if self._path.exists() else []

    async def post(self, root: str, request: Write) -> None:
        """Leave an event for the process that drives a run to record, unless it is there."""
        query = """INSERT INTO requests (root, request)
                   SELECT id, :request FROM runs WHERE id = :root AND driver IS NOT NULL
                   EXCEPT SELECT root, request FROM requests"""
        row = {"root": root, "request": to_json(request.as_row())}
        await self._thread.write(lambda database: database.execute(query, row).rowcount)

    async def collect(self) -> list[Write]:
        """Take what others have left for the runs that this process drives."""
        ours = "(SELECT driver FROM runs WHERE id = root) = ?"
        query = f"SELECT number, request FROM requests WHERE {ours} ORDER BY number"
        token = [self._presence.token]
        rows = await self._thread.read(lambda database: database.execute(query, token).fetchall())
        if taken := [[number] for number, _ in rows]:
            delete = "DELETE FROM requests WHERE number = ?"
            await self._thread.write(lambda database: database.executemany(delete, taken).rowcount)
        return [Write.of_row(from_json(request)) for _, request in rows]

    async def release(self, root: str) -> None:
        """Stop being the driver of a run that is still running."""
        query = "UPDATE runs SET driver = '' WHERE id = ? AND driver = ?"
        row = [root, self._presence.token]
        await self._thread.write(lambda database: database.execute(query, row).rowcount)

    async def close(self) -> None:
        """Finish writing, and let others take over."""
        await self._thread.dismiss()

    def _unreadable(self, sign: str) -> Unreadable:
        return Unreadable(str(damaged(self._path, sign)))

    def _is_someone_elses(self, driver: str | None) -> bool:
        return driver not in (None, self._presence.token) and self._presence.is_alive(str(driver))

    def _is_gone(self, driver: str | None) -> bool:
        return driver not in (None, self._presence.token) and not self._presence.is_alive(
            str(driver)
        )
