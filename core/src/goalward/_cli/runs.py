"""`goalward runs`."""

import asyncio
from typing import Annotated

import typer

from goalward._cli import options, stored
from goalward._cli.narration import local_time
from goalward._cli.output import command, say, table
from goalward._registry.settings import Settings
from goalward._stores.protocol import Summary


def runs(
    status: Annotated[
        str | None, typer.Option("--status", metavar="STATUS", help="Only runs in this status.")
    ] = None,
    limit: Annotated[
        int, typer.Option("--limit", metavar="N", min=1, max=10**9, help="How many to list.")
    ] = 20,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """List the latest runs."""

    async def read() -> list[Summary]:
        wanted = None if status is None else options.read_status(status)
        async with stored.open_store(store) as platform:
            return await platform.summaries(wanted, limit=limit + 1)

    with command(as_json) as output:
        found = asyncio.run(read())
        shown, has_more = found[:limit], len(found) > limit
        described = [run._asdict() | {"updated_at": run.updated_at.isoformat()} for run in shown]
        for run in described:
            del run["caller_key"]
        output.result(runs_table(shown) if shown else None, {"runs": described, "more": has_more})
        if as_json:
            return
        if not shown:
            kind = f"{status.upper()} " if status else ""
            say(f"There are no {kind}runs in {Settings().redact(stored.store_in_use(store))}.")
        if any(run.is_cut_off for run in shown):
            say("The process of a cut-off run has gone. `goalward resume` goes on with it.")
        if has_more:
            say("There are more. Raise --limit, or choose a --status.")


def runs_table(found: list[Summary]) -> str:
    """A row for each run."""
    rows = [("RUN", "AGENT", "STATUS", "UPDATED")]
    rows += [
        (run.id, run.agent, run.status + " (cut off)" * run.is_cut_off, local_time(run.updated_at))
        for run in found
    ]
    return table(rows)
