"""The Temporal worker, and its activities."""

import asyncio
from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner
from temporalio.worker import Worker as TemporalWorker

from goalward import GoalwardError, Platform
from goalward.engines import Worker
from goalward_temporal._contract import FETCH, PLAN, STEP, Task
from goalward_temporal._engine import TemporalEngine
from goalward_temporal._listing import add_search_attributes
from goalward_temporal._run import RunWorkflow
from goalward_temporal._tree import TreeWorkflow

WORKFLOWS = (TreeWorkflow, RunWorkflow)
_BEATS_A_TIMEOUT = 5
_LONGEST_BEAT = timedelta(seconds=1)
# Each poll that a frozen worker has left open takes a task, and so wastes one of its attempts.
_POLLS = 2
# How long a workflow waits for the worker that has it in memory, which may be dead.
_STICKINESS = timedelta(seconds=3)


async def open_worker(platform: Platform) -> TemporalWorker:
    """A worker for a platform's store, which works inside `async with`."""
    worker = Worker(platform)
    if not isinstance(engine := worker.engine, TemporalEngine):
        raise GoalwardError("This worker needs a store such as temporal://localhost:7233/default.")
    client, settings, jobs = await engine.client(), engine.settings, _Activities(worker, engine)
    await add_search_attributes(client)
    return TemporalWorker(
        client,
        task_queue=settings.task_queue,
        workflows=WORKFLOWS,
        activities=[jobs.plan, jobs.step, jobs.fetch],
        # The workflows call only the kernel, which is pure, so the sandbox would add only time.
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=settings.slots,
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(_POLLS),
        sticky_queue_schedule_to_start_timeout=_STICKINESS,
        max_heartbeat_throttle_interval=_LONGEST_BEAT,
        graceful_shutdown_timeout=timedelta(seconds=settings.grace),
    )


class _Activities:
    def __init__(self, worker: Worker, engine: TemporalEngine) -> None:
        self._worker, self._engine = worker, engine

    @activity.defn(name=PLAN)
    async def plan(self, task: Task) -> bytes | None:
        return await self._perform(task)

    @activity.defn(name=STEP)
    async def step(self, task: Task) -> None:
        await self._perform(task)

    @activity.defn(name=FETCH)
    async def fetch(self, workflow_id: str, run_id: str, after: int) -> bytes:
        client = await self._engine.client()
        handle = client.get_workflow_handle(workflow_id, run_id=run_id)
        return await self._engine.read_from(handle, after)

    async def _perform(self, task: Task) -> bytes | None:
        """Heartbeats show that the worker lives, and are how it hears of a cancellation."""
        timeout = activity.info().heartbeat_timeout or _LONGEST_BEAT
        beating = asyncio.create_task(_beat(min(timeout / _BEATS_A_TIMEOUT, _LONGEST_BEAT)))
        try:
            return await self._worker.perform(task.order.encode(), activity.info().attempt)
        except Exception as error:
            # Temporal would keep the traceback, which no one has cleared of secrets.
            kind = "" if isinstance(error, GoalwardError) else f"{type(error).__name__}: "
            raise ApplicationError(self._engine.redact(f"{kind}{error}")) from None
        finally:
            beating.cancel()


async def _beat(interval: timedelta) -> None:
    while True:
        await asyncio.sleep(interval.total_seconds())
        activity.heartbeat()
