"""This process's copies of journals that an engine keeps."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Collection
from contextvars import Context
from time import monotonic
from weakref import WeakValueDictionary

from pydantic_core import from_json, to_json

from goalward._engine.changes import is_same_request
from goalward._engine.news import News
from goalward._engine.remote.interface import Engine, Refused
from goalward._engine.remote.messages import Change, Heading, JobStatus, Progress
from goalward._execution.host import BoundAgent, Host
from goalward._execution.snapshot import EventsView
from goalward._execution.tree import OpenTree, TreeAgents
from goalward._journal.events import Event, event_from_json
from goalward._journal.payloads import RunStarted
from goalward._kernel.fold import Journal

_MIRRORS_KEPT = 256
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
_ANYTHING = ""


class Mirror:
    """A copy of one tree's journal. It makes one request at a time, so replies come in order."""

    def __init__(self, host: Host, engine: Engine, root: str) -> None:
        self._host, self._engine, self.root = host, engine, root
        self.jobs: dict[int, JobStatus] = {}
        self.watchers: dict[int, set[Callable[[], None]]] = {}
        """What to call when the status of a job changes, by its number."""
        self.news = News()
        self.heard_at = self._read_at = 0.0
        """When it last had any reply, and when it last asked about all the jobs."""
        self._offers: list[tuple[RunStarted, BoundAgent, Context | None]] = []
        self._outbox: dict[object, tuple[int, bytes]] = {}
        self._born, self._live, self._turn = "", 0, asyncio.Lock()
        self._start_afresh()

    @property
    def is_settled(self) -> bool:
        """Whether the tree can go no further."""
        return bool(self.journal.state.top.stop) and not self._live

    @property
    def tree(self) -> OpenTree:
        """The tree as it was last seen, with the agent that this process started it with."""
        if self._offers and self.journal.events:
            offers, self._offers = self._offers, []
            for opening, agent, context in offers:
                if is_same_request(opening, self.journal.events[0].data):
                    self._agents.offer(self.journal.state.top, agent)
                    if self._agents.context is None:
                        self._agents.context = context
        return OpenTree(self._host, self._agents, self.journal)

    def offer(self, opening: RunStarted, agent: BoundAgent, context: Context | None) -> None:
        """Note what this process started the run with, which counts if its request is the run's."""
        self._offers.append((opening, agent, context))

    async def refresh(self) -> None:
        """Catch up with everything that was recorded before now."""
        asked_at = monotonic()
        async with self._turn:
            if self._read_at < asked_at:
                await self._read()

    async def change(self, change: Change) -> None:
        """Have the keeper record a caller's event, and catch up."""
        async with self._turn:
            await self._absorb(await self._engine.send(self.root, to_json(change)), ())

    async def report(self, progress: Progress) -> None:
        """Send a job's progress, with that of others who wait. `jobs` shows what came of it."""
        self._outbox[ticket := object()] = progress["job"], to_json(progress)
        try:
            async with self._turn:
                while ticket in self._outbox:
                    await self._send_batch()
        finally:
            self._outbox.pop(ticket, None)

    async def is_of(self, born: str) -> bool:
        """Whether the id stands for the journal that began then. It may have been used again."""
        await self.refresh()
        return self._born == born

    async def look_again(self, since: float) -> None:
        """Return on news, or after asking for some. The longer the wait, the less it asks."""
        pause = min(max((monotonic() - since) / 8, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        try:
            async with asyncio.timeout(pause):
                await self.news.of(_ANYTHING)
        except TimeoutError:
            if monotonic() - self.heard_at >= pause:
                await self.refresh()

    def _start_afresh(self) -> None:
        self.journal, self._agents = Journal(), TreeAgents(self._host)
        self.earlier = EventsView(self.journal.events, 0)

    async def _read(self) -> None:
        began = monotonic()
        await self._absorb(await self._engine.read(self.root, self.journal.state.seq), None)
        self._read_at = began

    async def _send_batch(self) -> None:
        room, batch = self._engine.largest_event, dict[object, tuple[int, bytes]]()
        for ticket, (number, text) in self._outbox.items():
            room -= len(text)
            if room < 0 and batch:
                break
            batch[ticket] = number, text
        texts = b",".join(text for _, text in batch.values())
        message = b'{"batch":[%s],"after":%d}' % (texts, self.journal.state.seq)
        try:
            reply = await self._engine.send(self.root, message)
        except Refused:
            await self._read()
        else:
            await self._absorb(reply, [number for number, _ in batch.values()])
        for ticket in batch:
            self._outbox.pop(ticket, None)

    async def _absorb(self, reply: bytes, senders: Collection[int] | None) -> None:
        """Take in a reply, which tells of the jobs that are its `senders`, or else of all."""
        known, new = self.journal.state.seq, list[Event]()
        while True:
            first, *lines = reply.splitlines()
            heading: Heading = from_json(first)
            if self._born not in ("", heading["born"]) and known:
                known = 0  # The run was deleted, and its id used again.
            else:
                new += (event for event in map(event_from_json, lines) if event.seq > known)
            if known + len(new) >= heading["seq"]:
                break
            reply, senders = await self._engine.read(self.root, known + len(new)), None
        if known < self.journal.state.seq:
            self._start_afresh()
        for event in new:
            self.journal.add(event)
        has_news = new or heading["live"] != self._live
        self._born, self._live, self.heard_at = heading["born"], heading["live"], monotonic()
        jobs = {int(number): JobStatus(*status) for number, status in heading["jobs"].items()}
        for number in {*jobs, *(self.jobs if senders is None else senders)}:
            self.jobs.pop(number, None)
            if number in jobs:
                self.jobs[number] = jobs[number]
            for watcher in list(self.watchers.get(number, ())):
                watcher()
        self.news.tell_of(new)
        if has_news:
            self.news.tell(_ANYTHING)


class Mirrors:
    """A mirror for each tree that is in use, and for those that were last."""

    def __init__(self, host: Host, engine: Engine) -> None:
        self._host, self._engine = host, engine
        self._every: WeakValueDictionary[str, Mirror] = WeakValueDictionary()
        self._latest: OrderedDict[str, Mirror] = OrderedDict()

    def of(self, root: str) -> Mirror:
        """A tree's mirror, which may be empty or behind."""
        mirror = self._every.get(root) or Mirror(self._host, self._engine, root)
        self._every[root] = self._latest[root] = mirror
        self._latest.move_to_end(root)
        if len(self._latest) > _MIRRORS_KEPT:
            self._latest.popitem(last=False)
        return mirror

    def seen_within(self, seconds: float) -> list[Mirror]:
        """Those that have just been up to date."""
        since = monotonic() - seconds
        return [m for m in self._latest.values() if m.journal.events and m.heard_at > since]

    def forget(self, root: str) -> None:
        """Drop that of a tree that was deleted."""
        self._every.pop(root, None)
        self._latest.pop(root, None)
