"""Keeps half-filled forms. A browser's own storage would not outlast a restart on another port."""

import asyncio
import json
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from goalward import GoalwardError
from goalward_ui._forms.form import Form
from goalward_ui._wire import Asked

_SECONDS_KEPT = 30 * 24 * 3600


class Draft(Asked):
    key: str
    draft: Any = None


def folder_for(store: str) -> Path | None:
    """Where a store's drafts go: beside its file, or for a server's, in the working folder."""
    scheme, is_url, rest = store.partition("://")
    if is_url and scheme != "sqlite":
        return Path(".goalward", f"drafts-{_digest(store)}").resolve()
    file = rest.removeprefix("/") if is_url else store
    return None if file in ("", ":memory:") else Path(f"{file}-drafts").expanduser().resolve()


class Drafts:
    """A private file for each, so that two pages on one store don't overwrite each other's."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._in_turn = folder, asyncio.Lock()
        for path in folder.glob("*.json"):
            with suppress(OSError):  # Another page may have removed it.
                if path.stat().st_mtime < time.time() - _SECONDS_KEPT:
                    path.unlink()

    def offer(self, form: Form, key: str) -> dict[str, Any]:
        """A form for the page, with the `draft` that is kept under its `key`, if there is one."""
        offered = form.to_dict() | {"key": key}
        with suppress(OSError, ValueError):
            offered["draft"] = json.loads(self._path(key).read_bytes())
        return offered

    async def save(self, asked: Draft) -> None:
        """Keep a draft, or with none, forget it."""
        try:
            async with self._in_turn:
                await asyncio.to_thread(self._write, self._path(asked.key), asked.draft)
        except OSError as error:
            raise GoalwardError(
                f"What you type can't be kept in {self._folder}: {error.strerror}. "
                "It lasts only as long as this tab."
            ) from None

    def _write(self, path: Path, draft: Any) -> None:
        if draft is None:
            return path.unlink(missing_ok=True)
        if not self._folder.exists():
            self._folder.parent.mkdir(mode=0o700, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / ".gitignore").write_text("*\n", "utf-8")
        with NamedTemporaryFile("w", dir=self._folder, delete=False) as file:
            json.dump(draft, file)
        Path(file.name).replace(path)
        return None

    def _path(self, key: str) -> Path:
        return self._folder / f"{_digest(key)}.json"


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]
