"""`goalward cancel`."""

import asyncio
from typing import Any

import typer

from goalward._cli import options, stored
from goalward._cli.driving import require_code
from goalward._cli.output import EXIT_CODES, command
from goalward._cli.reporting import describe_run
from goalward._cli.show import was_cut_off
from goalward._declarations.vocabulary import Status
from goalward._engine.changes import has_anything_to_undo
from goalward._execution.snapshot import Run


def cancel(
    run_id: stored.RunId,
    targets: stored.Targets = None,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """End a run and its subagents for good, and undo their steps. Only that needs their code."""

    async def end() -> Run[Any]:
        async with stored.open_store(store) as platform:
            run = await platform.get(await stored.find_run(platform, run_id))
            is_driven = run.status is Status.RUNNING and not await was_cut_off(platform, run.id)
            if is_driven or platform._runner.has_workers or not has_anything_to_undo(run._tree):
                return await platform.cancel(run.id)
        async with stored.open_platform(targets, None, store) as platform:
            require_code(platform, run, targets)
            return await platform.cancel(run.id)

    with command(as_json) as output:
        run = asyncio.run(end())
        output.result(outcome_of_cancelling(run), describe_run(run))
        raise typer.Exit(0 if run._tree.is_final else EXIT_CODES[Status.FAILED])


def outcome_of_cancelling(run: Run[Any]) -> str:
    """How a run stands, with what was undone and what is left."""
    if run.status is Status.CANCELLED or run.undone or not run._tree.is_final:
        return run.reason or f"The run {run.id} is {run.status}."
    return f"The run {run.id} had already ended as {run.status}, and stays so."
