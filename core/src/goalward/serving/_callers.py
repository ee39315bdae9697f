"""Who made a request, and whether a run is theirs."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from goalward._declarations.errors import GoalwardError

Caller: TypeAlias = dict[str, Any]

SCOPE_KEY = "goalward.caller"
_IDENTITY = ("client_id", "issuer", "subject")


def make_caller(client_id: str, issuer: str | None, subject: str, scopes: Iterable[str]) -> Caller:
    """What becomes `ctx.caller`. It is stored, so it has neither the token nor its other claims."""
    return {"client_id": client_id, "issuer": issuer, "subject": subject, "scopes": sorted(scopes)}


def caller_of(scope: Mapping[str, Any]) -> Caller | None:
    """The caller of the request with this ASGI scope, or `None` with no authentication."""
    if SCOPE_KEY not in scope:
        raise GoalwardError("This request has passed no Guard. Wrap the app: Guard(app, access).")
    caller: Caller | None = scope[SCOPE_KEY]
    return caller


def is_same_caller(owner: object, caller: Caller | None) -> bool:
    """Whether a run's caller is this one. A renewed token, with other scopes, is the same one."""
    if caller is None or not isinstance(owner, dict):
        return caller is None and owner is None
    return all(owner.get(part) == caller[part] for part in _IDENTITY)
