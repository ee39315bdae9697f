"""Runs the server in this process until it is told to stop."""

import signal
import socket
from io import TextIOWrapper
from typing import Any, TextIO

import anyio
import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server

from goalward import GoalwardError
from goalward_mcp._http.app import McpApp

_BACKLOG = 2048
_SECONDS_TO_FINISH = 5
# Longer than clients keep an idle connection, so that none is closed just as a call is sent on it.
_KEEP_ALIVE_SECONDS = 120


async def serve_stdio(server: Server[Any], stdout: TextIO) -> None:
    """Serve until stdin is closed."""
    if isinstance(stdout, TextIOWrapper):
        stdout.reconfigure(encoding="utf-8", newline="\n")
    # Python would wait for the thread that reads stdin. Stored runs survive an abrupt end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    async with stdio_server(stdout=anyio.wrap_file(stdout)) as (read, write):
        await server.run(read, write, server.create_initialization_options())


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise GoalwardError(
            f"Can't listen on {host}, port {port}: {error.strerror}. Give another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def serve_http(app: McpApp, listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM."""
    config = uvicorn.Config(
        app,
        lifespan="on",
        log_config=None,  # Its default would switch on loggers that the command has switched off.
        ws="none",
        log_level="warning",
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    # Uvicorn raises the signal again once it has stopped, which would leave the platform unclosed.
    before = {n: signal.signal(n, server.handle_exit) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        await server.serve([listener])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
