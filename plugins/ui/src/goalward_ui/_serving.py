"""Serves the page on loopback until the process is told to stop."""

import secrets
import threading
import webbrowser
from contextlib import aclosing, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from goalward import Platform, serving
from goalward.commands import Output, say, settings_of
from goalward_ui._app import build_app
from goalward_ui._drafts import Drafts, folder_for
from goalward_ui._inbox.index import Index

_LOOPBACK = "127.0.0.1"
_NOTICE = "Whoever has this address can answer questions and start runs. Ctrl-C stops."
_UVICORN = {"lifespan": "off", "proxy_headers": False, "timeout_graceful_shutdown": 3}


async def serve(platform: Platform, port: int, output: Output, *, opens_browser: bool) -> None:
    """Print the page's address, serve it until SIGINT or SIGTERM, and close the platform."""
    token = secrets.token_urlsafe(24)
    async with platform, aclosing(Index(platform)) as index:
        await platform.summaries(limit=1)  # A bad store should stop start-up, not each request.
        # With no agents it could take up no run, and would only log each of them.
        async with platform.working(remote=False) if platform.agents else nullcontext():
            with TemporaryDirectory() as private:

                def announce(base: str) -> None:
                    url = f"{base}/{token}/"
                    say(_NOTICE)
                    output.result(url, None)
                    if opens_browser:
                        _open_browser(url, Path(private))

                drafts = Drafts(folder_for(settings_of(platform).store or "") or Path(private))
                index.begin()
                app = build_app(platform, index, drafts, token)
                await serving.serve(app, _LOOPBACK, port, announce, **_UVICORN)


def _open_browser(url: str, private_folder: Path) -> None:
    """Other users can read a browser's command line, so it is given a file that redirects."""
    page = private_folder / "goalward.html"
    page.write_text(f'<meta http-equiv="refresh" content="0;url={url}">', "utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
