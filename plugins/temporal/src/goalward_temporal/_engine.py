"""Goalward's `Engine`, over a Temporal client."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import cache
from time import monotonic
from typing import Any, TypeVar
from uuid import uuid4

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import (
    DeleteWorkflowExecutionRequest,
    DescribeTaskQueueRequest,
)
from temporalio.client import (
    Client,
    WorkflowHandle,
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from goalward import GoalwardError, NotFound, Settings
from goalward.engines import Refused, Selection, Summary
from goalward_temporal import _contract as contract
from goalward_temporal._listing import executions_of, list_runs
from goalward_temporal._settings import Address, TemporalSettings

_T = TypeVar("_T")

_ONE_TRY = timedelta(seconds=5)
_PAUSE_SECONDS = 0.1
# The last also means that no worker has asked for work of late.
_PASSING = (
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.ABORTED,
    RPCStatusCode.FAILED_PRECONDITION,
)


class TemporalEngine:
    """A tree is the workflow `<task queue>/<root's id>`, so each queue is a store of its own."""

    largest_event = contract.LARGEST_EVENT
    largest_journal = contract.LARGEST_JOURNAL

    def __init__(self, store: str, settings: Settings) -> None:
        self.address = Address.parse(store)
        self.settings = settings.section("temporal", TemporalSettings)
        self.redact = settings.redact
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._workers_seen_until = 0.0
        self._is_closed = False

    async def client(self) -> Client:
        """The connection, which is made on first use."""
        async with self._connecting:
            self._client = self._client or await self._connect()
            return self._client

    async def start(self, root: str, message: bytes) -> None:
        """Start a tree's workflow, unless that id has one."""
        own, client = self.settings, await self.client()
        policy = contract.Policy(own.heartbeat_timeout, own.attempts, own.history_events)
        # With no worker it couldn't be shown, so its caller would not learn that it had started.
        await self._check_for_workers()
        with suppress(WorkflowAlreadyStartedError):
            await self._patiently(
                lambda: client.start_workflow(
                    contract.TREE,
                    args=[policy, message, None, b""],
                    id=self._id_of(root),
                    task_queue=own.task_queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    rpc_timeout=_ONE_TRY,
                )
            )

    async def send(self, root: str, message: bytes) -> bytes:
        """An update, which is sent again under the same id if its reply is lost."""
        handle, id = await self._handle(root), uuid4().hex

        async def update() -> bytes | None:
            nonlocal id
            try:
                reply: bytes = await handle.execute_update(
                    "send", message, id=id, rpc_timeout=_ONE_TRY
                )
            except WorkflowUpdateFailedError as error:
                if getattr(error.cause, "type", None) != contract.NOT_READY:
                    raise self._refusal(error) from None
                id = uuid4().hex
                return None
            return reply

        try:
            return await self._patiently(update)
        except NotFound:
            raise Refused("The run has ended.") from None

    async def read(self, root: str, after: int) -> bytes:
        """A query."""
        return await self.read_from(await self._handle(root), after)

    async def read_from(self, handle: WorkflowHandle[Any, Any], after: int) -> bytes:
        """A page of the journal, as one of a workflow's runs has it."""
        reply: bytes = await self._patiently(
            lambda: handle.query("read", after, rpc_timeout=_ONE_TRY)
        )
        return reply

    async def summaries(self, wanted: Selection) -> list[Summary]:
        """From the server's lists, so this needs no worker."""
        client = await self.client()
        try:
            return await list_runs(client, self.settings.task_queue, wanted)
        except RPCError as error:
            if error.status == RPCStatusCode.INVALID_ARGUMENT and "Goalward" in error.message:
                return []  # No worker has ever run here, to add the search attributes.
            raise self.explained(error) from None

    async def delete(self, root: str) -> None:
        """Delete each history that the workflow has had. One that is open is ended first."""
        client, id = await self.client(), self._id_of(root)
        try:
            for run_id in await executions_of(client, id):
                execution = WorkflowExecution(workflow_id=id, run_id=run_id)
                await client.workflow_service.delete_workflow_execution(
                    DeleteWorkflowExecutionRequest(
                        namespace=client.namespace, workflow_execution=execution
                    ),
                    retry=True,
                )
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise self.explained(error) from None

    async def close(self) -> None:
        """The SDK closes a connection when nothing refers to it."""
        self._client, self._is_closed = None, True

    def explained(self, error: Exception) -> GoalwardError:
        """The server's error, with where it came from."""
        where = f"Temporal at {self.address.server}, namespace {self.address.namespace},"
        cure = "Check the store's URL, and tls and api_key under [temporal] in goalward.toml."
        return GoalwardError(
            self.redact(f"{where} can't be used: {error}".rstrip(".") + f". {cure}")
        )

    async def _connect(self) -> Client:
        key = self.settings.api_key
        try:
            client = await Client.connect(
                self.address.server,
                namespace=self.address.namespace,
                api_key=key.get_secret_value() if key else None,
                runtime=_runtime(),
                tls=self.settings.tls_config(),
                connect_timeout=timedelta(seconds=min(self.settings.patience, 10)),
            )
            await self._pollers(client)  # This also finds a wrong namespace.
        except (RuntimeError, ValueError, RPCError) as error:
            raise self.explained(error) from None
        return client

    async def _patiently(self, request: Callable[[], Awaitable[_T | None]]) -> _T:
        """Ask until there is an answer, as a worker may be dying, or the server busy."""
        deadline, problem = monotonic() + self.settings.patience, "the journal is being loaded"
        while monotonic() < deadline:
            try:
                if answer := await request():
                    return answer
            except WorkflowQueryFailedError as error:
                raise GoalwardError(f"A worker couldn't read the run: {error}") from None
            except WorkflowUpdateRPCTimeoutOrCancelledError as error:
                if isinstance(error.__cause__, asyncio.CancelledError):
                    raise error.__cause__ from None
                problem = "it timed out"
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    raise NotFound("There is no such run.") from None
                if error.status not in _PASSING:
                    raise self.explained(error) from None
                problem = error.message
            if self._is_closed:
                raise GoalwardError("The platform was closed while it waited for Temporal.")
            await asyncio.sleep(_PAUSE_SECONDS)
        raise self._no_worker(f"for {self.settings.patience:g} seconds ({problem})")

    async def _check_for_workers(self) -> None:
        client = await self.client()

        async def has_workers() -> bool:
            return await self._pollers(client) > 0

        if monotonic() > self._workers_seen_until:
            await self._patiently(has_workers)
            self._workers_seen_until = monotonic() + self.settings.patience

    async def _pollers(self, client: Client) -> int:
        """How many workers have asked for work of late. The server lists them for minutes."""
        queue = TaskQueue(name=self.settings.task_queue)
        request = DescribeTaskQueueRequest(namespace=client.namespace, task_queue=queue)
        found = await client.workflow_service.describe_task_queue(request, timeout=_ONE_TRY)
        return len(found.pollers)

    def _no_worker(self, detail: str) -> GoalwardError:
        return GoalwardError(
            f"No worker on the task queue {self.settings.task_queue} at {self.address.server} has "
            f"answered {detail}. Start one with `goalward worker TARGET`; its runs then go on."
        )

    def _refusal(self, error: WorkflowUpdateFailedError) -> GoalwardError:
        if getattr(error.cause, "type", None) in (
            contract.REFUSED,
            "AcceptedUpdateCompletedWorkflow",
        ):
            return Refused(str(error.cause))
        return GoalwardError(f"A worker couldn't record this: {error.cause}")

    async def _handle(self, root: str) -> WorkflowHandle[Any, Any]:
        return (await self.client()).get_workflow_handle(self._id_of(root))

    def _id_of(self, root: str) -> str:
        return f"{self.settings.task_queue}/{root}"


@cache
def _runtime() -> Runtime:
    """The SDK's own would print its warnings to stdout."""
    forwarding = LogForwardingConfig(logging.getLogger("goalward.temporal"))
    return Runtime(
        telemetry=TelemetryConfig(LoggingConfig(LoggingConfig.default.filter, forwarding))
    )
