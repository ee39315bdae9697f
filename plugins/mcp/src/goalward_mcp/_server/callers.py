"""Who is making the current request, and what they may do."""

from typing import Any

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import principal_components

from goalward import Export, GoalwardError

_IDENTITY = ("client_id", "issuer", "subject")


class MissingScopes(GoalwardError):
    """The caller may not use this goal."""


def current_caller() -> dict[str, Any] | None:
    """What becomes `ctx.caller`. It is stored, so it has neither the token nor its other claims."""
    if (token := get_access_token()) is None:
        return None
    identity = dict(zip(_IDENTITY, principal_components(token), strict=True))
    return identity | {"scopes": sorted(token.scopes)}


def caller_name() -> str:
    """How the journal names the caller, beside an answer."""
    caller = current_caller()
    name = caller and (caller["subject"] or caller["client_id"])
    return f"MCP caller {name!r}" if name else "the MCP caller"


def require_scopes(export: Export) -> None:
    """Refuse a caller who lacks any of a goal's scopes, as one with no token does."""
    caller = current_caller()
    missing = ", ".join(s for s in export.scopes if not caller or s not in caller["scopes"])
    if missing:
        cause = "your token lacks" if caller else "only a caller with a token, over HTTP, can have"
        raise MissingScopes(f"{export.name} needs scopes that {cause}: {missing}.")
