"""How a workflow has a worker do a task, or fetch a page."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, TimeoutError

from goalward_temporal._contract import FETCH, Policy, Task

# Heartbeats find a dead worker, and an action's own `timeout` bounds its work.
_NO_DEADLINE = timedelta(days=3650)
_LONGEST_REASON = 2000


class Lost(Exception):
    """No worker saw a task through."""


async def have_done(activity: str, task: Task, policy: Policy) -> bytes | None:
    """An action's errors never come here, so these attempts are only for workers that fail."""
    try:
        result: bytes | None = await workflow.execute_activity(
            activity,
            task,
            summary=task.title[:100],
            start_to_close_timeout=_NO_DEADLINE,
            heartbeat_timeout=timedelta(seconds=policy.heartbeat_timeout),
            retry_policy=RetryPolicy(timedelta(seconds=0.5), maximum_attempts=policy.attempts),
        )
    except ActivityError as error:
        if isinstance(error.cause, TimeoutError):
            why = "its worker died, or its event loop was blocked for too long"
        elif isinstance(error.cause, ApplicationError):
            why = error.cause.message[:_LONGEST_REASON]
        else:
            raise Lost(f"Temporal ended its activity: {error.cause}") from None
        tries = f"{policy.attempts} attempt{'s' * (policy.attempts != 1)}"
        raise Lost(f"No worker got through it in {tries}. In the last, {why}") from None
    return result


async def fetch_page(after: int, policy: Policy) -> bytes:
    """A page of the journal, from the history before this one. No run can go on without it."""
    info = workflow.info()
    page: bytes = await workflow.execute_activity(
        FETCH,
        args=[info.workflow_id, info.continued_run_id, after],
        start_to_close_timeout=_NO_DEADLINE,
        heartbeat_timeout=timedelta(seconds=policy.heartbeat_timeout),
    )
    return page
