"""A platform's exported goals as an MCP server, on any transport. It imports the SDK."""

from goalward_mcp._server.building import build_server

__all__ = ["build_server"]
