"""The jobs that a keeper has given out."""

from dataclasses import astuple, dataclass
from typing import Any, Self

from pydantic_core import to_json

from goalward._engine.remote.interface import Job
from goalward._engine.remote.messages import Order
from goalward._kernel.state import PLANNER, TreeState


@dataclass
class Posting:
    """A job, and how far its newest attempt has come. One that announces events has no `scope`."""

    number: int
    run_id: str
    scope: str
    attempt: int = 1
    received: int = 0


class Roster:
    """At most one job for each attempt and each planner. No number is ever used twice."""

    def __init__(self) -> None:
        self.postings: dict[int, Posting] = {}
        self.parked: set[tuple[str, str]] = set()
        self.born = ""
        """When the journal began."""
        self.is_heard = False
        """Whether a worker has a plugin that listens to events."""
        self._by_scope: dict[tuple[str, str], Posting] = {}
        self._count = self._announced = self._announcing = 0
        self._due: dict[int, Job] = {}
        self._aborted: list[int] = []

    def post(self, tree: TreeState, run_id: str, scope: str, charter: str | None) -> None:
        """Give out a job, unless it is under way."""
        if (run_id, scope) not in self._by_scope:
            self.parked.discard((run_id, scope))
            order = self._next_order(tree.root, run_id) | {"scope": scope}
            if scope == PLANNER:
                order["charter"] = charter
            self._add(order, f"{tree.runs[run_id].path[-1]}.{scope}")

    def announce(self, root: str, seq: int) -> None:
        """Have a worker's plugins hear the newest events, once they have heard the earlier ones."""
        if self.is_heard and self._announced < seq and (root, "") not in self._by_scope:
            self._announcing, span = seq, (self._announced, seq)
            self._add(self._next_order(root, root) | {"announce": span}, "events")

    def end(self, posting: Posting, *, is_parked: bool = False) -> None:
        """Strike off a job."""
        del self.postings[posting.number], self._by_scope[posting.run_id, posting.scope]
        if is_parked:
            self.parked.add((posting.run_id, posting.scope))
        if not posting.scope:
            self._announced = self._announcing

    def abort(self, run_id: str, scope: str) -> None:
        """Cut off a job, if there is one."""
        self.parked.discard((run_id, scope))
        if posting := self._by_scope.get((run_id, scope)):
            self.end(posting)
            if not self._due.pop(posting.number, None):
                self._aborted.append(posting.number)

    def take(self) -> tuple[list[Job], list[int]]:
        """The jobs to start and to cut off."""
        due, aborted, self._due, self._aborted = self._due, self._aborted, {}, []
        return list(due.values()), aborted

    def save(self) -> list[Any]:
        """As JSON, with only the jobs that are steps."""
        steps = [astuple(p) for p in self.postings.values() if p.scope not in ("", PLANNER)]
        return [steps, sorted(self.parked), self.is_heard, self._count, self._announced]

    @classmethod
    def restore(cls, saved: list[Any]) -> Self:
        """The roster that `save` describes."""
        roster = cls()
        steps, parked, roster.is_heard, roster._count, roster._announced = saved
        roster.parked = set(map(tuple, parked))
        for step in steps:
            roster._enter(Posting(*step))
        return roster

    def _next_order(self, root: str, run_id: str) -> Order:
        return Order(root=root, born=self.born, job=self._count + 1, run=run_id)

    def _add(self, order: Order, title: str) -> None:
        number = self._count = order["job"]
        scope = order.get("scope", "")
        self._enter(Posting(number, order["run"], scope))
        is_step = scope not in ("", PLANNER)
        self._due[number] = Job(number, order["run"], title, is_step, to_json(order))

    def _enter(self, posting: Posting) -> None:
        self.postings[posting.number] = self._by_scope[posting.run_id, posting.scope] = posting
