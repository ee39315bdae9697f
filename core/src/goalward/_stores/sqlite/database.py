"""Opens a store's file: creates it, migrates it, or refuses it and leaves it as it is."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from goalward._declarations.errors import GoalwardError
from goalward._stores.protocol import caller_key

_APPLICATION_ID = int.from_bytes(b"GLWD")
_BUSY_SECONDS = 60
_PAGE_BYTES = 4096
_LARGEST_CHECKED_WHOLE = 16 * 2**20

# A file's format version is the number of these that it has had. Add to the end; never edit one.
MIGRATIONS = (
    (
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            agent TEXT NOT NULL,
            status TEXT NOT NULL,
            updated_at TEXT NOT NULL,
            seq INTEGER NOT NULL,
            driver TEXT
        )""",
        "CREATE INDEX runs_by_status ON runs (status, number)",
        """CREATE TABLE events (
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            PRIMARY KEY (run, seq)
        )""",
        """CREATE TABLE requests (
            number INTEGER PRIMARY KEY,
            root TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
            request TEXT NOT NULL
        )""",
    ),
    (
        "ALTER TABLE runs ADD COLUMN caller TEXT NOT NULL DEFAULT ''",
        """UPDATE runs SET caller =
           caller_key((SELECT event FROM events WHERE run = runs.number AND seq = 1))""",
        "CREATE INDEX runs_by_caller ON runs (caller, number)",
        "ALTER TABLE runs ADD COLUMN due REAL",
        "CREATE INDEX runs_by_due ON runs (due) WHERE due IS NOT NULL",
        "ALTER TABLE runs ADD COLUMN is_asking INTEGER NOT NULL DEFAULT 0",
        "UPDATE runs SET is_asking = status IN ('WAITING', 'RUNNING')",
    ),
)

# Closing any descriptor of a file drops the process's locks on it, so no thread may be connecting.
_CREATING = threading.Lock()


class StoreError(GoalwardError):
    """The store can't be read or written. What it held before is as it was."""


def open_database(path: Path) -> sqlite3.Connection:
    """A connection in the current format, on which every commit is flushed to the disk."""
    with _CREATING:
        _create_privately(path)
    try:
        version = _checked_version(path)
    except sqlite3.OperationalError as error:
        # A process that was killed while making the file leaves one page, for a writer to undo.
        if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK" or _size(path) > _PAGE_BYTES:
            raise
        version = 0
    database = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
    try:
        database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops at the drive's cache.
        database.execute("PRAGMA foreign_keys = ON")
        _use_write_ahead_log(database)
        if version < len(MIGRATIONS):
            _migrate(database)
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def transaction(database: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    """Commit everything in the block, or nothing."""
    database.execute(f"BEGIN {kind}")
    with database:
        yield


def refuse_if_newer(database: sqlite3.Connection, path: Path) -> None:
    """A later release may migrate the file at any time, even while this one has it open."""
    [version] = database.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The store {path} has format {version}, and this Goalward reads formats up to "
            f"{len(MIGRATIONS)}. It has been left as it is. Upgrade Goalward to open it."
        )


def explained(error: Exception, path: Path) -> Exception:
    """An error of SQLite or the disk, as a refusal that names the cause and the cure."""
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return damaged(path, str(error))
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return StoreError(
            f"The store {path} can't be written: {error}. The disk may be full. What was stored "
            "before is intact: make room, then resume the run."
        )
    if code.startswith("SQLITE_BUSY"):
        return StoreError(
            f"Another program has kept {path} locked for a minute. End it, and retry."
        )
    if isinstance(error, sqlite3.Error | OSError):
        return StoreError(
            f"The store {path} can't be used: {error}. It must be a file that you may write, in a "
            "folder that you may write, on a local disk with room on it."
        )
    return error


def damaged(path: Path, sign: str) -> StoreError:
    """The refusal of a file that isn't as it was written."""
    return StoreError(
        f"The store {path} is damaged, or is not a Goalward store ({sign}). It has been left as "
        "it is. Restore it from a backup, or use another path."
    )


def _create_privately(path: Path) -> None:
    """SQLite gives its other files the permissions of this one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _checked_version(path: Path) -> int:
    """Reads only, so that not even a checkpoint touches a file that is then refused."""
    address = f"{path.as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as database:
        query = """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
                   FROM pragma_application_id, pragma_user_version"""
        owner, version, tables = database.execute(query).fetchone()
        if owner != _APPLICATION_ID and (owner or version or tables):
            raise damaged(path, "it is another program's database")
        refuse_if_newer(database, path)
        # SQLite takes a file of one byte as empty, and the missing end of a last page as zeros.
        if _size(path) % _PAGE_BYTES and not _size(path.with_name(f"{path.name}-wal")):
            raise damaged(path, "it ends in the middle of a page")
        # A larger file would be slow to open. Damage in one is found when that part is read.
        if _size(path) <= _LARGEST_CHECKED_WHOLE:
            [verdict] = database.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise damaged(path, " ".join(verdict.split()))
    return int(version)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _use_write_ahead_log(database: sqlite3.Connection) -> None:
    # This one statement doesn't wait for a lock, which matters when processes start together.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            database.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _caller_key_in(opening: str | None) -> str:
    """A journal that can't be read is nobody's, and must not keep the file from opening."""
    try:
        return caller_key(json.loads(opening or "")["data"]["caller"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return "unreadable"


def _migrate(database: sqlite3.Connection) -> None:
    database.create_function("caller_key", 1, _caller_key_in)
    with transaction(database):
        [version] = database.execute("PRAGMA user_version").fetchone()
        for statement in (each for migration in MIGRATIONS[version:] for each in migration):
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {max(version, len(MIGRATIONS))}")
