"""What a platform needs of an engine. Which one it gets depends on its `store`."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime
from typing import Any, Protocol

from goalward._declarations.vocabulary import Budget, Status
from goalward._engine.host import BoundAgent
from goalward._engine.snapshot import Run
from goalward._engine.store import Selection, Summary
from goalward._kernel.events import Data, Event


class Engine(Protocol):
    """Each call that changes a run returns once the change is stored."""

    async def start(self, id: str | None, agent: BoundAgent, opening: Data) -> Run[Any]:
        """Record a root run and set it going, unless there is one with that id."""

    async def wait(self, id: str) -> Run[Any]:
        """A run, once its tree can go no further."""

    async def get(self, id: str) -> Run[Any]:
        """A run as it stands."""

    async def summaries(self, wanted: Selection) -> list[Summary]:
        """Root runs, newest first."""

    def events(self, id: str, after: int) -> AsyncIterator[Event]:
        """The events of a run and its descendants, until the tree can go no further."""

    async def answer(self, question_id: str, value: Any, by: str | None) -> None:
        """Record the answer to a question. The same one again changes nothing."""

    async def resume(self, id: str, inputs: tuple[object, ...], budget: Budget | None) -> None:
        """Go on with a root run that has stopped, or whose process died."""

    async def cancel(self, id: str) -> None:
        """End a root run and its descendants."""

    async def prune(self, statuses: Iterable[Status], before: datetime) -> list[str]:
        """Delete the trees that have stood in one of some statuses since before a time."""

    async def close(self) -> None:
        """Stop all work, and leave the runs to be resumed."""
