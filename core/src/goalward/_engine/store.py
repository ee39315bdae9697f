"""Where journals are kept."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol

from goalward._declarations.vocabulary import Status
from goalward._kernel.events import Event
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


class MemoryStore:
    """Keeps runs that are going or waiting for a person, and the latest `limit` of the others."""

    def __init__(self, limit: int, on_forget: Callable[[str], object]) -> None:
        self._limit, self._on_forget = limit, on_forget
        self._journals: dict[str, Journal] = {}
        self._stopped: dict[str, None] = {}

    async def load(self, root: str) -> Journal | None:
        """A journal, if there is one."""
        found = self._journals.get(root)
        return found and Journal(list(found.events), found.tree)

    def append(self, events: list[Event], tree: TreeState) -> None:
        """Add events, and forget the run that stopped longest ago if there are too many."""
        known = self._journals.get(tree.root)
        stored = known.events if known else []
        stored += events
        self._journals[tree.root] = Journal(stored, tree)
        self._stopped.pop(tree.root, None)
        if tree.runs[tree.root].status not in (Status.RUNNING, Status.WAITING):
            self._stopped[tree.root] = None
            if len(self._stopped) > self._limit:
                oldest = next(iter(self._stopped))
                del self._stopped[oldest], self._journals[oldest]
                self._on_forget(oldest)

    async def roots(self, status: Status | None) -> list[str]:
        """The ids of the root runs, newest first."""
        journals = reversed(self._journals.items())
        return [root for root, (_, tree) in journals if status in (None, tree.runs[root].status)]

    async def close(self) -> None:
        """There is nothing to finish."""
