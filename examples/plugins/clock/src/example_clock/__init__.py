"""The tool group `clock`: an MCP server, ready to use once this package is installed."""

import sys

from goalward import ToolGroup, hookimpl
from goalward_mcp import mcp_group


@hookimpl
def goalward_tool_groups() -> list[ToolGroup]:
    args = ["-m", "mcp_server_time", "--local-timezone", "UTC"]
    return [mcp_group("clock", command=sys.executable, args=args, description="Time, in any zone")]
