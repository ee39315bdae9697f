"""Conversations as an ASGI app."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from goalward import GoalwardError, Platform
from goalward_chat._assistant import Assistant
from goalward_chat._listing import assistants

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send


class ChatApp:
    """Serves assistants over AG-UI, as `[chat]` says: each at `/NAME`, and an only one at `/` too.

    By default they are all that the platform has. `given` takes a request's caller, and gives the
    values for that caller's conversations, or an awaitable of them. `host` replaces that setting.
    """

    def __init__(
        self,
        platform: Platform,
        *served: Assistant,
        given: Callable[[Any], Any] | None = None,
        host: str | None = None,
    ) -> None:
        from goalward.commands import settings_of
        from goalward_chat._serving.routes import guarded_routes
        from goalward_chat._serving.settings import read_serving

        chosen: Iterable[Assistant] = served or assistants(platform).values()
        if not chosen or not all(isinstance(each, Assistant) for each in chosen):
            raise GoalwardError(
                'ChatApp needs an assistant. List an Assistant("name", [agents]) in '
                "Platform(agents=[…])."
            )
        serving = read_serving(settings_of(platform), host=host)
        self._routes = guarded_routes(platform, {a.name: a for a in chosen}, serving, given)

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        """Serve a request."""
        await self._routes(scope, receive, send)
