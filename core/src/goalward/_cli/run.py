"""`goalward run`."""

from typing import Annotated

import typer

from goalward._cli import options, stored, targets
from goalward._cli.budgets import read_budget
from goalward._cli.driving import Session
from goalward._cli.hints import Hints
from goalward._cli.inputs import read_inputs
from goalward._cli.output import EXIT_CODES, MISTAKE, command
from goalward._declarations.compiler import blueprint_of

_CODES = ", ".join(f"{code} {status}" for status, code in EXIT_CODES.items())
EPILOG = f"Exit codes: {_CODES}; {MISTAKE} for a mistake in the command, its inputs or settings."


def run(
    target: options.Target,
    text: options.Text = None,
    inputs: options.Inputs = None,
    goal: options.Goal = None,
    models: options.Models = None,
    planner: options.Planner = None,
    limits: options.Limits = None,
    store: stored.Store = None,
    id: Annotated[
        str | None,
        typer.Option(
            "--id", metavar="ID", help="Name the run. The same request gives the same run."
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run an agent, and print its result."""
    with command(as_json) as output:
        loaded = targets.load(target)
        agent = loaded.one(goal)
        given = read_inputs(blueprint_of(agent), text, inputs, goal)

        where = stored.store_in_use(store)
        platform = loaded.platform(models, where)
        budget = read_budget(limits, platform._host.settings._core.budget)
        session = Session(platform, Hints([target], models, store), output)

        async def begin() -> None:
            if where == stored.DEFAULT_STORE:
                stored.prepare_default_store()
            started = await platform.start(
                agent, *given, goal=goal, planner=planner, budget=budget, id=id
            )
            session.id = started.id

        raise typer.Exit(session.drive(begin))
