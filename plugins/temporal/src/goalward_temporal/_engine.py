"""Goalward's `Engine`, as calls to Temporal."""

from contextlib import AbstractAsyncContextManager, suppress
from typing import Any
from uuid import uuid4

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import (
    WorkflowExecutionStatus,
    WorkflowHandle,
    WorkflowQueryFailedError,
    WorkflowQueryRejectedError,
    WorkflowUpdateFailedError,
)
from temporalio.common import QueryRejectCondition, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from goalward import GoalwardError, NotFound, Platform, Settings
from goalward.engines import Refused, Selection, Summary, Worker
from goalward_temporal import _contract as contract
from goalward_temporal._connection import ONE_TRY, Connection
from goalward_temporal._listing import executions_of, list_runs
from goalward_temporal._worker import at_work

# An update that ends so has left no trace. The server gives the second if a worker passed it over.
_UNHEARD = (contract.NOT_READY, "UnprocessedUpdate")


class TemporalEngine:
    """A tree is the workflow `<task queue>/<root's id>`, so each queue is a store of its own."""

    largest_event = contract.LARGEST_EVENT
    largest_journal = contract.LARGEST_JOURNAL

    def __init__(self, store: str, settings: Settings) -> None:
        self.connection = Connection(store, settings)
        self.settings = self.connection.settings

    async def start(self, root: str, message: bytes) -> None:
        """Start a tree's workflow, unless that id has one."""
        own, client = self.settings, await self.connection.client()
        policy = contract.Policy(own.heartbeat_timeout, own.attempts, own.history_events)
        # With no worker it couldn't be shown, so its caller would not learn that it had started.
        await self.connection.check_for_workers()
        with suppress(WorkflowAlreadyStartedError):
            await self.connection.patiently(
                lambda: client.start_workflow(
                    contract.TREE,
                    args=[policy, message, None, b""],
                    id=self._id_of(root),
                    task_queue=own.task_queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    rpc_timeout=ONE_TRY,
                )
            )

    async def send(self, root: str, message: bytes) -> bytes:
        """An update, which is sent again under the same id if its reply is lost."""
        handle, id = await self._handle(root), uuid4().hex

        async def update() -> bytes | None:
            nonlocal id
            try:
                reply: bytes = await handle.execute_update(
                    "send", message, id=id, rpc_timeout=ONE_TRY
                )
            except WorkflowUpdateFailedError as error:
                if getattr(error.cause, "type", None) not in _UNHEARD:
                    raise self._refusal(error) from None
                id = uuid4().hex
                return None
            return reply

        try:
            return await self.connection.patiently(update)
        except NotFound:
            raise Refused("The run has ended.") from None

    async def read(self, root: str, after: int) -> bytes:
        """A query. A workflow that was terminated would answer as if its run could go on."""
        handle = await self._handle(root)
        return await self._query(handle, after, QueryRejectCondition.NOT_COMPLETED_CLEANLY)

    async def read_past(self, workflow_id: str, run_id: str, after: int) -> bytes:
        """A page of the journal, from a history that has continued as new."""
        client = await self.connection.client()
        return await self._query(client.get_workflow_handle(workflow_id, run_id=run_id), after)

    async def summaries(self, wanted: Selection) -> list[Summary]:
        """From the server's lists, so this needs no worker."""
        client = await self.connection.client()
        try:
            return await list_runs(client, self.settings.task_queue, wanted)
        except RPCError as error:
            if error.status == RPCStatusCode.INVALID_ARGUMENT and "Goalward" in error.message:
                return []  # No worker has ever run here, to add the search attributes.
            raise self.connection.explained(error) from None

    async def delete(self, root: str) -> None:
        """Delete each history that the workflow has had. One that is open is ended first."""
        client, id = await self.connection.client(), self._id_of(root)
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
                raise self.connection.explained(error) from None

    def working(self, platform: Platform) -> AbstractAsyncContextManager[None]:
        """Have a platform do this store's work."""
        return at_work(Worker(platform), self.connection, self.read_past)

    async def close(self) -> None:
        """Let go of the connection."""
        self.connection.close()

    async def _query(
        self,
        handle: WorkflowHandle[Any, Any],
        after: int,
        unless: QueryRejectCondition | None = None,
    ) -> bytes:
        async def query() -> bytes | None:
            try:
                reply: bytes = await handle.query(
                    "read", after, reject_condition=unless, rpc_timeout=ONE_TRY
                )
            except WorkflowQueryFailedError as error:
                raise GoalwardError(f"A worker couldn't read the run: {error}") from None
            except WorkflowQueryRejectedError as error:
                if error.status is WorkflowExecutionStatus.CONTINUED_AS_NEW:
                    return None
                raise NotFound(
                    f"The workflow {handle.id} was terminated or pruned, so its run is gone. "
                    "Use another id until Temporal has deleted it."
                ) from None
            return reply

        return await self.connection.patiently(query)

    def _refusal(self, error: WorkflowUpdateFailedError) -> GoalwardError:
        if getattr(error.cause, "type", None) in (
            contract.REFUSED,
            "AcceptedUpdateCompletedWorkflow",
        ):
            return Refused(str(error.cause))
        return GoalwardError(f"A worker couldn't record this: {error.cause}")

    async def _handle(self, root: str) -> WorkflowHandle[Any, Any]:
        return (await self.connection.client()).get_workflow_handle(self._id_of(root))

    def _id_of(self, root: str) -> str:
        return f"{self.settings.task_queue}/{root}"
