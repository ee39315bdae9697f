"""The little of ASGI that the guard needs, so that core depends on no web framework."""

import json
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any, TypeAlias

Scope: TypeAlias = MutableMapping[str, Any]
Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
App: TypeAlias = Callable[[Scope, Receive, Send], Awaitable[None]]


def header(scope: Scope, name: bytes) -> str:
    """A request's header, or `""`. One that is repeated is joined, and so fits no single value."""
    return ", ".join(value.decode("latin-1") for key, value in scope["headers"] if key == name)


def replaying(body: bytes, receive: Receive) -> Receive:
    """A `receive` that first gives a body which has already been read."""
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


async def reply(send: Send, status: int, data: object, headers: Mapping[str, str]) -> None:
    """Send a whole response, as JSON."""
    body = json.dumps(data).encode()
    sent = {"content-type": "application/json", "content-length": str(len(body)), **headers}
    encoded = [(name.encode(), value.encode()) for name, value in sent.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})
