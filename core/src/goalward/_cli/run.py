"""`goalward run`."""

import asyncio

import typer

from goalward._cli import options, targets
from goalward._cli.inputs import how_to_give, read_inputs
from goalward._cli.output import EXIT_CODES, MISTAKE, command
from goalward._cli.reporting import report
from goalward._cli.watching import watch
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.vocabulary import Status

_CODES = ", ".join(f"{code} {status}" for status, code in EXIT_CODES.items())
EPILOG = f"Exit codes: {_CODES}; {MISTAKE} for a mistake in the command, its inputs or settings."


def run(
    target: options.Target,
    text: options.Text = None,
    inputs: options.Inputs = None,
    goal: options.Goal = None,
    models: options.Models = None,
    planner: options.Planner = None,
    as_json: options.Json = False,
) -> None:
    """Run an agent, and print its result."""
    with command(as_json) as output:
        loaded = targets.load(target)
        agent = loaded.one(goal)
        given = read_inputs(blueprint_of(agent), text, inputs, goal)

        async def to_the_end() -> int:
            async with loaded.platform(models) as platform:
                started = await platform.start(agent, *given, goal=goal, planner=planner)
                await watch(platform.events(started.id))
                ended = await platform.wait(started.id)
            lacks_input = ended.status is Status.STUCK and not given
            return report(
                ended, output, how_to_give(blueprint_of(agent), goal) if lacks_input else ""
            )

        raise typer.Exit(asyncio.run(to_the_end()))
