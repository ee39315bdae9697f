"""Runs an ASGI app in this process until it is told to stop."""

import errno
import signal
import socket
from collections.abc import Callable
from typing import Any

from goalward._declarations.errors import GoalwardError
from goalward.serving._access import in_a_url
from goalward.serving._asgi import App

_BACKLOG = 2048
_UVICORN: dict[str, Any] = {
    "ws": "none",
    "log_config": None,  # Its default would undo how the command has set up logging.
    "log_level": "warning",
    "access_log": False,  # A path may hold a secret.
    "backlog": _BACKLOG,
    # Longer than clients keep an idle connection, so that none is closed just as it is used.
    "timeout_keep_alive": 120,
    "timeout_graceful_shutdown": 5,
}


async def serve(
    app: App, host: str, port: int, on_listening: Callable[[str], None], **options: Any
) -> None:
    """Serve an app until SIGINT or SIGTERM. Port 0 takes any that is free.

    `on_listening` is given the server's base URL. `options` are those of `uvicorn.Config`.
    """
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(app, **_UVICORN | options))
    # Uvicorn raises the signal again once it has stopped, which would leave the platform open.
    before = {n: signal.signal(n, server.handle_exit) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        with _listen(host, port) as listener:
            on_listening(f"http://{in_a_url(host)}:{listener.getsockname()[1]}")
            await server.serve([listener])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        is_the_port = error.errno in (errno.EADDRINUSE, errno.EACCES)
        option = "--port" if is_the_port else "--host"
        raise GoalwardError(
            f"Can't listen on {host}, port {port}: {error.strerror}. Give another {option}."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
