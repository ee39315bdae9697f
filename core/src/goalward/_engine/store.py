"""What an engine needs of the place where journals are kept."""

import asyncio
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple, Protocol

from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Status
from goalward._kernel.advance import Record
from goalward._kernel.events import Event
from goalward._kernel.state import TreeState


class Overtaken(GoalwardError):
    """Someone else added to a journal first, so these events were not stored."""


class Journal(NamedTuple):
    """The events of a tree of runs, and the state that they fold to."""

    events: list[Event]
    tree: TreeState
    is_driven_elsewhere: bool = False


class Summary(NamedTuple):
    """A root run in a list. One that `is_cut_off` is running, but its process has gone."""

    id: str
    agent: str
    status: Status
    updated_at: datetime
    is_cut_off: bool = False


class Store(Protocol):
    """Journals, by the id of their root. Only a durable store is shared with other processes."""

    is_durable: bool

    async def load(self, root: str, known: Journal | None = None) -> Journal | None:
        """A journal, if there is one. `known` is an earlier load, which may save some reading."""

    def append(self, events: list[Event], tree: TreeState) -> asyncio.Future[None] | None:
        """Add events, all or none. Gives a future, unless they are stored already."""

    async def summaries(
        self, status: Status | None = None, prefix: str = "", limit: int | None = None
    ) -> list[Summary]:
        """Root runs, newest first."""

    async def remove(self, statuses: Iterable[Status], before: datetime) -> list[str]:
        """Delete the trees that have stood in one of some statuses since before a time."""

    async def close(self) -> None:
        """Finish writing, and let go of everything."""


class SharedStore(Store, Protocol):
    """A store in which a run may be driven by another process."""

    async def post(self, root: str, request: Record) -> None:
        """Leave an event for the process that drives a run to record."""

    async def collect(self) -> list[Record]:
        """Take what others have left for the runs that this process drives."""

    async def release(self, root: str) -> None:
        """Stop being the driver of a run that is still running."""
