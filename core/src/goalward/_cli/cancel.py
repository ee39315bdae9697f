"""`goalward cancel`."""

import asyncio
from typing import Any

from goalward._cli import options, stored
from goalward._cli.output import command
from goalward._cli.reporting import describe_run
from goalward._declarations.vocabulary import Status
from goalward._execution.snapshot import Run


def cancel(run_id: stored.RunId, store: stored.Store = None, as_json: options.Json = False) -> None:
    """End a run and its subagents for good. It needs none of the agent's code."""

    async def end() -> Run[Any]:
        async with stored.open_store(store) as platform:
            return await platform.cancel(await stored.find_run(platform, run_id))

    with command(as_json) as output:
        run = asyncio.run(end())
        if run.status is Status.CANCELLED:
            text = run.reason
        else:
            text = f"The run {run.id} had already ended as {run.status}, and stays so."
        output.result(text, describe_run(run))
