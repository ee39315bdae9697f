"""`goalward prune`."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from goalward._cli import options, stored
from goalward._cli.output import command
from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Status
from goalward._journal.wording import listed
from goalward._kernel.state import FINAL

_MOST_DAYS = 36_500


def prune(
    days: Annotated[
        float, typer.Option("--days", metavar="N", help="Keep the runs of the last N days.")
    ] = 30,
    statuses: Annotated[
        list[str] | None,
        typer.Option(
            "--status",
            metavar="STATUS",
            help="Delete these instead of completed, cancelled and declined runs. Repeatable.",
        ),
    ] = None,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """Delete old runs that have ended. Waiting and running ones always stay."""
    with command(as_json) as output:
        chosen = list(dict.fromkeys(map(options.read_status, statuses or FINAL)))
        if Status.WAITING in chosen or Status.RUNNING in chosen:
            raise GoalwardError("A waiting or running run is never pruned. Cancel it first.")
        if not 0 <= days <= _MOST_DAYS:
            raise GoalwardError(f"--days takes a number from 0 to {_MOST_DAYS}, not {days:g}.")

        async def delete() -> list[str]:
            async with stored.open_store(store) as platform:
                return await platform._runner.prune(chosen, datetime.now(UTC) - timedelta(days))

        gone = asyncio.run(delete())
        output.result(
            f"Deleted {len(gone)} run{'s' * (len(gone) != 1)} that had been "
            f"{listed(chosen, 'or')} for over {days:g} day{'s' * (days != 1)}.",
            {"pruned": gone},
        )
