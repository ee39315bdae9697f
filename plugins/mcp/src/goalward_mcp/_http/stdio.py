"""Runs the server on this process's stdin and stdout."""

import signal
from io import TextIOWrapper
from typing import Any, TextIO

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def serve_stdio(server: Server[Any], stdout: TextIO) -> None:
    """Serve until stdin is closed."""
    if isinstance(stdout, TextIOWrapper):
        stdout.reconfigure(encoding="utf-8", newline="\n")
    # Python would wait for the thread that reads stdin. Stored runs survive an abrupt end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    async with stdio_server(stdout=anyio.wrap_file(stdout)) as (read, write):
        await server.run(read, write, server.create_initialization_options())
