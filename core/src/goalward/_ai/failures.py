"""What went wrong with a model request, and whether asking again can help."""

import asyncio
import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from goalward._declarations.errors import ErrorMark, GoalwardError, MarkedError, text_of

_RETRYABLE_STATUSES = (408, 409, 429)
# Bedrock gives these a status of 400 or 424, or in a stream none at all.
_RETRYABLE_CODES = ("throttlingexception", "modelstreamerrorexception", "modeltimeoutexception")
_LONGEST_WAIT = 60.0
_CAUSES_READ = 4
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
    if _code_of(error) == "insufficient_quota":
        return False
    if (advice := _header(error, "x-should-retry")) in ("true", "false"):
        return advice == "true"
    return _is_of_a_passing_kind(error)


def is_down(error: Exception) -> bool:
    """Whether the fault is the service's and not the request's, so that another model may do."""
    return is_passing(error) or _is_of_a_passing_kind(error)


def retries_itself(chat: Any) -> bool:
    """Whether a client has retries of its own, and so is the one layer that makes them."""
    retries = getattr(chat, "max_retries", 0)
    if getattr(chat, "_llm_type", None) == "chat-google-generative-ai":
        return retries is None or retries > 1  # It counts the first request too.
    with suppress(AttributeError, KeyError, TypeError):
        return bool(chat.client.meta.config.retries["total_max_attempts"] > 1)  # botocore
    return retries != 0


def describe_failure(error: Exception) -> str:
    """The error in a line, with its cure where that is known."""
    cure = _CURES.get(_status_of(error) or 0, "")
    if "Connect" in type(error).__name__:
        cure = "Check that the server is running, and its address."
    return f"{type(error).__name__}: {text_of(error)} {cure}".strip()


async def back_off(first_wait: float, failures: int, *errors: Exception) -> None:
    """Wait twice as long after each failure, or as long as a server asks."""
    wait = first_wait * 2 ** min(failures - 1, 16) * random.uniform(0.75, 1.25)
    asked = map(_wait_asked_for, errors) if first_wait else ()
    await asyncio.sleep(min(max([wait, *asked]), _LONGEST_WAIT))


def _is_of_a_passing_kind(error: Exception) -> bool:
    if isinstance(verdict := getattr(error, "is_retryable", None), bool):
        return verdict
    if (code := _code_of(error)) in _RETRYABLE_CODES or code == "validationexception":
        return code in _RETRYABLE_CODES
    if status := _status_of(error):
        return status in _RETRYABLE_STATUSES or status >= 500
    return not isinstance(error, GoalwardError | TypeError | NotImplementedError)


def _with_causes(error: BaseException | None) -> Iterator[Any]:
    """LangChain raises some errors of its own, from those that have the server's response."""
    for _ in range(_CAUSES_READ):
        if error is not None:
            yield error
            error = error.__cause__


def _at(data: Any, *path: str) -> Any:
    """A part of an error. Some clients keep the response as an object, and botocore as a dict."""
    for name in path:
        data = data.get(name) if isinstance(data, Mapping) else getattr(data, name, None)
    return data


def _status_of(error: Exception) -> int | None:
    paths = [
        ["status_code"],
        ["code"],
        ["response", "status_code"],
        ["response", "ResponseMetadata", "HTTPStatusCode"],
    ]
    found = (_at(each, *path) for each in _with_causes(error) for path in paths)
    return next((s for s in found if isinstance(s, int) and 400 <= s < 600), None)


def _code_of(error: Exception) -> str:
    return str(_at(error, "response", "Error", "Code") or _at(error, "code")).lower()


def _header(error: Exception, name: str) -> str:
    paths = [["response", "headers"], ["response", "ResponseMetadata", "HTTPHeaders"]]
    found = (_at(each, *path, name) for each in _with_causes(error) for path in paths)
    return next((value for value in found if isinstance(value, str)), "")


def _wait_asked_for(error: Exception) -> float:
    from email.utils import parsedate_to_datetime

    after = _header(error, "retry-after")
    asked = [(_header(error, "retry-after-ms"), 1000), (after, 1)]
    for each in _with_causes(error):  # Google says it in the body.
        if isinstance(details := _at(each, "details", "error", "details"), list):
            asked += [(str(_at(part, "retryDelay")).removesuffix("s"), 1) for part in details]
    for text, a_second in asked:
        if text.replace(".", "", 1).isdecimal():
            return float(text) / a_second
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(after) - datetime.now(UTC)).total_seconds()
    return 0
