"""Journals in this process's memory."""

from collections.abc import Callable, Iterable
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
        if tree.top.status not in (Status.RUNNING, Status.WAITING):
            # Unpacked, the runs that are kept make a step a fifth slower.
            *headers, data = zip(*kept, strict=True)
            self._journals[tree.root] = _Packed(tuple(headers), to_json(data), summary_of(tree))
            self._ended[tree.root] = None
            if len(self._ended) > self._limit:
                self._forgotten.add(hash(oldest := next(iter(self._ended))))
                self._forget(oldest)

    def refuse_if_forgotten(self, root: str) -> None:
        """A caller who repeats an id wants the run not to be made twice."""
        if hash(root) in self._forgotten:
            raise Conflict(
                f"The id {root} was used by a run that has been forgotten, as only the latest "
                f"{self._limit} are kept in memory. Choose another id, or set a store."
            )

    async def summaries(self, wanted: Selection) -> list[Summary]:
        """Root runs, newest first."""
        every = map(_summary, reversed(self._journals.values()))
        return list(islice(islice(filter(wanted.admits, every), wanted.offset, None), wanted.limit))

    async def remove(self, statuses: Iterable[Status], before: datetime) -> list[str]:
        """Delete the trees that have stood in one of some statuses since before a time."""
        runs = [run for status in statuses for run in await self.summaries(Selection(status))]
        roots = [run.id for run in runs if run.updated_at <= before]
        for root in roots:
            self._forget(root)
        return roots

    async def close(self) -> None:
        """There is nothing to finish."""

    def _forget(self, root: str) -> None:
        del self._journals[root]
        self._ended.pop(root, None)
        self._on_forget(root)


def _summary(kept: list[Event] | _Packed) -> Summary:
    if isinstance(kept, _Packed):
        return kept.summary
    first, last = kept[0], kept[-1]
    has_stopped = last.kind == "run_stopped" and last.run_id == first.run_id
    status, caller = Status.WAITING if has_stopped else Status.RUNNING, first.data["caller"]
    return Summary(first.run_id, first.path[0], status, last.at, False, caller_key(caller))
