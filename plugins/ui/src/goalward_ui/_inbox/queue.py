"""The inbox as a work queue: a filtered list in a stable order, and news of what it shows."""

from heapq import nsmallest
from math import inf
from time import time
from typing import Any, Literal

from pydantic import Field

from goalward import NotFound
from goalward_ui._inbox.cards import Cards
from goalward_ui._inbox.fates import fate_of, is_open, next_after
from goalward_ui._inbox.index import Entry, Index
from goalward_ui._trees import Trees, root_of
from goalward_ui._wire import Asked

_NO_APPROVER = "~"
_MOST_CARDS = 1000
_PRUNED = {"verdict": "Its run has been pruned.", "answer": {}, "course": [], "is_final": True}


class Filters(Asked):
    """`older` and `due` are in seconds."""

    run: str | None = None
    search: str = ""
    agent: str | None = None
    approver: str | None = None
    older: float | None = Field(None, ge=0)
    due: float | None = Field(None, ge=0)
    order: Literal["newest", "oldest", "deadline"] = "newest"


class Page(Filters):
    """The first `limit` questions, other than those that are `shown` already.

    Those that have arrived since the list's `edition` are only counted.
    """

    shown: set[str] = Field(set(), max_length=10 * _MOST_CARDS)
    limit: int = Field(20, ge=1, le=_MOST_CARDS)
    edition: int | None = None


class Watch(Page):
    """The cards that may yet change. The index may lag, so only the `open` take its word."""

    open: list[str] = Field([], max_length=10 * _MOST_CARDS)
    answered: list[str] = Field([], max_length=10 * _MOST_CARDS)


class Queue:
    """The page never moves a card. It asks for more, and for news of those that it has."""

    def __init__(self, index: Index, trees: Trees, cards: Cards) -> None:
        self._index, self._trees, self._cards = index, trees, cards

    async def count(self, _: Asked) -> dict[str, int]:
        """How many questions are open."""
        await self._index.refresh()
        return {"open": sum(1 for _ in self._index.entries()), "unread": self._index.unread}

    async def page(self, asked: Page) -> dict[str, Any]:
        """Some cards, and what there is to filter by."""
        found, edition = await self._matching(asked), self._index.edition
        others = (e for e in found if e.id not in asked.shown and not _has_arrived(e, asked))
        cards = []
        for entry in nsmallest(asked.limit, others, key=lambda entry: _rank(entry, asked)):
            try:
                tree = await self._trees.of(entry.root)
            except NotFound:  # It has just been pruned.
                continue
            if (question := tree.questions.get(entry.id)) and is_open(question):
                cards.append(await self._cards.card(question, tree))
        every = list(self._index.entries())
        return {
            "cards": cards,
            "edition": edition,
            "agents": sorted({entry.agent for entry in every}, key=str.casefold),
            "approvers": sorted({e.approver for e in every if e.approver}, key=str.casefold),
            **self._tally(found, asked, {card["id"] for card in cards}),
        }

    async def news(self, asked: Watch) -> dict[str, Any]:
        """The fate of each card that has closed, with the cards that come `next` in its run."""
        found, fates, shown = await self._matching(asked), {}, set[str]()
        unlisted = (id for id in asked.open if not self._index.has(root_of(id), id))
        for id in (*asked.answered, *unlisted):
            try:
                tree = await self._trees.of(id)
                question = tree.questions[id]
            except (NotFound, KeyError):
                fates[id] = _PRUNED | {"next": []}
                continue
            if not is_open(question):
                later = {q.key: q for q in next_after(question, tree) if q.key not in shown}
                new = [question for key, question in later.items() if key not in asked.shown]
                cards = [await self._cards.card(each, tree) for each in new]
                fates[id] = fate_of(question, tree) | {"next": cards}
                shown.update(later)
        return {"fates": fates, **self._tally(found, asked, shown)}

    async def _matching(self, asked: Filters) -> list[Entry]:
        await (self._index.read(asked.run) if asked.run else self._index.refresh())
        words, now = asked.search.casefold().split(), time()
        approver = None if asked.approver == _NO_APPROVER else asked.approver
        return [
            entry
            for entry in self._index.entries(asked.run)
            if asked.agent in (None, entry.agent)
            and (asked.approver is None or entry.approver == approver)
            and (asked.older is None or entry.asked_at <= now - asked.older)
            and (asked.due is None or (entry.expires_at or inf) <= now + asked.due)
            and all(word in entry.words for word in words)
        ]

    def _tally(self, found: list[Entry], asked: Page, sent: set[str]) -> dict[str, Any]:
        unseen = [entry for entry in found if entry.id not in asked.shown and entry.id not in sent]
        arrivals = sum(_has_arrived(entry, asked) for entry in unseen)
        return {
            "open": len(found),
            "arrivals": arrivals,
            "more": len(unseen) - arrivals,
            "unread": self._index.unread,
            "faults": [*self._index.faults.values()][:3],
        }


def _has_arrived(entry: Entry, asked: Page) -> bool:
    return asked.edition is not None and entry.edition > asked.edition


def _rank(entry: Entry, asked: Filters) -> tuple[float, float, str]:
    deadline = (entry.expires_at or inf) if asked.order == "deadline" else 0
    return deadline, -entry.asked_at if asked.order == "newest" else entry.asked_at, entry.id
