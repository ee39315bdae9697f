"""`goalward resume`."""

import typer

from goalward._cli import options, stored
from goalward._cli.budgets import read_budget
from goalward._cli.driving import Session
from goalward._cli.hints import Hints
from goalward._cli.inputs import read_inputs
from goalward._cli.output import command, say


def resume(
    run_id: stored.RunId,
    text: options.Text = None,
    inputs: options.Inputs = None,
    limits: options.Limits = None,
    targets: stored.Targets = None,
    models: options.Models = None,
    store: stored.Store = None,
    as_json: options.Json = False,
) -> None:
    """Go on with a run that is stuck, failed, over budget or cut off."""
    with command(as_json) as output:
        platform = stored.open_platform(targets, models, store)
        session = Session(platform, Hints(targets, models, store), output)

        async def begin() -> None:
            await go_on(session, await stored.find_run(platform, run_id), text, inputs, limits)

        raise typer.Exit(session.drive(begin))


async def go_on(
    session: Session, id: str, text: str | None, inputs: list[str] | None, limits: list[str] | None
) -> None:
    """Set a stored run going again, with the values of the options."""
    run = await session.take_up(id)
    has_inputs = text is not None or inputs
    given = read_inputs(session.blueprint(run), text, inputs) if has_inputs else []
    budget = read_budget(limits, run._tree.budget)
    await session.platform.resume(run.id, *given, budget=budget, wait=False)
    if run._tree.is_final:
        say(f"The run {run.id} had already ended.")
