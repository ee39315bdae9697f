"""`goalward worker`."""

import asyncio
import signal
from contextlib import suppress
from typing import Annotated

import typer

from goalward._cli.options import Models
from goalward._cli.output import command, say
from goalward._cli.stored import Store, open_targets, settings_of
from goalward._declarations.errors import GoalwardError
from goalward._engine.local.runner import LocalRunner
from goalward._platform.platform import Platform

_GRACE_SECONDS = 20


def worker(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGET", help="file.py, file.py:Agent or module:Agent."),
    ] = None,
    models: Models = None,
    store: Store = None,
) -> None:
    """Fire a store's timers and take up its cut-off runs; on Temporal, do all its work."""
    with command():
        platform = open_targets(targets, models, store)
        if not platform.agents:
            raise GoalwardError("A worker needs agents. Name the file or module that has them.")
        if settings_of(platform).store in (None, ":memory:"):
            raise GoalwardError(
                "No other process can reach a store in memory, so it has no use for a worker. "
                "Name a file or a URL with --store."
            )
        asyncio.run(_work(platform))


async def _work(platform: Platform) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    signals = (signal.SIGINT, signal.SIGTERM)
    async with platform, platform.working():
        with suppress(NotImplementedError):  # On Windows, Ctrl-C cancels this task instead.
            for number in signals:
                loop.add_signal_handler(number, stop.set)
        say(f"Working for {', '.join(platform.agents)} on {settings_of(platform).store}.")
        await stop.wait()
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        say("Letting the steps under way end. Signal again to leave them to another worker.")
        if isinstance(runner := platform._runner, LocalRunner):
            with suppress(TimeoutError):
                await asyncio.wait_for(runner.settled(), _GRACE_SECONDS)
