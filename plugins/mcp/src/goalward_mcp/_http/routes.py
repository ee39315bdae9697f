"""The HTTP transports, behind their guards."""

from typing import Any

from mcp.server import Server
from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.routes import build_resource_metadata_url, create_protected_resource_routes
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from pydantic import AnyHttpUrl
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from goalward import Platform
from goalward_mcp._http.guards import Gate
from goalward_mcp._http.settings import Serving
from goalward_mcp._http.tokens import Verifier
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
    server: Server[Any], serving: Serving, *, stateless: bool, sse: bool
) -> tuple[ASGIApp, StreamableHTTPSessionManager]:
    """The app, and the manager that has to be running while it serves."""
    sessions = StreamableHTTPSessionManager(
        server, stateless=stateless, max_request_body_size=serving.max_request_bytes
    )
    endpoints: dict[str, ASGIApp] = {"/mcp": StreamableHTTPASGIApp(sessions)}
    if sse:
        old = _OldTransport(server, serving)
        endpoints |= {"/sse": old, "/messages": old}
    routes, metadata_url = _metadata(serving)
    middleware = [Middleware(Gate, serving)]
    if serving.authenticates:
        endpoints = {
            path: RequireAuthMiddleware(app, [], metadata_url) for path, app in endpoints.items()
        }
        middleware += [
            Middleware(
                AuthenticationMiddleware,
                BearerAuthBackend(Verifier(serving)),
                on_error=lambda _, error: PlainTextResponse(str(error), 503),
            ),
            Middleware(AuthContextMiddleware),
        ]
    methods = {"/sse": ["GET"], "/messages": ["POST"]}
    routes += [Route(path, app, methods=methods.get(path)) for path, app in endpoints.items()]
    return Starlette(routes=routes, middleware=middleware), sessions


def _metadata(serving: Serving) -> tuple[list[Route], AnyHttpUrl | None]:
    """Tell clients which issuer to ask for a token, if the audience is our URL."""
    if not (serving.jwt and serving.jwt.audience.startswith(("http://", "https://"))):
        return [], None
    # As text, the issuer keeps its spelling. Parsed first, it would gain a slash.
    issuer: Any = serving.jwt.issuer
    resource = AnyHttpUrl(serving.jwt.audience)
    routes = create_protected_resource_routes(resource, [issuer])
    return routes, build_resource_metadata_url(resource)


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
