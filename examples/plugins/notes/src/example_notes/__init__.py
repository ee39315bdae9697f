"""A tool group that keeps notes in a SQLite file."""

import sqlite3
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from goalward import GoalwardError, Settings, ToolGroup, hookimpl, tool


class Options(BaseModel):
    """The table [notes] of goalward.toml."""

    model_config = ConfigDict(extra="forbid")

    path: Path


class Notebook:
    """Sync tools run in threads, so they take turns at the connection."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        try:
            self._database.execute("CREATE TABLE IF NOT EXISTS notes (title PRIMARY KEY, text)")
        except sqlite3.Error:
            self._database.close()
            raise

    @tool
    def save_note(self, title: str, text: str) -> str:
        """Keep a note for later, in place of any with the same title."""
        with self._lock:
            self._database.execute("REPLACE INTO notes VALUES (?, ?)", (title, text))
        return f"Saved {title}."

    @tool
    def find_notes(self, containing: str) -> dict[str, str]:
        """The newest 20 notes whose title or text contains a phrase, by title."""
        query = """
            SELECT title, text FROM notes
            WHERE instr(lower(title), lower(:phrase)) OR instr(lower(text), lower(:phrase))
            ORDER BY rowid DESC LIMIT 20
        """
        with self._lock:
            return dict(self._database.execute(query, {"phrase": containing}))

    def close(self) -> None:
        """Close the connection, once no tool is using it."""
        with self._lock:
            self._database.close()


@hookimpl
def goalward_tool_groups(settings: Settings) -> list[ToolGroup]:
    # Without the setting this raises, and `goalward plugins` and runs both say what to set.
    path = settings.section("notes", Options).path.expanduser()

    @asynccontextmanager
    async def opened() -> AsyncIterator[list[object]]:
        try:
            notebook = Notebook(path)
        except sqlite3.Error as error:
            raise GoalwardError(f"{path} won't open: {error}. Check path under [notes].") from None
        with closing(notebook):
            yield [notebook]

    return [ToolGroup("notes", opened, description="Notes that last from one run to the next")]
