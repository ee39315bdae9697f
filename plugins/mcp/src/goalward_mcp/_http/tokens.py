"""Finds the caller behind a bearer token."""

import asyncio
import logging
from hmac import compare_digest
from typing import Any

import jwt
from mcp.server.auth.provider import AccessToken
from starlette.authentication import AuthenticationError

from goalward_mcp._http.settings import Serving

# None has a shared secret, so a public key can never be used to sign.
_ALGORITHMS = [
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
_KEY_FETCH_SECONDS = 10
_log = logging.getLogger("goalward.mcp")


class Verifier:
    """Accepts the static tokens of the settings, and their issuer's JWTs."""

    def __init__(self, serving: Serving) -> None:
        self._callers, self._issuer = serving.callers, serving.jwt
        self._keys = serving.jwt and jwt.PyJWKClient(
            serving.jwt.jwks_url, timeout=_KEY_FETCH_SECONDS
        )

    async def verify_token(self, token: str) -> AccessToken | None:
        """The caller, or `None`. The token itself is left out, so nothing can pass it on."""
        for name, caller in self._callers.items():
            if compare_digest(token.encode(), caller.token.get_secret_value().encode()):
                return AccessToken(token="", client_id=name, subject=name, scopes=caller.scopes)
        return await asyncio.to_thread(self._verify_jwt, token) if self._issuer else None

    def _verify_jwt(self, token: str) -> AccessToken | None:
        assert self._issuer
        assert self._keys
        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token),
                algorithms=_ALGORITHMS,
                issuer=self._issuer.issuer,
                audience=self._issuer.audience,
                options={"require": ["exp", "iss", "aud", "sub"], "verify_iat": False},
            )
        except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, OSError, ValueError) as error:
            _log.error("The keys at %s can't be read: %s", self._issuer.jwks_url, error)
            raise AuthenticationError("The issuer's keys can't be read. Try again later.") from None
        except jwt.PyJWTError as error:
            # The message may quote parts of the token.
            _log.warning("A token was refused: %s", type(error).__name__)
            return None
        return AccessToken(
            token="",
            client_id=str(claims.get("client_id") or claims.get("azp") or claims["sub"]),
            subject=claims["sub"],
            scopes=_scopes(claims.get("scope") or claims.get("scp")),
            expires_at=int(claims["exp"]),
            claims={"iss": claims["iss"]},
        )


def _scopes(claim: Any) -> list[str]:
    listed = claim.split() if isinstance(claim, str) else claim
    return [scope for scope in listed if isinstance(scope, str)] if isinstance(listed, list) else []
