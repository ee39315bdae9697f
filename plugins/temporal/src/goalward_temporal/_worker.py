"""The Temporal worker, and its activities."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import (
    FixedSizeSlotSupplier,
    PollerBehaviorSimpleMaximum,
    UnsandboxedWorkflowRunner,
    WorkerTuner,
)
from temporalio.worker import Worker as TemporalWorker

from goalward import GoalwardError
from goalward.engines import Worker
from goalward_temporal._connection import Connection
from goalward_temporal._contract import FETCH, PLAN, STEP, Task
from goalward_temporal._listing import add_search_attributes
from goalward_temporal._run import RunWorkflow
from goalward_temporal._slots import Slots
from goalward_temporal._tree import TreeWorkflow

_T = TypeVar("_T")
ReadPast = Callable[[str, str, int], Awaitable[bytes]]

WORKFLOWS = (TreeWorkflow, RunWorkflow)
_USUAL_SLOTS = 100  # The SDK's own default.
_BEATS_A_TIMEOUT = 5
_LONGEST_BEAT = timedelta(seconds=1)
# Each poll that a frozen worker has left open takes a task, and so wastes one of its attempts.
_POLLS = 2
# How long a workflow waits for the worker that has it in memory, which may be dead.
_STICKINESS = timedelta(seconds=3)
_LONGEST_ACTIVATION_SECONDS = 9  # The server allows a workflow's task ten.
# A worker with no step under way has stopped by then.
_SECONDS_BEFORE_STANDING_IN = 0.5


@asynccontextmanager
async def at_work(
    worker: Worker, connection: Connection, read_past: ReadPast
) -> AsyncIterator[None]:
    """Work for a platform's store, and at the end give the steps under way their grace."""
    client, settings = await connection.client(), connection.settings
    await add_search_attributes(client)
    for_workflows = partial(
        _patient_worker,
        client,
        task_queue=settings.task_queue,
        workflows=WORKFLOWS,
        # The workflows call only the kernel, which is pure, so the sandbox would add only time.
        workflow_runner=UnsandboxedWorkflowRunner(),
        sticky_queue_schedule_to_start_timeout=_STICKINESS,
    )
    jobs, standing_in = _Activities(worker, connection, read_past), None
    slots, usual = Slots(settings.slots), FixedSizeSlotSupplier(_USUAL_SLOTS)
    worker.on_rest = slots.rest
    tuner = WorkerTuner.create_composite(
        activity_supplier=slots,
        workflow_supplier=usual,
        local_activity_supplier=usual,
        nexus_supplier=usual,
    )
    try:
        async with for_workflows(
            activities=[jobs.plan, jobs.step, jobs.fetch],
            tuner=tuner,
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(_POLLS),
            max_heartbeat_throttle_interval=_LONGEST_BEAT,
            graceful_shutdown_timeout=timedelta(seconds=settings.grace),
        ):
            try:
                yield
            finally:
                worker.takes_on = False
                standing_in = asyncio.create_task(_stand_in(for_workflows))
    finally:
        if standing_in:
            standing_in.cancel()
            await asyncio.wait([standing_in])


def _patient_worker(client: Client, **options: Any) -> TemporalWorker:
    """The SDK calls two seconds in a workflow a deadlock, and has no option for that.

    Explaining why a large agent is stuck can take as long, and would then be retried for ever.
    """
    worker = TemporalWorker(client, **options)
    if workflows := worker._workflow_worker:
        workflows._deadlock_timeout_seconds = _LONGEST_ACTIVATION_SECONDS
    return worker


async def _stand_in(for_workflows: Callable[..., TemporalWorker]) -> None:
    """A stopping worker runs no workflows, so if all were stopping, no step could be recorded."""
    await asyncio.sleep(_SECONDS_BEFORE_STANDING_IN)
    # The SDK allows a client one worker for each build.
    await for_workflows(build_id="goalward-stopping").run()


class _Activities:
    def __init__(self, worker: Worker, connection: Connection, read_past: ReadPast) -> None:
        self._worker, self._connection, self._read_past = worker, connection, read_past

    @activity.defn(name=PLAN)
    async def plan(self, task: Task) -> bytes | None:
        return await self._perform(task)

    @activity.defn(name=STEP)
    async def step(self, task: Task) -> None:
        await self._perform(task)

    @activity.defn(name=FETCH)
    async def fetch(self, workflow_id: str, run_id: str, after: int) -> bytes:
        return await self._attend(self._read_past(workflow_id, run_id, after))

    async def _perform(self, task: Task) -> bytes | None:
        attempt = activity.info().attempt
        return await self._attend(self._worker.perform(task.order.encode(), attempt))

    async def _attend(self, work: Awaitable[_T]) -> _T:
        """Heartbeats show that the worker lives, and are how it hears of a cancellation."""
        timeout = activity.info().heartbeat_timeout or _LONGEST_BEAT
        beating = asyncio.create_task(_beat(min(timeout / _BEATS_A_TIMEOUT, _LONGEST_BEAT)))
        try:
            return await work
        except asyncio.CancelledError:
            # Its workflow has ended, as after any cancelled run. The SDK would log a traceback.
            if (details := activity.cancellation_details()) and details.not_found:
                benign = ApplicationErrorCategory.BENIGN
                raise ApplicationError("It is no longer wanted.", category=benign) from None
            raise
        except Exception as error:
            # Temporal would keep the traceback, which no one has cleared of secrets.
            kind = "" if isinstance(error, GoalwardError) else f"{type(error).__name__}: "
            raise ApplicationError(self._connection.redact(f"{kind}{error}")) from None
        finally:
            beating.cancel()


async def _beat(interval: timedelta) -> None:
    while True:
        await asyncio.sleep(interval.total_seconds())
        activity.heartbeat()
