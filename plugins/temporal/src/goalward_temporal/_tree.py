"""The workflow that keeps a tree's journal, and runs the kernel."""

import asyncio
import zlib
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from temporalio import workflow
from temporalio.exceptions import ApplicationError, FailureError

from goalward.engines import Job, Keeper, Refused
from goalward_temporal import _contract as contract
from goalward_temporal._activities import Lost, fetch_page, have_done
from goalward_temporal._contract import Assignment, Policy, StepWorkflows, Task

# Temporal allows a workflow 2,000 pending activities, and as many pending children.
_STEPS_A_WORKFLOW = 1000
_PLANS_AT_ONCE = 200
_SHORTEST_SLEEP = timedelta(milliseconds=10)
_HISTORY_GROWTH = 8 * 2**20


@workflow.defn(name=contract.TREE)
class TreeWorkflow:
    """It stays open for as long as its run could go on.

    At first it is given only the run's first `message`. When it continues as new, that is the
    keeper's state, and it has `children` and the first `page` of the journal.
    """

    @workflow.init
    def __init__(
        self, policy: Policy, message: bytes, children: StepWorkflows | None, page: bytes
    ) -> None:
        self._policy, self._children = policy, children or StepWorkflows()
        self._keeper = Keeper(contract.LARGEST_EVENT, contract.LARGEST_JOURNAL)
        self._planning: dict[int, asyncio.Task[None]] = {}
        self._to_plan: dict[int, Job] = {}
        self._timer: tuple[datetime, asyncio.Task[None]] | None = None
        # Only `_keep` acts on these, so none is lost to, or gets past, its continuing as new.
        self._ended: list[tuple[int, bytes | None, str]] = []
        self._has_news, self._is_cancelled, self._status = True, False, ""
        if children is None:
            self._keeper.receive(message, workflow.info().workflow_start_time)
        else:
            self._keeper.restore(zlib.decompress(message))
            self._keeper.load(zlib.decompress(page))

    @workflow.run
    async def run(
        self, policy: Policy, message: bytes, children: StepWorkflows | None, page: bytes
    ) -> str:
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
        # A history from 0.1.0 has a workflow for each run, and heeds none of the limits here.
        self._shares = workflow.patched("shared-step-workflows")
        while (after := keeper.lacks) is not None:
            keeper.load(await fetch_page(after, self._policy))
        most_events = info.get_current_history_length() + self._policy.history_events
        most_bytes = info.get_current_history_size() + _HISTORY_GROWTH
        while True:
            await workflow.wait_condition(lambda: self._has_news)
            self._take_in_ends()
            keeper.fire(workflow.now())
            self._heed_cancellation()
            self._has_news = False
            is_long = info.get_current_history_length() > most_events
            is_long |= info.get_current_history_size() > most_bytes
            is_long |= self._shares and info.is_continue_as_new_suggested()
            self._set_timer()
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
        children = self._children
        children.places = {
            n: id for n, id in children.places.items() if self._keeper.has_job(int(n))
        }
        if self._shares:  # The next history starts its own, which hear of its termination at once.
            children.given = dict.fromkeys(children.given, _STEPS_A_WORKFLOW)
        workflow.continue_as_new(args=[self._policy, state, self._children, page])

    def _set_timer(self) -> None:
        """One timer stands for the tree's earliest deadline."""
        due = self._keeper.due
        if self._timer and (self._timer[0] != due or self._timer[1].done()):
            self._timer[1].cancel()
            self._timer = None
        if due and not self._timer:
            self._timer = due, asyncio.create_task(self._sleep_until(due))

    async def _sleep_until(self, due: datetime) -> None:
        await workflow.sleep(max(due - workflow.now(), _SHORTEST_SLEEP))
        self._has_news = True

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
        self._to_plan.update((job.number, job) for job in jobs if not job.is_step)
        for number in aborted:
            self._to_plan.pop(number, None)
        while (
            plans and self._to_plan and (len(self._planning) < _PLANS_AT_ONCE or not self._shares)
        ):
            job = self._to_plan.pop(next(iter(self._to_plan)))
            self._planning[job.number] = asyncio.create_task(self._plan(_task(job)))
        for number in (number for number in aborted if number in self._planning):
            self._planning.pop(number).cancel()
        assignments, new = self._assign([job for job in jobs if job.is_step], aborted)
        await asyncio.gather(*(self._tell(id, a, id not in new) for id, a in assignments.items()))

    def _assign(
        self, steps: list[Job], aborted: list[int]
    ) -> tuple[dict[str, Assignment], set[str]]:
        """The news for each workflow of steps, and those of them that are yet to be started.

        One takes only so many steps, as it can't continue as new while any is running.
        """
        children, news, new = self._children, defaultdict[str, Assignment](Assignment), set[str]()
        info, root = workflow.info(), self._keeper.summary.id
        for number in (number for number in aborted if str(number) in children.places):
            news[children.places[str(number)]].aborted.append(number)
        for job in steps:
            run_id = root if self._shares else job.run_id
            if run_id not in children.current:
                prefix = info.workflow_id.removesuffix(root)
                new.add(id := f"{prefix}{run_id}~{job.number}-{info.first_execution_run_id}")
                children.current[run_id], children.given[id] = id, 0
            id = children.places[str(job.number)] = children.current[run_id]
            children.given[id] += 1
            news[id].tasks.append(_task(job))
            if self._shares and children.given[id] >= _STEPS_A_WORKFLOW:
                news[id].is_last = True
                del children.current[run_id], children.given[id]
        for run_id, id in list(children.current.items()):
            if children.given[id] >= _STEPS_A_WORKFLOW or not self._keeper.is_running(run_id):
                news[id].is_last = True
                del children.current[run_id], children.given[id]
        return news, new

    async def _tell(self, id: str, assignment: Assignment, is_started: bool) -> None:
        if is_started:
            try:
                await workflow.get_external_workflow_handle(id).signal("assign", assignment)
            except FailureError:
                self._strike_off(id)
            return
        policies = workflow.ParentClosePolicy
        child = await workflow.start_child_workflow(
            contract.RUN,
            args=[workflow.info().workflow_id, self._policy, assignment],
            id=id,
            parent_close_policy=policies.REQUEST_CANCEL if self._shares else policies.ABANDON,
            cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
        )
        child.add_done_callback(partial(self._on_child_end, id))

    def _on_child_end(self, id: str, child: asyncio.Future[None]) -> None:
        if not child.cancelled() and child.exception():
            self._strike_off(id)

    def _strike_off(self, id: str) -> None:
        """A workflow of steps has ended. It has steps left only if someone terminated it."""
        children = self._children
        children.current = {run_id: own for run_id, own in children.current.items() if own != id}
        children.given.pop(id, None)
        for number in (number for number, place in children.places.items() if place == id):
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
