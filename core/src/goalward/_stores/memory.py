"""Journals in this process's memory."""

from collections.abc import Callable, Iterable, Set
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from goalward._declarations.errors import Conflict
from goalward._declarations.vocabulary import Status
from goalward._journal.events import Event
from goalward._kernel.state import TreeState
from goalward._stores.protocol import Selection, Summary, Tail, caller_key, summary_of


class _Packed(NamedTuple):
    """A stopped run's journal by columns, in which the garbage collector has nothing to visit."""

    headers: tuple[tuple[Any, ...], ...]
    data: bytes
    summary: Summary

    def events(self) -> list[Event]:
        return list(map(Event, *self.headers, from_json(self.data)))


class MemoryStore:
    """Keeps runs that are going or waiting for a person, and the latest `limit` of the others."""

    is_durable = False

    def __init__(self, limit: int, on_forget: Callable[[str], object]) -> None:
        self._limit, self._on_forget = limit, on_forget
        self._journals: dict[str, list[Event] | _Packed] = {}
        self._ended: dict[str, None] = {}
        self._waiting: set[str] = set()
        self._asking: set[str] = set()
        self._due: dict[str, datetime] = {}
        self._chosen: set[str] = set()
        self._forgotten: set[int] = set()

    async def read(self, root: str, first: int) -> Tail | None:
        """A journal's events from a `seq` on, if there is such a journal."""
        if (kept := self._journals.get(root)) is None:
            return None
        return Tail((kept.events() if isinstance(kept, _Packed) else kept)[first - 1 :])

    def reading(self, root: str) -> AbstractContextManager[None]:
        """Nothing here can be damaged."""
        return nullcontext()

    def append(self, events: list[Event], tree: TreeState) -> None:
        """Add events, and forget the run that ended longest ago if there are too many."""
        kept = self._journals.setdefault(tree.root, [])
        if isinstance(kept, _Packed):
            kept = self._journals[tree.root] = kept.events()
            self._ended.pop(tree.root, None)
        kept += events
        if tree.questions:
            self._index(tree)
        if tree.top.status not in (Status.RUNNING, Status.WAITING):
            # Unpacked, the runs that are kept make a step a fifth slower.
            *headers, data = zip(*kept, strict=True)
            self._journals[tree.root] = _Packed(tuple(headers), to_json(data), summary_of(tree))
            if "left" in (tree.top.stop or ()):  # Someone has yet to see to its undos.
                return
            self._ended[tree.root] = None
            if len(self._ended) > self._limit:
                if (oldest := next(iter(self._ended))) in self._chosen:
                    self._forgotten.add(hash(oldest))
                self._forget(oldest)

    def claim(self, root: str) -> None:
        """Note an id that a caller chose. Repeating it must never make the run twice."""
        if hash(root) in self._forgotten:
            raise Conflict(
                f"The id {root} was used by a run that has been forgotten, as only the latest "
                f"{self._limit} are kept in memory. Choose another id, or set a store."
            )
        self._chosen.add(root)

    async def summaries(self, wanted: Selection) -> list[Summary]:
        """Root runs, newest first."""
        roots = (r for r in reversed(self._journals) if r in self._asking or not wanted.is_asking)
        every = map(self._summary, roots)
        return list(islice(islice(filter(wanted.admits, every), wanted.offset, None), wanted.limit))

    async def deadlines(self, until: datetime) -> list[tuple[datetime, str]]:
        """The roots whose earliest deadline is by some time, each after that deadline, in order."""
        return sorted((due, root) for root, due in self._due.items() if due <= until)

    async def remove(
        self, statuses: Iterable[Status], before: datetime, but: Set[str]
    ) -> list[str]:
        """Delete the trees that have stood in one of some statuses since before a time."""
        runs = [run for status in statuses for run in await self.summaries(Selection(status))]
        roots = [run.id for run in runs if run.updated_at <= before and run.id not in but]
        for root in roots:
            self._forget(root)
        return roots

    async def close(self) -> None:
        """There is nothing to finish."""

    def _forget(self, root: str) -> None:
        del self._journals[root]
        self._ended.pop(root, None)
        self._chosen.discard(root)
        self._unindex(root)
        self._on_forget(root)

    def _index(self, tree: TreeState) -> None:
        self._unindex(tree.root)
        if tree.top.status is Status.WAITING:
            self._waiting.add(tree.root)
        if tree.is_asking:
            self._asking.add(tree.root)
        if tree.due:
            self._due[tree.root] = tree.due

    def _unindex(self, root: str) -> None:
        self._waiting.discard(root)
        self._asking.discard(root)
        self._due.pop(root, None)

    def _summary(self, root: str) -> Summary:
        if isinstance(kept := self._journals[root], _Packed):
            return kept.summary
        status, first = Status.WAITING if root in self._waiting else Status.RUNNING, kept[0]
        caller = caller_key(first.data["caller"])
        return Summary(root, first.path[0], status, kept[-1].at, False, caller)
