"""The client's side of the Tasks extension, which the SDK lacks."""

from collections.abc import Sequence
from typing import Any, Literal, NoReturn

from mcp import Method
from mcp.client.extension import ClaimContext, ClientExtension, ResultClaim
from mcp_types import RequestParams, Result

from goalward_mcp._protocol import TASKS


class TaskHandle(Result):
    """What a server answers with instead of a result."""

    result_type: Literal["task"] = "task"
    task_id: str


class TaskState(Result):
    """The answer to `tasks/get`."""

    status: Literal["working", "input_required", "completed", "failed", "cancelled"]
    status_message: str | None = None
    poll_interval_ms: float | None = None
    input_requests: dict[str, dict[str, Any]] | None = None
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None


class TaskParams(RequestParams):
    """Names a task."""

    task_id: str


class UpdateParams(TaskParams):
    """Answers a task's questions."""

    input_responses: dict[str, dict[str, Any]]


GET = Method("tasks/get", TaskParams, TaskState, name_param="taskId")
UPDATE = Method("tasks/update", UpdateParams, Result, name_param="taskId")
CANCEL = Method("tasks/cancel", TaskParams, Result, name_param="taskId")


class TasksExtension(ClientExtension):
    """Tells servers that they may answer with a task."""

    identifier = TASKS

    def claims(self) -> Sequence[ResultClaim[Any]]:
        """Let a handle through as the result of a call."""
        return [ResultClaim(result_type="task", model=TaskHandle, resolve=_refuse_to_resolve)]


async def _refuse_to_resolve(handle: TaskHandle, context: ClaimContext) -> NoReturn:
    raise RuntimeError("A handle goes into the journal first: call with allow_claimed=True.")
