"""How a platform reaches its runs. Whether it drives them itself depends on its `store`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence, Set
from contextlib import AbstractAsyncContextManager, suppress
from datetime import datetime
from functools import partial
from typing import Any
from uuid import uuid4

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import GoalwardError, NotFound, QuestionClosed
from goalward._declarations.vocabulary import Budget, Status
from goalward._engine import changes
from goalward._execution.host import BoundAgent
from goalward._execution.snapshot import Run
from goalward._execution.tree import OpenTree
from goalward._journal.events import Event, root_of
from goalward._journal.payloads import RunStarted
from goalward._kernel.advance import Write
from goalward._stores.protocol import Selection, Summary, Unreadable


class Runner(ABC):
    """An engine, as a platform calls it. A call that changes a run returns once that is stored."""

    has_workers: bool
    """Whether other processes do the work, with their own models and tools."""

    @abstractmethod
    async def start(self, id: str | None, agent: BoundAgent, opening: RunStarted) -> Run[Any]:
        """Record a root run and set it going, unless there is one with that id."""

    @abstractmethod
    async def wait(self, id: str) -> Run[Any]:
        """A run, once its tree can go no further."""

    @abstractmethod
    async def get(self, id: str) -> Run[Any]:
        """A run as it stands."""

    @abstractmethod
    async def summaries(self, wanted: Selection) -> list[Summary]:
        """Root runs, newest first."""

    @abstractmethod
    def events(self, id: str, after: int) -> AsyncIterator[Event]:
        """The events of a run and its descendants, until the tree can go no further."""

    async def answer(self, question_id: str, value: Any, by: str | None) -> None:
        """Record the answer to a question. The same one again changes nothing."""
        change = partial(changes.answering, question_id, value, by)
        try:
            await self._change(question_id, change, "question")
        except QuestionClosed:
            with suppress(GoalwardError):  # It may have expired while no process was up.
                await self.fire(root_of(question_id))
            raise

    async def signal(self, id: str, value: object, key: str | None) -> None:
        """Record a signal. A wait for it that is past its deadline expires first."""
        if await self.fire(root_of(id)):
            await self.wait(root_of(id))
        # With a key, a signal that has to be passed to another process still counts once.
        await self._change(id, partial(changes.signalling, id, value, key or f"~{uuid4().hex}"))

    async def fire(self, root: str) -> bool:
        """Record the passing of each of a tree's deadlines that is due. Gives whether any was."""
        fired: list[Write | None] = []

        def change(tree: OpenTree, is_driven: bool) -> Write | None:
            fired.append(changes.expiring(tree, is_driven))
            return fired[-1]

        while not fired or fired[-1]:
            await self._change(root, change)
        return any(fired)

    @abstractmethod
    async def deadlines(self, until: datetime) -> list[tuple[datetime, str]]:
        """The roots whose earliest deadline is by some time, each after that deadline, in order."""

    @abstractmethod
    def working(self, platform: Any) -> AbstractAsyncContextManager[None]:
        """Fire timers, and take up the runs whose process has died."""

    async def resume(self, id: str, inputs: tuple[object, ...], budget: Budget | None) -> None:
        """Go on with a root run that has stopped, or whose process died."""
        _only_root(id, "resumed")
        if inputs or budget or not await self.fire(id):
            await self._change(id, partial(changes.resuming, inputs, budget))

    async def correct(self, id: str, inputs: tuple[object, ...]) -> None:
        """Resume a root run with a person's corrections."""
        await self._change(_only_root(id, "corrected"), partial(changes.correcting, inputs))

    @abstractmethod
    async def supply(self, id: str, agent: BoundAgent) -> None:
        """Have a root run go on with this agent, in place of its own that has gone."""

    async def cancel(self, id: str, grace: float) -> Run[Any]:
        """End a root run. A step that is left to end, for the sake of an undo, has `grace`."""
        await self._change(_only_root(id, "cancelled"), changes.cancelling())
        with suppress(TimeoutError):
            async with asyncio.timeout(grace):
                return await self.wait(id)
        await self._change(id, changes.forcing)
        return await self.wait(id)

    async def prune(self, statuses: Sequence[Status], before: datetime) -> list[str]:
        """Delete the trees that have stood in one of some statuses since before a time.

        One with something left to undo stays, as it is the only record of that.
        """
        kept = set()
        for status in (status for status in statuses if status is not Status.COMPLETED):
            for listed in await self.summaries(Selection(status)):
                with suppress(NotFound, Unreadable):
                    is_old = listed.updated_at <= before
                    if is_old and "left" in ((await self.get(listed.id))._state.stop or ()):
                        kept.add(listed.id)
        return await self._remove(statuses, before, kept)

    @abstractmethod
    async def _remove(
        self, statuses: Sequence[Status], before: datetime, but: Set[str]
    ) -> list[str]:
        """Delete those trees, but for some."""

    @abstractmethod
    async def close(self) -> None:
        """Stop all work, and leave the runs to be resumed."""

    @abstractmethod
    async def _change(self, id: str, change: changes.Change, what: str = "run") -> None:
        """Make a change to the tree that has the run or question `id`."""


def _only_root(id: str, verb: str) -> str:
    """The id, unless it is a child's."""
    if id != root_of(id):
        raise GoalwardError(f"{id} is a child, which is {verb} with its root: {root_of(id)}.")
    return id


async def events_within(events: AsyncIterator[Event], id: str, after: int) -> AsyncIterator[Event]:
    """Copies of those of a tree's events that are a run's or its descendants'."""
    within = {id}
    async for event in events:
        if event.kind == "run_started" and event.data.get("parent", {}).get("run") in within:
            within.add(event.run_id)
        if event.seq > after and event.run_id in within:
            yield event._replace(data=copy_json(event.data))
