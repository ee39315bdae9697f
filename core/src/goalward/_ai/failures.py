"""What went wrong with a model request, and whether asking again can help."""

import asyncio
import random
from typing import Any

from goalward._declarations.errors import ErrorMark, GoalwardError, MarkedError, text_of

_RETRYABLE_STATUSES = (408, 409, 429)
_LONGEST_WAIT = 60.0
_CURES = {
    401: "Check the API key.",
    403: "Check that the API key may use this model.",
    404: "Check the model's name and the server's address.",
}


class ModelFailed(MarkedError):
    """A model gave no usable reply. It has had its retries, so no outer layer adds to them."""

    marks = frozenset({ErrorMark.RETRIED})


def is_passing(error: Exception) -> bool:
    """Whether the same request may succeed later. An error of an unknown kind gets the chance."""
    if getattr(error, "code", None) == "insufficient_quota":
        return False
    if isinstance(verdict := getattr(error, "is_retryable", None), bool):
        return verdict
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and status >= 400:
        return status in _RETRYABLE_STATUSES or status >= 500
    return not isinstance(error, GoalwardError | TypeError | NotImplementedError)


def describe_failure(error: Exception) -> str:
    """The error in a line, with its cure where that is known."""
    status = getattr(error, "status_code", None)
    cure = _CURES.get(status, "") if isinstance(status, int) else ""
    if "Connect" in type(error).__name__:
        cure = "Check that the server is running, and its address."
    return f"{type(error).__name__}: {text_of(error)} {cure}".strip()


async def back_off(first_wait: float, failures: int, error: Any = None) -> None:
    """Wait twice as long after each failure, or as long as the server asks."""
    wait = first_wait * 2 ** min(failures - 1, 16) * random.uniform(0.75, 1.25)
    asked = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    if first_wait and asked.replace(".", "", 1).isdecimal():
        wait = max(wait, float(asked))
    await asyncio.sleep(min(wait, _LONGEST_WAIT))
