"""Waits for a run, telling the client how it goes."""

from typing import Any

from mcp.server import ServerRequestContext

from goalward_mcp._server.results import progress_in
from goalward_mcp._server.runs import Runs


async def follow(runs: Runs, ctx: ServerRequestContext[Any], id: str, after: int) -> None:
    """Return when the run stops. Progress is a place in the journal, so it only ever grows."""
    if (ctx.meta or {}).get("progress_token") is not None:
        async for event in runs.platform.events(id, after):
            if message := progress_in(event):
                await ctx.session.report_progress(event.seq, None, message)
    await runs.stopped(id)
