"""Sends the view of a run to the page as it changes, whichever process drives the run."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from pydantic import Field
from sse_starlette import EventSourceResponse

from goalward import GoalwardError, NotFound, Platform
from goalward_ui._inbox.fates import is_final
from goalward_ui._updates import Updates
from goalward_ui._wire import Id, to_json

_POLL_SECONDS = 0.3
_EVENTS_AT_ONCE = 500


class Follow(Id):
    after: int = Field(0, ge=0)


class Following:
    """The first message is all that has happened, and each later one is what an event changed.

    `rest` is the last for now, and `fault` for good.
    """

    def __init__(self, platform: Platform) -> None:
        self._platform = platform

    async def respond(self, asked: Follow) -> EventSourceResponse:
        """A stream of server-sent events for a root run, to a page that has those up to `after`."""
        return EventSourceResponse(self._messages(asked.id, asked.after))

    async def _messages(self, id: str, after: int) -> AsyncIterator[dict[str, str]]:
        try:
            summary, updates = await self._summary(id), Updates(after)
            for event in (await self._platform.get(id)).events:
                updates.add(event)
                if event.seq % _EVENTS_AT_ONCE == 0:
                    await asyncio.sleep(0)  # A large batch mustn't hold up the runs and timers.
            yield {"data": await asyncio.to_thread(lambda: to_json(updates.unsent()))}
            while True:
                async for event in self._platform.events(id, updates.tree.last.seq):
                    updates.add(event)
                    yield {"data": to_json(updates.unsent())}
                # The summary was read first, so whatever happened since shows as a change in it.
                if (latest := await self._summary(id)) == summary:
                    is_cut_off = bool(summary and summary.is_cut_off)
                    rest = {"is_cut_off": is_cut_off, "is_final": is_final(updates.tree.root)}
                    yield {"event": "rest", "data": to_json(rest)}
                    if rest["is_final"]:
                        return
                while latest == summary:
                    await asyncio.sleep(_POLL_SECONDS)
                    latest = await self._summary(id)
                summary = latest
        except NotFound:
            text = f"There is no run {id}. It may have been pruned, or be in another --store."
            yield {"event": "fault", "data": to_json(text)}
        except GoalwardError as error:
            yield {"event": "fault", "data": to_json(str(error))}

    async def _summary(self, id: str) -> Any:
        """Unlike a journal, it is cheap to read again and again. An engine may list it late."""
        for limit in (1, None):  # Other ids may start with this one.
            for summary in await self._platform.summaries(prefix=id, limit=limit):
                if summary.id == id:
                    return summary
        await self._platform.get(id)
        return None
