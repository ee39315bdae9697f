"""Every open question of a store, in brief. A journal is read again only when it has changed."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from time import monotonic, time
from typing import NamedTuple

from goalward import GoalwardError, NotFound, Platform, Question, Status

_ASKING = (Status.RUNNING, Status.WAITING)
_SECONDS_AWAITED = 0.5
_REST = 10
"""After a look at the store, it isn't looked at for this many times as long as listing it took."""


class Entry(NamedTuple):
    """A question as it is filtered and sorted. `edition` counts the look that first found it."""

    id: str
    root: str
    agent: str
    approver: str | None
    asked_at: float
    expires_at: float | None
    words: str
    edition: int

    @property
    def is_open(self) -> bool:
        """Whether its deadline, if any, has yet to pass."""
        return self.expires_at is None or self.expires_at > time()


class Index:
    """`unread` counts the runs that the look under way has yet to read."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._entries: dict[str, dict[str, Entry]] = {}
        self._read_at: dict[str, datetime | None] = {}
        self._look: asyncio.Task[None] | None = None
        self._rests_until = 0.0
        self.edition, self.unread = 0, 0
        self.faults: dict[str, str] = {}

    def entries(self, root: str | None = None) -> Iterator[Entry]:
        """The open questions, or those of one tree."""
        trees = self._entries.values() if root is None else [self._entries.get(root, {})]
        return (entry for entries in trees for entry in entries.values() if entry.is_open)

    def has(self, root: str, id: str) -> bool:
        """Whether a question was open when its run was last read."""
        return bool((entry := self._entries.get(root, {}).get(id)) and entry.is_open)

    def begin(self) -> asyncio.Task[None]:
        """Look at the store, unless that is under way or was done a moment ago."""
        if self._look is None or (self._look.done() and monotonic() >= self._rests_until):
            self._look = asyncio.create_task(self._look_at_store())
        return self._look

    async def refresh(self) -> None:
        """Return once it is up to date or, over a large store, with what has been read so far."""
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(self.begin()), _SECONDS_AWAITED)

    async def aclose(self) -> None:
        """Stop any look that is under way."""
        if self._look:
            self._look.cancel()
            await asyncio.gather(self._look, return_exceptions=True)

    async def read(self, root: str, *, is_news: bool = True) -> None:
        """Read one run now. Its new questions are arrivals, if that `is_news`."""
        self.faults.pop(root, None)
        try:
            run = await self._platform.get(root)
            questions = run.questions if run.status in _ASKING else []
        except NotFound:  # It has been pruned.
            questions = []
        except GoalwardError as error:  # One damaged journal mustn't hide the others' questions.
            questions, self.faults[root] = [], str(error)
        known = self._entries.pop(root, {})
        if questions:
            self.edition += is_news
            edition = self.edition if is_news else 0
            found = (known.get(q.id) or _entry(q, root, run.agent, edition) for q in questions)
            self._entries[root] = {entry.id: entry for entry in found}

    async def _look_at_store(self) -> None:
        began, is_first = monotonic(), not self._rests_until
        listed = [run for status in _ASKING for run in await self._platform.summaries(status)]
        seconds = monotonic() - began
        # Some stores date a run only when it stops, so one that is running is always read.
        now = {run.id: run.updated_at if run.status is Status.WAITING else None for run in listed}
        changed = [id for id, at in now.items() if at is None or self._read_at.get(id) != at]
        # One that is in neither list may have passed from one to the other, between the two.
        changed += [id for id in (*self._entries, *self.faults) if id not in now]
        for done, root in enumerate(changed):
            self.unread = len(changed) - done if is_first else 0
            await self.read(root, is_news=not is_first)
        self._read_at, self.unread = now, 0
        self._rests_until = monotonic() + _REST * seconds


def _entry(question: Question, root: str, agent: str, edition: int) -> Entry:
    values = json.dumps(question.values, ensure_ascii=False)
    words = " ".join([question.id, agent, question.approver or "", question.message, values])
    asked_at, deadline = question.asked_at.timestamp(), question.expires_at
    expires_at = deadline.timestamp() if deadline else None
    return Entry(
        question.id, root, agent, question.approver, asked_at, expires_at, words.casefold(), edition
    )
