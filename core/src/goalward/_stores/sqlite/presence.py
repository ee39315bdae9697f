"""Tells a live driver from a dead one at once, with no heartbeat.

Each holds a lock on a file of its own, which the system lets go of when the process ends. The
locks are SQLite's, so they work wherever the store does, and between platforms in one process.
"""

import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path


class Presence:
    """This process's place among those that drive runs in a store."""

    def __init__(self, store: Path) -> None:
        self._folder = store.with_name(f"{store.name}-drivers")
        self._lock: sqlite3.Connection | None = None
        self.token = secrets.token_hex(8)

    def announce(self) -> None:
        """Be seen to be alive from now on, and clear away the files of those that have died.

        Call it within a write to the store, so that no other process clears this one's file away
        between its making and its locking.
        """
        if self._lock is None:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            for other in list(self._folder.iterdir()):
                if not self.is_alive(other.name):
                    with suppress(OSError):
                        other.unlink()
            self._lock = _locked(self._folder / self.token)

    def is_alive(self, token: str) -> bool:
        """Whether the driver with this token still holds its lock."""
        if not token.isalnum():
            return False
        address = f"{(self._folder / token).as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=0)) as probe:
                probe.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                return True
            # A file that can't be opened, as when descriptors run out, is no proof of death.
            if (self._folder / token).exists():
                raise
        return False

    def withdraw(self) -> None:
        """Let others take over whatever this process still drives."""
        if self._lock:
            self._lock.close()
            (self._folder / self.token).unlink(missing_ok=True)


def _locked(path: Path) -> sqlite3.Connection:
    path.touch(mode=0o600)
    lock = sqlite3.connect(path, isolation_level=None)
    lock.execute("PRAGMA journal_mode = OFF")
    lock.execute("BEGIN EXCLUSIVE")
    return lock
