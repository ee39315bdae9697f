"""Turns a function of a request's data into a route."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response

from goalward import Conflict, GoalwardError, NotFound, QuestionClosed
from goalward_ui._forms.form import Refusal
from goalward_ui._wire import Asked, to_json

_LARGEST_BODY = 2**20
_STATUSES = {NotFound: 404, QuestionClosed: 409, Conflict: 409, Refusal: 422}

_A = TypeVar("_A", bound=Asked)


def endpoint(
    shape: type[_A], handle: Callable[[_A], Awaitable[Any]]
) -> Callable[[Request], Awaitable[Response]]:
    """A route that answers with the result, or with an `error` and a form's `problems`."""

    async def respond(request: Request) -> Response:
        try:
            result, status = await handle(await _read(shape, request)), 200
        except GoalwardError as error:
            result, status = {"error": str(error)}, _STATUSES.get(type(error), 400)
            if isinstance(error, Refusal):
                result["problems"] = [problem._asdict() for problem in error.problems]
        if isinstance(result, Response):
            return result
        return Response(to_json(result), status, media_type="application/json")

    return respond


async def _read(shape: type[_A], request: Request) -> _A:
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
