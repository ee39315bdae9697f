"""The HTTP transports, behind their guards."""

from typing import Any

from mcp.server import Server
from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from goalward import Platform
from goalward.serving import Guard, caller_of
from goalward_mcp._http.scopes import Scopes
from goalward_mcp._http.settings import Serving
from goalward_mcp._server import build_server


def server_for(platform: Platform, serving: Serving) -> Server[Any]:
    """The MCP server, on any transport."""
    return build_server(
        platform,
        name=serving.name,
        remote_approvals=serving.remote_approvals,
        max_runs=serving.max_runs,
        task_after=serving.task_after,
        task_only=serving.task_only,
    )


def guarded_routes(
    platform: Platform, serving: Serving, *, stateless: bool, sse: bool
) -> tuple[ASGIApp, StreamableHTTPSessionManager]:
    """The app, and the manager that has to be running while it serves."""
    server, scopes = server_for(platform, serving), Scopes(platform)
    sessions = StreamableHTTPSessionManager(
        server, stateless=stateless, max_request_body_size=serving.max_request_bytes
    )
    routes = [Route("/mcp", StreamableHTTPASGIApp(sessions))]
    if sse:
        old = _OldTransport(server, serving)
        routes += [Route("/sse", old, methods=["GET"]), Route("/messages", old, methods=["POST"])]
    app = _with_sdk_user(AuthContextMiddleware(Starlette(routes=routes)))
    return Guard(app, serving, scopes=scopes.all, needs=scopes.needed), sessions


def _with_sdk_user(app: ASGIApp) -> ASGIApp:
    """The SDK ties each session to the request's `user`, and tells handlers who that is."""

    async def with_user(scope: Scope, receive: Receive, send: Send) -> None:
        # An app that mounts this one may have a `user` of its own, who is no caller of ours.
        scope["user"] = None
        if caller := caller_of(scope):
            known = {part: caller[part] for part in ("client_id", "subject", "scopes")}
            token = AccessToken(token="", claims={"iss": caller["issuer"]}, **known)
            scope["user"] = AuthenticatedUser(token)
        await app(scope, receive, send)

    return with_user


class _OldTransport:
    """HTTP+SSE: one stream of events down, and a POST for each message up."""

    def __init__(self, server: Server[Any], serving: Serving) -> None:
        self._server = server
        self._transport = SseServerTransport(
            "/messages", max_request_body_size=serving.max_request_bytes
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "GET":
            await self._transport.handle_post_message(scope, receive, send)
            return
        async with self._transport.connect_sse(scope, receive, send) as (read, write):
            await self._server.run(read, write, self._server.create_initialization_options())
