"""What the client of a request has said that it can do."""

from typing import Any

from mcp.server import ServerRequestContext

from goalward_mcp._protocol import TASKS

MODERN = "2026-07-28"


def is_modern(ctx: ServerRequestContext[Any]) -> bool:
    """Whether its protocol has input-required results, in place of requests from the server."""
    return ctx.protocol_version >= MODERN


def has_tasks(ctx: ServerRequestContext[Any]) -> bool:
    """Whether a call may be answered with a task."""
    declared = ctx.session.client_capabilities
    return is_modern(ctx) and declared is not None and TASKS in (declared.extensions or {})


def can_fill_forms(ctx: ServerRequestContext[Any]) -> bool:
    """Whether a form can reach its user. A client that names no mode of elicitation means forms."""
    declared = ctx.session.client_capabilities
    modes = declared.elicitation if declared else None
    if modes is None or (modes.form is None and modes.url is not None):
        return False
    return is_modern(ctx) or ctx.session.can_send_request
