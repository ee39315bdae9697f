"""The server as an ASGI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from goalward import GoalwardError, Platform

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send


class McpApp:
    """An ASGI app that serves a platform's exported goals at `/mcp`, as `[mcp.serve]` says.

    With `sse`, it serves the deprecated transport at `/sse` too. `host` and `remote_approvals`
    replace those settings. The platform stays the caller's to close.
    """

    def __init__(
        self,
        platform: Platform,
        *,
        stateless: bool = False,
        sse: bool = False,
        host: str | None = None,
        remote_approvals: bool | None = None,
    ) -> None:
        from starlette.routing import Router

        from goalward.commands import settings_of
        from goalward_mcp._http.routes import guarded_routes
        from goalward_mcp._http.settings import read_serving

        serving = read_serving(settings_of(platform), host=host, remote_approvals=remote_approvals)
        serving.refuse_exposure()
        self._routes, self._sessions = guarded_routes(
            platform, serving, stateless=stateless, sse=sse
        )
        self._follow_lifespan = Router(lifespan=self.lifespan)
        self._is_running = False

    @asynccontextmanager
    async def lifespan(self, _app: object = None, /) -> AsyncIterator[None]:
        """Keep the server running. An app that mounts this one enters it, once, in its own."""
        async with self._sessions.run():
            self._is_running = True
            try:
                yield
            finally:
                self._is_running = False

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        """Serve a request, or follow the lifespan of the ASGI server."""
        if scope["type"] == "lifespan":
            await self._follow_lifespan(scope, receive, send)
        elif self._is_running:
            await self._routes(scope, receive, send)
        else:
            raise GoalwardError(
                "This McpApp is not running, since a mounted app is told of no lifespan. Give the "
                "outer app `lifespan=mcp_app.lifespan`, or enter that in the one that it has."
            )
