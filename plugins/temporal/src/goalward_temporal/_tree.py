"""The workflow that keeps a tree's journal, and runs the kernel."""

import asyncio
import zlib
from collections import defaultdict
from contextlib import suppress
from functools import partial

from temporalio import workflow
from temporalio.exceptions import ApplicationError, FailureError

from goalward.engines import Job, Keeper, Refused
from goalward_temporal import _contract as contract
from goalward_temporal._activities import Lost, fetch_page, have_done
from goalward_temporal._contract import Assignment, Crews, Policy, Task

_STEPS_A_WORKFLOW = 1000
_HISTORY_GROWTH = 8 * 2**20


@workflow.defn(name=contract.TREE)
class TreeWorkflow:
    """It stays open for as long as its run could go on.

    At first it is given only the run's first `message`. When it continues as new, that is the
    keeper's state, and it has `crews` and the first `page` of the journal.
    """

    @workflow.init
    def __init__(self, policy: Policy, message: bytes, crews: Crews | None, page: bytes) -> None:
        self._policy, self._crews = policy, crews or Crews()
        self._keeper = Keeper(contract.LARGEST_EVENT, contract.LARGEST_JOURNAL)
        self._planning: dict[int, asyncio.Task[None]] = {}
        # Only `_keep` acts on these, so none is lost to, or gets past, its continuing as new.
        self._ended: list[tuple[int, bytes | None, str]] = []
        self._has_news, self._is_cancelled, self._status = True, False, ""
        if crews is None:
            self._keeper.receive(message, workflow.info().workflow_start_time)
        else:
            self._keeper.restore(zlib.decompress(message))
            self._keeper.load(zlib.decompress(page))

    @workflow.run
    async def run(self, policy: Policy, message: bytes, crews: Crews | None, page: bytes) -> str:
        """The result is the run's last status. Cancelling the workflow cancels the run."""
        keeping = asyncio.create_task(self._keep())
        while True:
            try:
                return await asyncio.shield(keeping)
            except asyncio.CancelledError:
                if keeping.cancelled():  # The worker is dropping the workflow from its memory.
                    raise
                self._has_news = True

    @workflow.update
    def send(self, message: bytes) -> bytes:
        """Record a caller's change, or a job's progress."""
        self._has_news = True
        return self._keeper.receive(message, workflow.now())

    @send.validator
    def check(self, message: bytes) -> None:
        """A late answer, or a word from a worker that was given up on, leaves no trace."""
        if self._keeper.lacks is not None:
            raise ApplicationError("The journal is being loaded.", type=contract.NOT_READY)
        try:
            self._keeper.check(message)
        except Refused as refusal:
            raise ApplicationError(str(refusal), type=contract.REFUSED) from None

    @workflow.query
    def read(self, after: int) -> bytes:
        """A page of the journal, or nothing while it is being loaded."""
        return self._keeper.read(after) if self._keeper.lacks is None else b""

    @workflow.signal
    def lose(self, number: int, why: str) -> None:
        """Fail a job that no worker saw through."""
        self._note_end(number, None, why)

    async def _keep(self) -> str:
        """Carry out what the keeper calls for, until the run is over or the history is long."""
        keeper, info = self._keeper, workflow.info()
        while (after := keeper.lacks) is not None:
            keeper.load(await fetch_page(after, self._policy))
        most_events = info.get_current_history_length() + self._policy.history_events
        most_bytes = info.get_current_history_size() + _HISTORY_GROWTH
        while True:
            await workflow.wait_condition(lambda: self._has_news)
            self._take_in_ends()
            self._heed_cancellation()
            self._has_news = False
            is_long = info.get_current_history_length() > most_events
            is_long |= info.get_current_history_size() > most_bytes
            await self._dispatch(plans=not is_long)
            self._heed_cancellation()
            if keeper.is_over and not self._has_news:
                return keeper.summary.status.value
            if is_long and not self._has_news:
                self._continue_as_new()

    def _continue_as_new(self) -> None:
        """What doesn't fit of the journal is fetched from this history by the next."""
        state, page = map(zlib.compress, (self._keeper.save(), self._keeper.read(0)))
        page = page if len(state) + len(page) < contract.LARGEST_EVENT else zlib.compress(b"")
        workflow.continue_as_new(args=[self._policy, state, self._crews, page])

    def _note_end(self, number: int, message: bytes | None, why: str) -> None:
        """A job has ended, and fails for this reason unless its keeper has had a last word."""
        self._ended.append((number, message, why))
        self._has_news = True

    def _take_in_ends(self) -> None:
        ended, self._ended = self._ended, []
        for number, message, why in ended:
            if message:
                with suppress(Refused):
                    self._keeper.receive(message, workflow.now())
            self._keeper.lose(number, why, workflow.now())

    def _heed_cancellation(self) -> None:
        """The next history would not know of it."""
        if workflow.cancellation_reason() is not None and not self._is_cancelled:
            self._has_news = self._is_cancelled = True
            self._keeper.cancel(workflow.now())

    async def _dispatch(self, *, plans: bool) -> None:
        """Planning that isn't started here is given out again after continuing as new."""
        keeper, summary = self._keeper, self._keeper.summary
        if summary.status != self._status:
            self._status, pairs = summary.status, contract.attributes_of(summary)
            workflow.upsert_search_attributes([p.key.value_set(p.value) for p in pairs])
        jobs, aborted = keeper.take_jobs()
        for job in (job for job in jobs if plans and not job.is_step):
            self._planning[job.number] = asyncio.create_task(self._plan(_task(job)))
        for number in (number for number in aborted if number in self._planning):
            self._planning.pop(number).cancel()
        known = set(self._crews.current.values()).union(self._crews.places.values())
        assignments = self._assign([job for job in jobs if job.is_step], aborted)
        await asyncio.gather(*(self._tell(id, a, id in known) for id, a in assignments.items()))

    def _assign(self, steps: list[Job], aborted: list[int]) -> dict[str, Assignment]:
        """A workflow takes only so many steps, as it can't continue as new while any is running."""
        crews, news = self._crews, defaultdict[str, Assignment](Assignment)
        info = workflow.info()
        prefix = info.workflow_id.removesuffix(self._keeper.summary.id)
        for number in (number for number in aborted if str(number) in crews.places):
            news[crews.places[str(number)]].aborted.append(number)
        for job in steps:
            own_id = f"{prefix}{job.run_id}~{job.number}-{info.first_execution_run_id}"
            id = crews.places[str(job.number)] = crews.current.setdefault(job.run_id, own_id)
            crews.given[id] = crews.given.get(id, 0) + 1
            news[id].tasks.append(_task(job))
        crews.places = {n: id for n, id in crews.places.items() if self._keeper.has_job(int(n))}
        for run_id, id in list(crews.current.items()):
            if crews.given[id] >= _STEPS_A_WORKFLOW or not self._keeper.is_running(run_id):
                news[id].is_last = True
                del crews.current[run_id], crews.given[id]
        return news

    async def _tell(self, id: str, assignment: Assignment, is_started: bool) -> None:
        if is_started:
            try:
                await workflow.get_external_workflow_handle(id).signal("assign", assignment)
            except FailureError:
                self._strike_off(id)
            return
        child = await workflow.start_child_workflow(
            contract.RUN,
            args=[workflow.info().workflow_id, self._policy, assignment],
            id=id,
            parent_close_policy=workflow.ParentClosePolicy.ABANDON,
            cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
        )
        child.add_done_callback(partial(self._on_child_end, id))

    def _on_child_end(self, id: str, child: asyncio.Future[None]) -> None:
        if not child.cancelled() and child.exception():
            self._strike_off(id)

    def _strike_off(self, id: str) -> None:
        """A run's workflow has ended. It has steps left only if someone terminated it."""
        crews = self._crews
        crews.current = {run_id: own for run_id, own in crews.current.items() if own != id}
        crews.given.pop(id, None)
        for number in (number for number, place in crews.places.items() if place == id):
            self.lose(int(number), "Its workflow was terminated.")

    async def _plan(self, task: Task) -> None:
        try:
            message = await have_done(contract.PLAN, task, self._policy)
            self._note_end(task.number, message, "Its worker gave no decision.")
        except Lost as lost:
            self.lose(task.number, str(lost))
        finally:
            self._planning.pop(task.number, None)


def _task(job: Job) -> Task:
    return Task(job.number, job.title, job.order.decode())
