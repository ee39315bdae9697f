"""Tells an OAuth client where to get a token, and with which scopes (RFC 9728 and RFC 6750)."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from pydantic import AnyHttpUrl

from goalward.serving._access import Jwt

_WELL_KNOWN = "/.well-known/oauth-protected-resource"
# OAuth has no way to ask for any other scope, and a header can't carry one.
_OAUTH_SCOPE = re.compile(r"[!#-\[\]-~]+")


class Discovery:
    """A server's metadata and challenges. It has metadata only if its JWT audience is its URL."""

    def __init__(self, jwt: Jwt | None, scopes: Iterable[str]) -> None:
        self.scopes = _nameable(jwt.scopes if jwt and jwt.scopes is not None else sorted(scopes))
        self.path: str | None = None
        self.metadata: dict[str, Any] = {}
        self._url = ""
        if jwt and jwt.audience.startswith(("http://", "https://")):
            resource = AnyHttpUrl(jwt.audience)
            path = _WELL_KNOWN if resource.path == "/" else f"{_WELL_KNOWN}{resource.path}"
            self.path = unquote(path)
            self._url = "/".join(str(resource).split("/")[:3]) + path
            # A client asks for a token for `resource`, so it is spelt exactly as the audience is.
            self.metadata = {
                "resource": jwt.audience,
                "authorization_servers": [jwt.issuer],
                "bearer_methods_supported": ["header"],
                **({"scopes_supported": self.scopes} if self.scopes else {}),
            }

    def challenge(self, error: str, scopes: Iterable[str]) -> str:
        """A `WWW-Authenticate` header. It needs at least one parameter."""
        named = " ".join(_nameable(scopes))
        parameters = {"error": error, "resource_metadata": self._url, "scope": named}
        given = [f'{name}="{value}"' for name, value in parameters.items() if value]
        return "Bearer " + ", ".join(given or ['realm="goalward"'])


def _nameable(scopes: Iterable[str]) -> list[str]:
    return [scope for scope in dict.fromkeys(scopes) if _OAUTH_SCOPE.fullmatch(scope)]
