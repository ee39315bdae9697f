"""The jobs that a keeper has given out."""

from dataclasses import astuple, dataclass
from typing import Any

from pydantic_core import to_json

from goalward._engine.remote.interface import Job
from goalward._engine.remote.messages import JobStatus, Order
from goalward._engine.remote.signatures import digest_of
from goalward._kernel.attempts import HANDOVER, PLANNER
from goalward._kernel.fold import Journal

_ANNOUNCING = ""


@dataclass
class GivenJob:
    """A job, and how far its newest attempt has come. One that announces events has no `scope`."""

    number: int
    run_id: str
    scope: str
    attempt: int = 1
    received: int = 0
    leg: int = 0

    @property
    def is_step(self) -> bool:
        """Whether it was given out as a step. A later leg of it may be a decision."""
        return self.leg > 0 or self.scope not in (_ANNOUNCING, PLANNER)


class JobTable:
    """At most one job for each attempt and each planner. No number is ever used twice."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._tree = journal, journal.state
        self.jobs: dict[int, GivenJob] = {}
        self.signatures: dict[str, str] = {}
        """Those of each run's agent, for as long as the run may have a step to start."""
        self.is_heard = False
        """Whether a worker has a plugin that listens to events."""
        self.volunteer: GivenJob | None = None
        """A job that has just ended, and whose worker takes on the next one of its run."""
        self._parked: set[tuple[str, str]] = set()
        self._by_scope: dict[tuple[str, str], GivenJob] = {}
        self._count = self._announced = self._announcing = 0
        self._due: dict[int, Job] = {}
        self._aborted: list[int] = []

    @property
    def born(self) -> str:
        """When the journal began."""
        return self._journal.events[0].at.isoformat()

    def begin(self, run_id: str, scope: str) -> None:
        """Give out a job, unless it is under way."""
        if (run_id, scope) in self._by_scope or self._waits_for_its_child(run_id, scope):
            return
        self._parked.discard((run_id, scope))
        if (last := self.volunteer) and last.run_id == run_id:
            self.volunteer = None
            self._enter(GivenJob(last.number, run_id, scope, last.attempt, 0, last.leg + 1))
            return
        order = self._next_order(run_id) | {"scope": scope}
        if scope == PLANNER:
            order["charter"] = self._digest(run_id)
        self._add(order, f"{self._tree.runs[run_id].path[-1]}.{scope}")

    def abort(self, run_id: str, scope: str) -> None:
        """Cut off a job, if there is one."""
        self._parked.discard((run_id, scope))
        if job := self._by_scope.get((run_id, scope)):
            self.end(job)
            if not self._due.pop(job.number, None):
                self._aborted.append(job.number)

    def announce(self) -> None:
        """Have a worker's plugins hear the newest events, once they have heard the earlier ones."""
        root, seq = self._tree.root, self._tree.seq
        if self.is_heard and self._announced < seq and (root, _ANNOUNCING) not in self._by_scope:
            self._announcing, span = seq, (self._announced, seq)
            self._add(self._next_order(root) | {"announce": span}, "events")

    def end(self, job: GivenJob, *, is_parked: bool = False) -> None:
        """Strike off a job."""
        del self.jobs[job.number], self._by_scope[job.run_id, job.scope]
        if is_parked:
            self._parked.add((job.run_id, job.scope))
        if job.scope == _ANNOUNCING:
            self._announced = self._announcing

    def status(self, number: int) -> JobStatus:
        """How a job stands, for its worker."""
        job = self.jobs[number]
        digest = self._digest(job.run_id) if job.scope == PLANNER else None
        return JobStatus(job.attempt, job.received, job.leg, job.scope, digest)

    def take(self) -> tuple[list[Job], list[int]]:
        """The jobs to start and to cut off."""
        due, aborted, self._due, self._aborted = self._due, self._aborted, {}, []
        return list(due.values()), aborted

    def save(self) -> list[Any]:
        """As JSON, with only the jobs that are steps."""
        steps = [astuple(job) for job in self.jobs.values() if job.is_step]
        table = [steps, sorted(self._parked), self.is_heard, self._count, self._announced]
        texts = {digest_of(text): text for text in self.signatures.values()}
        return [table, texts, {id: self._digest(id) for id in self.signatures}]

    def restore(self, table: list[Any], texts: dict[str, str], digests: dict[str, str]) -> None:
        """Become the table that `save` describes."""
        steps, parked, self.is_heard, self._count, self._announced = table
        self._parked = set(map(tuple, parked))
        self.signatures = {run_id: texts[digest] for run_id, digest in digests.items()}
        for step in steps:
            self._enter(GivenJob(*step))

    def _waits_for_its_child(self, run_id: str, scope: str) -> bool:
        """A step that has handed over needs no worker while its child is running."""
        if (run_id, scope) not in self._parked:
            return False
        return self._tree.runs[run_id].calls[scope].children[HANDOVER] in self._tree.running

    def _digest(self, run_id: str) -> str | None:
        return digest_of(self.signatures[run_id]) if run_id in self.signatures else None

    def _next_order(self, run_id: str) -> Order:
        return Order(root=self._tree.root, born=self.born, job=self._count + 1, run=run_id)

    def _add(self, order: Order, title: str) -> None:
        number = self._count = order["job"]
        self._enter(job := GivenJob(number, order["run"], order.get("scope", _ANNOUNCING)))
        self._due[number] = Job(number, job.run_id, title, job.is_step, to_json(order))

    def _enter(self, job: GivenJob) -> None:
        self.jobs[job.number] = self._by_scope[job.run_id, job.scope] = job
