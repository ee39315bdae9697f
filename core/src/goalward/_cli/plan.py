"""`goalward plan`."""

import asyncio
from typing import Annotated

import typer

from goalward._cli import options, targets
from goalward._cli.inputs import how_to_give, read_inputs
from goalward._cli.output import command
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import NoPlan
from goalward.planning import Plan


def plan(
    target: options.Target,
    text: options.Text = None,
    inputs: options.Inputs = None,
    goal: options.Goal = None,
    models: options.Models = None,
    planner: options.Planner = None,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid flowchart.")] = False,
    why: Annotated[
        str | None, typer.Option("--why", metavar="STEP", help="Say why a step is in or out.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print the plan that a run would start on. No action runs."""
    with command(as_json) as output:
        loaded = targets.load(target)
        agent = loaded.one(goal)
        given = read_inputs(blueprint_of(agent), text, inputs, goal)

        async def find() -> tuple[Plan, str | None]:
            async with loaded.platform(models) as platform:
                found = await platform.plan(agent, *given, goal=goal, planner=planner)
                return found, why and await platform._why(
                    why, agent, *given, goal=goal, planner=planner
                )

        try:
            found, reason = asyncio.run(find())
        except NoPlan as error:
            advice = "" if given else f"\n{how_to_give(blueprint_of(agent), goal)}"
            raise NoPlan(f"{error}{advice}") from None
        data = (
            found.to_dict() | {"mermaid": found.to_mermaid()} | ({"why": reason} if reason else {})
        )
        text = f"{found}\n{reason}" if reason else str(found)
        comments = [f"    %% {line}" for line in (reason or "").splitlines()]
        chart = "\n".join([found.to_mermaid().rstrip(), *comments])
        output.result(chart if mermaid else text, data)
