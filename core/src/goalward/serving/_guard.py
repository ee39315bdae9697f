"""What every HTTP request passes before it reaches an app."""

import logging
from collections.abc import Awaitable, Callable, Collection, Iterable
from ipaddress import ip_address

from goalward.serving._access import Access, is_loopback
from goalward.serving._asgi import App, Receive, Scope, Send, header, replaying, reply
from goalward.serving._callers import SCOPE_KEY, Caller
from goalward.serving._discovery import Discovery
from goalward.serving._tokens import KeysUnreadable, Verifier

_log = logging.getLogger("goalward.serving")


class _Refusal(Exception):
    def __init__(self, status: int, error: str, reason: str, challenge: str = "") -> None:
        self.status, self.body = status, {"error": error, "error_description": reason}
        self.headers = {"www-authenticate": challenge} if challenge else {}


class Guard:
    """ASGI middleware that checks a request's peer, Host, Origin, token, size and scopes.

    `scopes` are those that a client is told to ask for. `needs` takes an authenticated caller and
    the request's body, and gives the scopes that this request needs.
    """

    def __init__(
        self,
        app: App,
        access: Access,
        *,
        scopes: Iterable[str] = (),
        needs: Callable[[Caller, bytes], Awaitable[Collection[str]]] | None = None,
    ) -> None:
        access.refuse_exposure()
        self._app, self._access, self._needs = app, access, needs
        self._verifier, self._discovery = Verifier(access), Discovery(access.jwt, scopes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request, or pass it on with its caller. A WebSocket is always refused."""
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        try:
            self._check_source(scope)
            if scope["path"].removeprefix(scope.get("root_path", "")) == self._discovery.path:
                everyone = {"access-control-allow-origin": "*", "access-control-allow-headers": "*"}
                return await reply(send, 200, self._discovery.metadata, everyone)
            caller = await self._authenticate(scope) if self._access.authenticates else None
            if (body := await self._read_body(scope, receive)) is None:
                return None
            await self._check_scopes(caller, body)
        except _Refusal as refusal:
            return await reply(send, refusal.status, refusal.body, refusal.headers)
        return await self._app({**scope, SCOPE_KEY: caller}, replaying(body, receive), send)

    def _check_source(self, scope: Scope) -> None:
        access, peer = self._access, scope.get("client")
        # A mounted app doesn't choose its address, and a client can send any Host that it likes.
        if not access.authenticates and peer and _is_elsewhere(peer[0]):
            reason = "This server has no authentication, so it serves only its own machine."
            raise _Refusal(403, "invalid_peer", reason)
        if not access.allows_host(host := header(scope, b"host")):
            _log.warning("The Host %.100r was refused. It is not in allowed_hosts.", host)
            raise _Refusal(421, "invalid_host", "This Host is not in the server's allowed_hosts.")
        if (origin := header(scope, b"origin")) and not access.allows_origin(origin):
            _log.warning("The Origin %.100r was refused. It is not in allowed_origins.", origin)
            reason = "This Origin is not in the server's allowed_origins."
            raise _Refusal(403, "invalid_origin", reason)

    async def _authenticate(self, scope: Scope) -> Caller:
        scheme, _, token = header(scope, b"authorization").partition(" ")
        has_token = scheme.lower() == "bearer" and bool(token)
        try:
            caller = await self._verifier.caller(token) if has_token else None
        except KeysUnreadable:
            reason = "The issuer's keys can't be read. Try again later."
            raise _Refusal(503, "temporarily_unavailable", reason) from None
        if caller is None:
            # RFC 6750 has a challenge name an error only if a token was sent.
            error = "invalid_token" if has_token else ""
            challenge = self._discovery.challenge(error, self._discovery.scopes)
            reason = "This server needs a valid token, as Authorization: Bearer TOKEN."
            raise _Refusal(401, "invalid_token", reason, challenge)
        return caller

    async def _read_body(self, scope: Scope, receive: Receive) -> bytes | None:
        """The whole body, or `None` if the client has gone."""
        limit, declared = self._access.max_request_bytes, header(scope, b"content-length")
        body, is_too_large = bytearray(), declared.isdecimal() and float(declared) > limit
        while not is_too_large:
            message = await receive()
            if message["type"] != "http.request":
                return None
            body += message.get("body", b"")
            is_too_large = len(body) > limit
            if not (is_too_large or message.get("more_body")):
                return bytes(body)
        reason = f"A request may have up to {limit} bytes. The setting is max_request_bytes."
        raise _Refusal(413, "request_too_large", reason)

    async def _check_scopes(self, caller: Caller | None, body: bytes) -> None:
        if caller is None or self._needs is None:
            return
        needed = await self._needs(caller, body)
        if missing := [scope for scope in needed if scope not in caller["scopes"]]:
            reason = f"This request needs scopes that your token lacks: {', '.join(missing)}."
            challenge = self._discovery.challenge("insufficient_scope", needed)
            raise _Refusal(403, "insufficient_scope", reason, challenge)


def _is_elsewhere(peer: str) -> bool:
    try:
        ip_address(peer)
    except ValueError:  # An in-process client has no address.
        return False
    return not is_loopback(peer)
