"""Finds the caller behind a bearer token."""

import asyncio
import logging
from hmac import compare_digest
from typing import Any

from goalward.serving._access import Access, Jwt
from goalward.serving._callers import Caller, make_caller

# None has a shared secret, so a public key can never be used to sign.
_ALGORITHMS = [
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
_KEY_FETCH_SECONDS = 10
_log = logging.getLogger("goalward.serving")


class KeysUnreadable(Exception):
    """The issuer's keys can't be had, so no JWT can be judged."""


class Verifier:
    """Accepts the static tokens of the settings, and their issuer's JWTs."""

    def __init__(self, access: Access) -> None:
        self._callers = access.callers
        self._issuer = _Issuer(access.jwt) if access.jwt else None

    async def caller(self, token: str) -> Caller | None:
        """Whose token it is, or `None` if it is not valid."""
        for name, caller in self._callers.items():
            if compare_digest(token.encode(), caller.token.get_secret_value().encode()):
                return make_caller(name, None, name, caller.scopes)
        return await asyncio.to_thread(self._issuer.caller, token) if self._issuer else None


class _Issuer:
    def __init__(self, settings: Jwt) -> None:
        import jwt

        self._settings = settings
        self._keys = jwt.PyJWKClient(settings.jwks_url, timeout=_KEY_FETCH_SECONDS)

    def caller(self, token: str) -> Caller | None:
        import jwt

        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token),
                algorithms=_ALGORITHMS,
                issuer=self._settings.issuer,
                audience=self._settings.audience,
                options={"require": ["exp", "iss", "aud", "sub"], "verify_iat": False},
            )
        except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, OSError, ValueError) as error:
            _log.error("The keys at %s can't be read: %s", self._settings.jwks_url, error)
            raise KeysUnreadable from None
        except jwt.PyJWTError as error:
            # The message may quote parts of the token.
            _log.warning("A token was refused: %s", type(error).__name__)
            return None
        client_id = str(claims.get("client_id") or claims.get("azp") or claims["sub"])
        scopes = _scopes(claims.get("scope") or claims.get("scp"))
        return make_caller(client_id, claims["iss"], claims["sub"], scopes)


def _scopes(claim: Any) -> list[str]:
    listed = claim.split() if isinstance(claim, str) else claim
    return [scope for scope in listed if isinstance(scope, str)] if isinstance(listed, list) else []
