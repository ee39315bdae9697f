"""`goalward worker`."""

import asyncio
import signal
from contextlib import suppress
from typing import Annotated

import typer

from goalward import GoalwardError, Platform
from goalward.commands import Models, Store, command, open_targets, say, settings_of
from goalward_temporal import working

app = typer.Typer(add_completion=False, rich_markup_mode=None)


@app.command()
def worker(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGET", help="file.py, file.py:Agent or module:Agent."),
    ] = None,
    models: Models = None,
    store: Store = None,
) -> None:
    """Do the work of a Temporal store's runs."""
    with command():
        platform = open_targets(targets, models, store)
        if not platform.agents:
            raise GoalwardError("A worker needs agents. Name the file or module that has them.")
        asyncio.run(_work(platform))


async def _work(platform: Platform) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    signals = (signal.SIGINT, signal.SIGTERM)
    async with platform, working(platform):
        with suppress(NotImplementedError):  # On Windows, Ctrl-C cancels this task instead.
            for number in signals:
                loop.add_signal_handler(number, stop.set)
        say(f"Working for {', '.join(platform.agents)} on {settings_of(platform).store}.")
        await stop.wait()
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        say("Letting the steps under way end. Signal again to leave them to another worker.")
