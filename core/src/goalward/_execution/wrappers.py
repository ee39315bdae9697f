"""What goes around every job and every call, such as tracing and replay."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from goalward._journal.events import Event
from goalward._tools.recorder import Call


class Site(NamedTuple):
    """Where a job works: on an attempt or the planner of a run, in the tree that has `events`."""

    events: Sequence[Event]
    run_id: str
    scope: str


class Wrapper(Protocol):
    """An object that sees each job, and each call that the journal has no record of."""

    def job(self, site: Site) -> AbstractContextManager[object]:
        """What to enter around a job."""

    async def call(self, site: Site, call: Call[Any], proceed: Callable[[], Awaitable[Any]]) -> Any:
        """The data of a call's event: what `proceed` gives, or something in its place."""
