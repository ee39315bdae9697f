"""JSON between the server and the page."""

import json
from collections.abc import Awaitable, Callable
from datetime import datetime
from math import isfinite
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from goalward import GoalwardError, NotFound, QuestionClosed

_LARGEST_BODY = 2**20
_LARGEST_EXACT = 2**53 - 1
_STATUSES = {NotFound: 404, QuestionClosed: 409}


class Asked(BaseModel):
    """The query or the body of a request."""

    model_config = ConfigDict(extra="forbid")


_A = TypeVar("_A", bound=Asked)


def to_json(data: Any) -> str:
    """JSON that a browser reads exactly. Times are seconds since 1970."""
    return json.dumps(_exact(data), separators=(",", ":"))


def for_form(schema: Any) -> Any:
    """A schema's large whole numbers are tagged, as a form must send them back as numbers."""
    if isinstance(schema, dict):
        return {key: for_form(value) for key, value in schema.items()}
    if isinstance(schema, list | tuple):
        return list(map(for_form, schema))
    return {"$digits": str(schema)} if _is_large(schema) else schema


def in_order(data: Any) -> Any:
    """Data to be shown. JavaScript would sort keys that are numbers, so those go as `$pairs`."""
    if isinstance(data, dict):
        shown = {key: in_order(value) for key, value in data.items()}
        is_unsafe = any(str(key).isdigit() or key == "$pairs" for key in shown)
        return {"$pairs": list(shown.items())} if is_unsafe else shown
    return list(map(in_order, data)) if isinstance(data, list) else data


def endpoint(
    shape: type[_A], handle: Callable[[_A], Awaitable[Any]]
) -> Callable[[Request], Awaitable[Response]]:
    """A route that checks what is asked, and answers with the result or with an `error`."""

    async def respond(request: Request) -> Response:
        try:
            result, status = await handle(await read(shape, request)), 200
        except GoalwardError as error:
            result, status = {"error": str(error)}, _STATUSES.get(type(error), 400)
        if isinstance(result, Response):
            return result
        return Response(to_json(result), status, media_type="application/json")

    return respond


async def read(shape: type[_A], request: Request) -> _A:
    """The body of a POST, or else the query."""
    try:
        if request.method != "POST":
            return shape.model_validate(dict(request.query_params))
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_BODY:
                raise GoalwardError("The page takes at most 1 MiB. Use the command line for more.")
        return shape.model_validate_json(body)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors())
        raise GoalwardError(f"The request is not valid: {'; '.join(faults)}") from None


def _exact(data: Any) -> Any:
    """JavaScript would round a large whole number, and a person may be approving that number."""
    if isinstance(data, dict):
        return {key: _exact(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_exact, data))
    if isinstance(data, datetime):
        return data.timestamp()
    is_inexact = _is_large(data) or (isinstance(data, float) and not isfinite(data))
    return str(data) if is_inexact else data


def _is_large(data: Any) -> bool:
    return isinstance(data, int) and abs(data) > _LARGEST_EXACT
