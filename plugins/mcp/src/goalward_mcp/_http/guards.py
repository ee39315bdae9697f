"""What every HTTP request passes, whichever transport it is for."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from goalward_mcp._http.settings import Serving, is_loopback

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


class Gate:
    """Checks Host and Origin. With no authentication, it also turns other machines away."""

    def __init__(self, app: ASGIApp, serving: Serving) -> None:
        self._app, self._authenticates = app, serving.authenticates
        hosts = [*_LOOPBACK, *serving.allowed_hosts]
        hosts += [] if _is_every_address(serving.host) else [serving.url_host]
        hosts += [urlsplit(serving.jwt.audience).netloc] if serving.jwt else []
        origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in _LOOPBACK]
        self._headers = TransportSecurityMiddleware(
            TransportSecuritySettings(
                allowed_hosts=_on_any_port(hosts),
                allowed_origins=[*_on_any_port(origins), *serving.allowed_origins],
            )
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, request: Request) -> Response | None:
        # A mounted app doesn't choose its address, and a client can send any Host that it likes.
        if not self._authenticates and request.client and _is_elsewhere(request.client.host):
            return PlainTextResponse(
                "This server has no authentication, so it serves only its own machine.", 403
            )
        return await self._headers.validate_request(request)


def _on_any_port(names: list[str]) -> list[str]:
    return [entry for name in names if name for entry in (name, f"{name}:*")]


def _is_every_address(host: str) -> bool:
    try:
        return ip_address(host).is_unspecified
    except ValueError:
        return not host


def _is_elsewhere(peer: str) -> bool:
    try:
        ip_address(peer)
    except ValueError:  # An in-process client has no address.
        return False
    return not is_loopback(peer)
