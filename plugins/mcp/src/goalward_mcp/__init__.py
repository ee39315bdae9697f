"""MCP in both directions. The SDK is slow to import, so it is imported only when it is used."""

from goalward import Settings, ToolGroup, hookimpl
from goalward_mcp._client import mcp_group, tool_groups
from goalward_mcp._http.app import McpApp

__all__ = ["McpApp", "mcp_group"]


@hookimpl
def goalward_tool_groups(settings: Settings) -> list[ToolGroup]:
    """Offer a group for each server in the settings."""
    return tool_groups(settings)


@hookimpl
def goalward_commands() -> dict[str, object]:
    """Offer `serve`, `tools`, `login` and `logout`."""
    from goalward_mcp._client.command import app as tools
    from goalward_mcp._client.login_commands import login_app, logout_app
    from goalward_mcp._http.command import app as serve

    return {"serve": serve, "tools": tools, "login": login_app, "logout": logout_app}
