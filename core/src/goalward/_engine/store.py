"""Where journals are kept."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from pydantic_core import from_json, to_json

from goalward._declarations.vocabulary import Status
from goalward._kernel.events import Event
from goalward._kernel.fold import fold
from goalward._kernel.state import TreeState


class Journal(NamedTuple):
    """The events of a tree of runs, and the state that they fold to."""

    events: list[Event]
    tree: TreeState


class Store(Protocol):
    """Journals, by the id of their root."""

    async def load(self, root: str) -> Journal | None:
        """A journal, if there is one."""

    def append(self, events: list[Event], tree: TreeState) -> Awaitable[None] | None:
        """Add events, all or none. Gives something to await, unless they are stored already."""

    async def roots(self, status: Status | None) -> list[str]:
        """The ids of the root runs, newest first."""

    async def close(self) -> None:
        """Finish writing, and let go of everything."""


class _Packed(NamedTuple):
    """A journal by columns, in which the garbage collector has nothing to look through."""

    headers: tuple[tuple[Any, ...], ...]
    data: bytes

    @classmethod
    def of(cls, events: list[Event]) -> "_Packed":
        *headers, data = zip(*events, strict=True)
        return cls(tuple(headers), to_json(data))

    def events(self) -> list[Event]:
        return list(map(Event, *self.headers, from_json(self.data)))


class MemoryStore:
    """Keeps runs that are going or waiting for a person, and the latest `limit` of the others."""

    def __init__(self, limit: int, on_forget: Callable[[str], object]) -> None:
        self._limit, self._on_forget = limit, on_forget
        self._journals: dict[str, list[Event] | _Packed] = {}
        self._statuses: dict[str, Status] = {}
        self._ended: dict[str, None] = {}

    async def load(self, root: str) -> Journal | None:
        """A journal, if there is one."""
        kept = self._journals.get(root)
        if kept is None:
            return None
        events = kept.events() if isinstance(kept, _Packed) else list(kept)
        return Journal(events, fold(events))

    def append(self, events: list[Event], tree: TreeState) -> None:
        """Add events, and forget the run that ended longest ago if there are too many."""
        root = tree.root
        kept = self._journals.setdefault(root, [])
        if isinstance(kept, _Packed):
            kept = self._journals[root] = kept.events()
            self._ended.pop(root, None)
        kept += events
        run = tree.runs[root]
        self._statuses[root] = run.status
        if run.stop:
            self._journals[root] = _Packed.of(kept)
        if run.stop and run.status is not Status.WAITING:
            self._ended[root] = None
            if len(self._ended) > self._limit:
                oldest = next(iter(self._ended))
                del self._ended[oldest], self._journals[oldest], self._statuses[oldest]
                self._on_forget(oldest)

    async def roots(self, status: Status | None) -> list[str]:
        """The ids of the root runs, newest first."""
        return [root for root, own in reversed(self._statuses.items()) if status in (None, own)]

    async def close(self) -> None:
        """There is nothing to finish."""
