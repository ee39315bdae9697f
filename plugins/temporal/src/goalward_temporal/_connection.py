"""The connection to a Temporal server, and how long its calls wait."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import cache
from time import monotonic
from typing import TypeVar

from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from goalward import GoalwardError, NotFound, Settings
from goalward_temporal._settings import Address, TemporalSettings

_T = TypeVar("_T")

ONE_TRY = timedelta(seconds=5)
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


class Connection:
    """Its errors name the server and a cure, and hold no secret."""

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

    def close(self) -> None:
        """The SDK closes a connection when nothing refers to it."""
        self._client, self._is_closed = None, True

    def explained(self, error: Exception) -> GoalwardError:
        """The server's error, with where it came from."""
        where = f"Temporal at {self.address.server}, namespace {self.address.namespace},"
        cure = "Check the store's URL, and tls and api_key under [temporal] in goalward.toml."
        return GoalwardError(
            self.redact(f"{where} can't be used: {error}".rstrip(".") + f". {cure}")
        )

    async def patiently(self, request: Callable[[], Awaitable[_T | None]]) -> _T:
        """Ask until there is an answer, as a worker may be dying, or the server busy."""
        deadline, problem = monotonic() + self.settings.patience, "the journal is being loaded"
        status = None
        while monotonic() < deadline:
            try:
                if answer := await request():
                    return answer
            except WorkflowUpdateRPCTimeoutOrCancelledError as error:
                if isinstance(error.__cause__, asyncio.CancelledError):
                    raise error.__cause__ from None
                problem, status = "it timed out", None
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    raise NotFound("There is no such run.") from None
                if error.status not in _PASSING:
                    raise self.explained(error) from None
                problem, status = error.message, error.status
            if self._is_closed:
                raise GoalwardError("The platform was closed while it waited for Temporal.")
            await asyncio.sleep(_PAUSE_SECONDS)
        raise self._given_up(problem, is_server_down=status == RPCStatusCode.UNAVAILABLE)

    async def check_for_workers(self) -> None:
        """Raise unless some worker has asked for work of late."""
        client = await self.client()

        async def has_workers() -> bool:
            return await self._pollers(client) > 0

        if monotonic() > self._workers_seen_until:
            await self.patiently(has_workers)
            self._workers_seen_until = monotonic() + self.settings.patience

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

    async def _pollers(self, client: Client) -> int:
        """How many workers have asked for work of late. The server lists them for minutes."""
        queue = TaskQueue(name=self.settings.task_queue)
        request = DescribeTaskQueueRequest(namespace=client.namespace, task_queue=queue)
        found = await client.workflow_service.describe_task_queue(request, timeout=ONE_TRY)
        return len(found.pollers)

    def _given_up(self, problem: str, *, is_server_down: bool) -> GoalwardError:
        detail = self.redact(f"for {self.settings.patience:g} seconds ({problem})")
        if is_server_down:
            return GoalwardError(
                f"Temporal at {self.address.server} has been out of reach {detail}. "
                "Its runs go on when it is back."
            )
        return GoalwardError(
            f"No worker on the task queue {self.settings.task_queue} at {self.address.server} has "
            f"answered {detail}. Start one with `goalward worker TARGET`; its runs then go on."
        )


@cache
def _runtime() -> Runtime:
    """The SDK's own would print its warnings to stdout."""
    forwarding = LogForwardingConfig(logging.getLogger("goalward.temporal"))
    return Runtime(
        telemetry=TelemetryConfig(LoggingConfig(LoggingConfig.default.filter, forwarding))
    )
