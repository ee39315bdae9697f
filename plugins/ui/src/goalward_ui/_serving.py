"""Serves the page on loopback until the process is told to stop."""

import secrets
import signal
import socket
import threading
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from goalward import GoalwardError, Platform
from goalward.commands import Output, say
from goalward_ui._app import build_app

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 3


async def serve(platform: Platform, port: int, output: Output, *, opens_browser: bool) -> None:
    """Print the page's address, serve it until SIGINT or SIGTERM, and close the platform."""
    token = secrets.token_urlsafe(24)
    async with platform:
        await platform.summaries(limit=1)  # A bad store should stop start-up, not each request.
        config = uvicorn.Config(
            build_app(platform, token),
            lifespan="off",
            ws="none",
            log_config=None,  # Its own would undo how the command has set up logging.
            log_level="warning",
            access_log=False,  # Every path has the token.
            proxy_headers=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        server = uvicorn.Server(config)
        # Uvicorn raises the signal again once it has stopped, which would leave the platform open.
        before = {n: signal.signal(n, server.handle_exit) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            with _listen(port) as listener, TemporaryDirectory() as folder:
                url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/"
                say("Whoever has this address can answer questions and start runs. Ctrl-C stops.")
                output.result(url, None)
                if opens_browser:
                    _open_browser(url, Path(folder))
                await server.serve([listener])
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise GoalwardError(
            f"Can't listen on port {port}: {error.strerror}. Give another --port, or none."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open_browser(url: str, private_folder: Path) -> None:
    """Other users can read a browser's command line, so it is given a file that redirects."""
    page = private_folder / "goalward.html"
    page.write_text(f'<meta http-equiv="refresh" content="0;url={url}">', "utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
