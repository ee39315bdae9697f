"""One tree's journal and dispatcher, behind messages, for a plugin's engine to keep alive."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, cast

from pydantic_core import from_json, to_json

from goalward._engine.changes import cancellation, passing, still_applies
from goalward._engine.dispatcher import Dispatcher
from goalward._engine.remote.interface import Job, Refused
from goalward._engine.remote.job_table import GivenJob, JobTable
from goalward._engine.remote.messages import Change, Heading, Progress, Report
from goalward._engine.remote.signatures import setup_from
from goalward._journal.events import event_from_json, event_to_json
from goalward._journal.payloads import Payload
from goalward._kernel.advance import Write
from goalward._kernel.fold import Journal
from goalward._kernel.state import PAUSED, RunState, Setup
from goalward._stores.protocol import Summary, summary_of

# A reply to a message is stored with it, so a longer one is left for `read` to fetch.
_LONGEST_REPLY = 16_000


class Keeper:
    """The object that holds one tree's journal, takes messages, and gives out jobs.

    It does no I/O, reads no clock and runs no user code, so the same calls give the same state.
    The limits are those of its `Engine`.
    """

    def __init__(self, largest_event: int, largest_journal: int) -> None:
        self._largest_event, self._largest_journal = largest_event, largest_journal
        self._journal = Journal()
        self._tree, self._table = self._journal.state, JobTable(self._journal)
        self._now = self._tree.now
        self._dispatcher = Dispatcher(self._journal, self._setup_of, self._table, lambda: self._now)
        self._lines: list[bytes] = []
        self._size = self._saved_seq = 0

    @property
    def summary(self) -> Summary:
        """The root run, as a list shows it."""
        return summary_of(self._tree)

    @property
    def is_over(self) -> bool:
        """Whether it has ended for good, and so will refuse every message."""
        return self._tree.is_final and not self._table.jobs

    @property
    def due(self) -> datetime | None:
        """When to call `fire` next, if the tree has a deadline."""
        return self._tree.due

    def has_job(self, number: int) -> bool:
        """Whether a job has yet to end."""
        return number in self._table.jobs

    def is_running(self, run_id: str) -> bool:
        """Whether a run may have more jobs before a caller steps in."""
        return run_id in self._tree.running

    def take_jobs(self) -> tuple[list[Job], list[int]]:
        """The jobs to start, and the numbers of those to cut off, since it was last asked."""
        self._table.announce()
        return self._table.take()

    def check(self, message: bytes) -> None:
        """Raise `Refused` if `receive` would. This changes nothing."""
        self._checked(message)

    def receive(self, message: bytes, now: datetime) -> bytes:
        """Record what a caller or some jobs say, and all that follows from it."""
        said = self._checked(message)
        self._now = now
        if "change" in said:
            self._dispatcher.record(Write.of_row(said["change"]))
            self._dispatcher.take_up()
        for progress in (senders := _progress_in(said)):
            if job := self._job_of(progress):
                self._progress(job, progress)
        self._write_lines()
        self._table.announce()  # No reply is settled too soon.
        return self._reply(said["after"], _LONGEST_REPLY, (each["job"] for each in senders))

    def cancel(self, now: datetime) -> None:
        """As if a caller had cancelled the run."""
        if request := cancellation(self._tree):
            self.receive(to_json(Change(change=request.as_row(), after=self._tree.seq)), now)

    def fire(self, now: datetime) -> None:
        """Record the passing of the deadlines that are due."""
        self._now = now
        while (due := self._tree.due) and due <= now:
            self._dispatcher.record(passing(self._tree))
        self._write_lines()

    def lose(self, number: int, why: str, now: datetime) -> None:
        """End a job that no worker could see through."""
        if job := self._table.jobs.get(number):
            self._now = now
            self._end(job, {"lost": why})
            self._write_lines()

    def read(self, after: int) -> bytes:
        """The events after a `seq`, or as many of them as fit in a message."""
        return self._reply(after, self._largest_event, self._table.jobs, at_least=1)

    def save(self) -> bytes:
        """All that it knows but its journal, for `restore`. Jobs that are no steps start anew."""
        return to_json([self._tree.seq, *self._table.save()])

    def restore(self, saved: bytes) -> None:
        """Take another keeper's place. Then `load` its journal, for as long as that `lacks`."""
        self._saved_seq, *table = from_json(saved)
        self._table.restore(*table)

    @property
    def lacks(self) -> int | None:
        """The `seq` after which a restored keeper has yet to `load` events, if any."""
        return self._tree.seq if self._tree.seq < self._saved_seq else None

    def load(self, reply: bytes) -> None:
        """Add a page that the keeper before it gave to `read`."""
        for line in reply.splitlines()[1:]:
            self._journal.add(event_from_json(line))
            self._lines.append(line)
            self._size += len(line)
        if self.lacks is None:
            self._dispatcher.take_up()
            self._write_lines()

    def _checked(self, message: bytes) -> Any:
        said, tree = from_json(message), self._tree
        if "change" not in said:
            if not any(map(self._job_of, _progress_in(said))):
                raise Refused("The job has been cut off, or given to another worker.")
        elif (change := Write.of_row(said["change"])).payload[0] in ("run_started", "run_resumed"):
            if said["after"] != tree.seq:
                raise Refused("The run has moved on.")
        elif not still_applies(change, tree):
            raise Refused("The run no longer waits for this.")
        return said

    def _job_of(self, said: Progress) -> GivenJob | None:
        """A new attempt is heard whatever it takes the leg to be, as it has yet to be told."""
        job = self._table.jobs.get(said["job"])
        if job and said["attempt"] == job.attempt:
            return job if said.get("leg", 0) == job.leg else None
        return job if job and said["attempt"] > job.attempt else None

    def _progress(self, job: GivenJob, said: Progress) -> None:
        if said["attempt"] > job.attempt:
            job.attempt, job.received = said["attempt"], 0
        if self._size > self._largest_journal and job.scope:
            limit = f"{self._largest_journal / 2**20:.3g} MiB"
            why = f"The run's journal is full, at {limit}. Pass references to large values."
            self._table.end(job)
            self._dispatcher.fail_job(job.run_id, job.scope, why, stops=True)
            return
        # A message may come twice, if its reply was lost.
        for row in said["records"][job.received - said["sent"] :]:
            if self.has_job(job.number):
                job.received += 1
                self._dispatcher.record(Write.of_row(row))
        if "report" in said and self.has_job(job.number):
            self._end(job, said["report"])

    def _end(self, job: GivenJob, report: Report) -> None:
        table = self._table
        table.end(job, is_parked="parked" in report)
        table.is_heard |= report.get("listens", False)
        if "charter" in report:
            table.signatures[job.run_id] = report["charter"]
        table.volunteer = job if report.get("takes_on") else None
        if job.scope and "lost" in report:
            self._dispatcher.fail_job(job.run_id, job.scope, report["lost"])
        elif job.scope:
            ending = cast(Payload, tuple(report["event"])) if "event" in report else None
            self._dispatcher.end_job(job.run_id, job.scope, ending, report.get("turn", -1))
        table.volunteer = None

    def _setup_of(self, run: RunState) -> Setup:
        return setup_from(self._table.signatures[run.id])

    def _write_lines(self) -> None:
        for event in self._journal.events[len(self._lines) :]:
            self._lines.append(line := event_to_json(event).encode())
            self._size += len(line)
            run = self._tree.runs[event.run_id]
            if run.stop and run.status not in PAUSED:  # On a resume, its planner is asked first.
                self._table.signatures.pop(run.id, None)

    def _reply(self, after: int, room: int, jobs: Iterable[int], at_least: int = 0) -> bytes:
        table, page = self._table, list[bytes]()
        listed = {str(number): table.status(number) for number in jobs if number in table.jobs}
        heading = Heading(born=table.born, seq=len(self._lines), live=len(table.jobs), jobs=listed)
        room -= len(first := to_json(heading))
        for position in range(after, len(self._lines)):
            room -= len(self._lines[position])
            if room < 0 and len(page) >= at_least:
                break
            page.append(self._lines[position])
        return b"\n".join([first, *page])


def _progress_in(said: Any) -> list[Progress]:
    return [said] if "job" in said else said.get("batch", [])
