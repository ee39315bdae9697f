"""MCP servers as tool groups. The SDK is imported only when a group is opened."""

from goalward_mcp._client.groups import mcp_group, tool_groups

__all__ = ["mcp_group", "tool_groups"]
