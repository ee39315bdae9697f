"""MCP in both directions. The SDK is slow to import, so nothing here imports it until it is used."""

from goalward import hookimpl


@hookimpl
def goalward_commands() -> dict[str, object]:
    """Offer the commands."""
    return {}
