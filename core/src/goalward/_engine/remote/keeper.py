"""One tree's journal and kernel, for an engine to keep alive."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic_core import from_json, to_json

from goalward._declarations.vocabulary import Status
from goalward._engine.changes import FINAL, cancellation, still_applies
from goalward._engine.remote.interface import Job, Refused
from goalward._engine.remote.job_table import Posting, Roster
from goalward._engine.remote.messages import Change, Heading, Progress, Report
from goalward._engine.remote.signatures import digest_of, setup_from
from goalward._journal.events import Data, Event, Kind, event_from_json, event_to_json
from goalward._kernel import effects
from goalward._kernel.advance import Abort, Command, Record, Work, advance, commands_for
from goalward._kernel.fold import apply
from goalward._kernel.state import HANDOVER, NO_TREE, PAUSED, PLANNER, RunState, Setup
from goalward._stores.protocol import Summary, summary_of

# A reply to a message is stored with it, so a longer one is left for `read` to fetch.
_LONGEST_REPLY = 16_000


class Keeper:
    """It does no I/O, reads no clock and runs no user code: the same calls give the same state.

    The limits are those of its `Engine`.
    """

    def __init__(self, largest_event: int, largest_journal: int) -> None:
        self._largest_event, self._largest_journal = largest_event, largest_journal
        self._lines: list[bytes] = []
        self._tree, self._size = NO_TREE, 0
        self._roster = Roster()
        self._charters: dict[str, str] = {}
        self._now = NO_TREE.now
        self._saved_seq = 0

    @property
    def summary(self) -> Summary:
        """The root run, as a list shows it."""
        return summary_of(self._tree)

    @property
    def is_over(self) -> bool:
        """Whether it has ended for good, and so will refuse every message."""
        return self.summary.status in FINAL and not self._roster.postings

    def has_job(self, number: int) -> bool:
        """Whether a job has yet to end."""
        return number in self._roster.postings

    def is_running(self, run_id: str) -> bool:
        """Whether a run may have more jobs before a caller steps in."""
        return not self._tree.runs[run_id].stop

    def take_jobs(self) -> tuple[list[Job], list[int]]:
        """The jobs to start, and the numbers of those to cut off, since it was last asked."""
        self._roster.announce(self._tree.root, self._tree.seq)
        return self._roster.take()

    def check(self, message: bytes) -> None:
        """Raise `Refused` if `receive` would. This changes nothing."""
        self._checked(message)

    def receive(self, message: bytes, now: datetime) -> bytes:
        """Record what a caller or a job says, and all that follows from it."""
        said = self._checked(message)
        self._now = now
        if "change" in said:
            self._change(Record(*said["change"]))
        else:
            self._progress(said)
        self._roster.announce(self._tree.root, self._tree.seq)  # No reply is settled too soon.
        return self._reply(said["after"], _LONGEST_REPLY)

    def cancel(self, now: datetime) -> None:
        """As if a caller had cancelled the run."""
        if request := cancellation(self._tree):
            self.receive(to_json(Change(change=request, after=self._tree.seq)), now)

    def lose(self, number: int, why: str, now: datetime) -> None:
        """End a job that no worker could see through."""
        if posting := self._roster.postings.get(number):
            self._now = now
            self._fail(posting, why, stops=False)

    def read(self, after: int) -> bytes:
        """The events after a `seq`, or as many of them as fit in a message."""
        return self._reply(after, self._largest_event, at_least=1)

    def save(self) -> bytes:
        """All that it knows but its journal, for `restore`. Jobs that are no steps start anew."""
        charters = {digest_of(charter): charter for charter in self._charters.values()}
        runs = {run_id: digest_of(charter) for run_id, charter in self._charters.items()}
        return to_json([self._tree.seq, self._roster.save(), charters, runs])

    def restore(self, saved: bytes) -> None:
        """Take another keeper's place. Then `load` its journal, for as long as that `lacks`."""
        self._saved_seq, roster, charters, runs = from_json(saved)
        self._roster = Roster.restore(roster)
        self._charters = {run_id: charters[digest] for run_id, digest in runs.items()}

    @property
    def lacks(self) -> int | None:
        """The `seq` after which a restored keeper has yet to `load` events, if any."""
        return self._tree.seq if self._tree.seq < self._saved_seq else None

    def load(self, reply: bytes) -> None:
        """Add a page that the keeper before it gave to `read`."""
        for event in map(event_from_json, reply.splitlines()[1:]):
            self._keep(event)
            self._tree = apply(self._tree, event)
        if self.lacks is None:
            self._take_up_every_run()

    def _checked(self, message: bytes) -> Any:
        said, tree = from_json(message), self._tree
        if "change" not in said:
            posting = self._roster.postings.get(said["job"])
            if posting is None or said["attempt"] < posting.attempt:
                raise Refused("The job has been cut off, or given to another worker.")
        elif (change := Record(*said["change"])).kind in ("run_started", "run_resumed"):
            if said["after"] != tree.seq:
                raise Refused("The run has moved on.")
        elif not still_applies(change, tree):
            raise Refused("The run no longer waits for this.")
        return said

    def _change(self, change: Record) -> None:
        self._carry_out([change])
        self._take_up_every_run()

    def _take_up_every_run(self) -> None:
        for run_id in reversed(list(self._tree.runs)):
            if self.is_running(run_id):
                self._carry_out(commands_for(self._tree, run_id, self._setup_of))

    def _progress(self, said: Progress) -> None:
        posting = self._roster.postings[said["job"]]
        if said["attempt"] > posting.attempt:
            posting.attempt, posting.received = said["attempt"], 0
        if self._size > self._largest_journal and posting.scope:
            limit = f"{self._largest_journal / 2**20:.3g} MiB"
            why = f"The run's journal is full, at {limit}. Pass references to large values."
            self._fail(posting, why, stops=True)
            return
        # A message may come twice, if its reply was lost.
        for record in said["records"][posting.received - said["sent"] :]:
            if self.has_job(posting.number):
                posting.received += 1
                self._carry_out([self._numbered(Record(*record))])
        if "report" in said and self.has_job(posting.number):
            self._end(posting, said["report"])

    def _numbered(self, record: Record) -> Record:
        """Workers can't count children and questions, as another may be adding one."""
        if record.kind == "run_started":
            return record._replace(run_id=self._tree.next_child_id)
        if record.kind == "question_asked":
            return record._replace(data=record.data | {"question": self._tree.next_question_id})
        return record

    def _end(self, posting: Posting, report: Report) -> None:
        self._roster.end(posting, is_parked="parked" in report)
        self._roster.is_heard |= report.get("listens", False)
        if "charter" in report:
            self._charters[posting.run_id] = report["charter"]
        run = self._tree.runs[posting.run_id]
        # If a step ended meanwhile, a decision was made on old news.
        if "event" in report and (posting.scope != PLANNER or _awaits(run, report["turn"])):
            kind, data = report["event"]
            if kind == "step_failed":
                data = effects.judged(self._tree, run, data)
            self._carry_out([Record(run.id, kind, data)])
        elif posting.scope:
            self._carry_out(commands_for(self._tree, run.id, self._setup_of))

    def _fail(self, posting: Posting, why: str, *, stops: bool) -> None:
        run, data = self._tree.runs[posting.run_id], Data(error={"message": why})
        if posting.scope == PLANNER:
            self._end(posting, {"event": ("planner_failed", data), "turn": run.turn})
        elif attempt := run.attempts.get(posting.scope):
            data |= {"step": attempt.step, "attempt": attempt.id, "status": "failed"}
            self._end(
                posting, {"event": ("step_failed", data | ({"stops": True} if stops else {}))}
            )
        else:
            self._end(posting, {})

    def _carry_out(self, commands: Iterable[Command]) -> None:
        """The list grows by the commands that follow from each event."""
        commands = list(commands)
        for command in commands:
            if type(command) is Record:
                commands += self._advance(command.run_id, command.kind, command.data)
            elif type(command) is Abort:
                self._roster.abort(*command)
            elif type(command) is Work and not self._is_parked(command):
                charter = self._charters.get(command.run_id)
                self._roster.post(self._tree, *command, charter and digest_of(charter))

    def _is_parked(self, work: Work) -> bool:
        """A step that has handed over needs no worker while its child is running."""
        if work not in self._roster.parked:
            return False
        child = self._tree.runs[work.run_id].calls[work.scope][HANDOVER]["child"]
        return self.is_running(child)

    def _advance(self, run_id: str, kind: Kind, data: Data) -> list[Command]:
        tree = self._tree
        event = Event(tree.seq + 1, run_id, tree.path_for(run_id, data), kind, self._now, data)
        self._keep(event)
        self._tree, commands = advance(tree, event, self._setup_of)
        if kind == "run_stopped" and Status(data["status"]) not in PAUSED:
            self._charters.pop(run_id, None)  # If it is resumed, its planner is asked first.
        return commands

    def _setup_of(self, run: RunState) -> Setup:
        return setup_from(self._charters[run.id])

    def _keep(self, event: Event) -> None:
        self._lines.append(event_to_json(event).encode())
        self._size += len(self._lines[-1])
        self._roster.born = self._roster.born or event.at.isoformat()

    def _reply(self, after: int, room: int, at_least: int = 0) -> bytes:
        page: list[bytes] = []
        for position in range(after, len(self._lines)):
            room -= len(self._lines[position])
            if room < 0 and len(page) >= at_least:
                break
            page.append(self._lines[position])
        jobs = {str(n): (job.attempt, job.received) for n, job in self._roster.postings.items()}
        heading = Heading(born=self._roster.born, seq=len(self._lines), jobs=jobs)
        return b"\n".join([to_json(heading), *page])


def _awaits(run: RunState, turn: int) -> bool:
    return run.turn == turn and not run.stop and (run.ending is None or run.ending.soft)
