"""What an engine needs of the place where journals are kept."""

import asyncio
import json
from collections.abc import Iterable, Set
from contextlib import AbstractContextManager
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Status
from goalward._journal.events import Event
from goalward._kernel.advance import Write
from goalward._kernel.state import TreeState


class Unreadable(GoalwardError):
    """One journal is damaged. The others in its store may be whole."""


class Overtaken(GoalwardError):
    """Someone else added to a journal first, so these events were not stored."""


class Tail(NamedTuple):
    """The last events of a journal, and whether another live process is adding to it."""

    events: list[Event]
    is_driven_elsewhere: bool = False


class Summary(NamedTuple):
    """A root run in a list. One that `is_cut_off` is running, but its process has gone.

    `caller_key` is a digest of its caller. An engine that doesn't know it leaves it empty.
    """

    id: str
    agent: str
    status: Status
    updated_at: datetime
    is_cut_off: bool = False
    caller_key: str = ""


def summary_of(tree: TreeState) -> Summary:
    """A tree's root, as a list shows it."""
    root = tree.top
    return Summary(root.id, root.path[0], root.status, tree.now, False, caller_key(tree.caller))


def caller_key(caller: Any) -> str:
    """A digest of a caller's JSON, by which a store finds that caller's runs."""
    text = "null" if caller is None else json.dumps(caller, sort_keys=True)
    return sha256(text.encode()).hexdigest()[:32]


class Selection(NamedTuple):
    """Which root runs to list: those whose id has a `prefix`, less the newest `offset`.

    With `is_asking`, a store that knows which runs have no open question leaves those out.
    """

    status: Status | None = None
    agent: str | None = None
    prefix: str = ""
    offset: int = 0
    limit: int | None = None
    caller_key: str | None = None
    is_asking: bool = False

    def admits(self, run: Summary) -> bool:
        """Whether a run passes the filters."""
        is_of_kind = self.status in (None, run.status) and self.agent in (None, run.agent)
        may_be_theirs = self.caller_key in (None, run.caller_key) or not run.caller_key
        return is_of_kind and may_be_theirs and run.id.startswith(self.prefix)


class Store(Protocol):
    """Journals, by the id of their root. Only a durable store is shared with other processes."""

    is_durable: bool

    async def read(self, root: str, first: int) -> Tail | None:
        """A journal's events from a `seq` on, if there is such a journal."""

    def reading(self, root: str) -> AbstractContextManager[None]:
        """A block in which an error means that a journal is damaged."""

    def append(self, events: list[Event], tree: TreeState) -> asyncio.Future[None] | None:
        """Add events, all or none. Gives a future, unless they are stored already."""

    async def summaries(self, wanted: Selection) -> list[Summary]:
        """Root runs, newest first."""

    async def deadlines(self, until: datetime) -> list[tuple[datetime, str]]:
        """The roots whose earliest deadline is by some time, each after that deadline, in order."""

    async def remove(
        self, statuses: Iterable[Status], before: datetime, but: Set[str]
    ) -> list[str]:
        """Delete the trees that have stood in one of some statuses since before a time."""

    async def close(self) -> None:
        """Finish writing, and let go of everything."""


class SharedStore(Store, Protocol):
    """A store in which a run may be driven by another process."""

    async def post(self, root: str, request: Write) -> None:
        """Leave an event for the process that drives a run to record."""

    async def collect(self) -> list[Write]:
        """Take what others have left for the runs that this process drives."""

    async def release(self, root: str) -> None:
        """Stop being the driver of a run that is still running."""
