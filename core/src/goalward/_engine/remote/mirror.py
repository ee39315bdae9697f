"""This process's copies of journals that an engine keeps."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from contextvars import Context
from functools import reduce
from time import monotonic
from weakref import WeakValueDictionary

from pydantic_core import from_json, to_json

from goalward._engine.changes import is_same_request
from goalward._engine.remote.interface import Engine
from goalward._engine.remote.messages import Change, Heading, Progress
from goalward._execution.host import BoundAgent, Host
from goalward._execution.observers import EventsView
from goalward._execution.tree import OpenTree, TreeAgents
from goalward._journal.events import Data, Event, event_from_json
from goalward._kernel.fold import apply
from goalward._kernel.state import NO_TREE
from goalward._stores.protocol import Journal, Summary, summary_of

_MIRRORS_KEPT = 256
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


class Mirror:
    """It makes one request at a time, so its replies come in order."""

    def __init__(self, host: Host, engine: Engine, root: str) -> None:
        self._host, self._engine, self.root = host, engine, root
        self.events: list[Event] = []
        self.earlier = EventsView(self.events, 0)
        self.tree = NO_TREE
        self.jobs: dict[str, tuple[int, int]] = {}
        self._offers: list[tuple[Data, BoundAgent, Context | None]] = []
        self.watchers: set[Callable[[list[Event]], None]] = set()
        self.seen_at = 0.0
        self._born = ""
        self._turn = asyncio.Lock()
        self._news = asyncio.Event()

    @property
    def is_settled(self) -> bool:
        """Whether the tree can go no further."""
        return bool(self.tree.runs[self.root].stop) and not self.jobs

    @property
    def summary(self) -> Summary:
        """The root run, as a list shows it."""
        return summary_of(self.tree)

    def offer(self, opening: Data, agent: BoundAgent, context: Context | None) -> None:
        """Note what this process started the run with, which counts if its request is the run's."""
        self._offers.append((opening, agent, context))

    def cast(self) -> TreeAgents:
        """The agents of its runs."""
        cast = TreeAgents(self._host)
        if self.events:
            stored = self.events[0].data
            self._offers = [o for o in self._offers if is_same_request(o[0], stored)][:1]
        for _, agent, context in self._offers[:1]:
            if not self.events or agent.planner_name == self.events[0].data["planner"]:
                cast[self.root], cast.context = agent, context
        return cast

    def ledger(self) -> OpenTree:
        """The tree as it was last seen."""
        return OpenTree(self._host, self.cast(), Journal(self.events, self.tree))

    async def refresh(self) -> None:
        """Catch up with everything that was recorded before now."""
        asked_at = monotonic()
        async with self._turn:
            if self.seen_at < asked_at:
                began = monotonic()
                await self._absorb(await self._engine.read(self.root, len(self.events)), began)

    async def send(self, message: Change | Progress) -> None:
        """Have the keeper record something, and catch up."""
        async with self._turn:
            began = monotonic()
            if "job" in message:
                message["after"] = len(self.events)
            # What a change was made for may be behind this copy by now.
            overlap = len(self.events) - message["after"]
            await self._absorb(await self._engine.send(self.root, to_json(message)), began, overlap)

    async def is_of(self, born: str) -> bool:
        """Whether the id still stands for the journal that began then. It may have been reused."""
        if self._born not in ("", born):
            await self.refresh()
        return self._born in ("", born)

    async def learn_of(self, job: int) -> None:
        """Catch up with the giving out of a job, unless a reply has shown that already."""
        async with self._turn:
            is_known = str(job) in self.jobs
        if not is_known:
            await self.refresh()

    async def look_again(self, since: float) -> None:
        """Return on news, or after asking for some. The longer the wait, the less it asks."""
        pause = min(max((monotonic() - since) / 8, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        try:
            async with asyncio.timeout(pause):
                await self._news.wait()
        except TimeoutError:
            if monotonic() - self.seen_at >= pause:
                await self.refresh()

    async def _absorb(self, reply: bytes, began: float, overlap: int = 0) -> None:
        known, new = self.events, list[Event]()
        while True:
            first, *lines = reply.splitlines()
            heading: Heading = from_json(first)
            if self._born not in ("", heading["born"]) and known:
                known = []  # The run was deleted, and its id used again.
            else:
                new += map(event_from_json, lines[overlap:])
            if len(known) + len(new) >= heading["seq"]:
                break
            reply, overlap = await self._engine.read(self.root, len(known) + len(new)), 0
        self.seen_at = began
        if (heading["born"], heading["jobs"], new) == (self._born, self.jobs, []):
            return
        self.tree = reduce(apply, new, self.tree if known else NO_TREE)
        known += new
        if known is not self.events:
            self.earlier = EventsView(known, 0)
        self.events, self.jobs = known, heading["jobs"]
        self._born = heading["born"]
        news, self._news = self._news, asyncio.Event()
        news.set()
        for watcher in list(self.watchers):
            watcher(new)


class Mirrors:
    """One for each tree that is in use, and for those that were last."""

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
        return [m for m in self._latest.values() if m.events and m.seen_at > since]

    def forget(self, root: str) -> None:
        """Drop that of a tree that was deleted."""
        self._every.pop(root, None)
        self._latest.pop(root, None)
