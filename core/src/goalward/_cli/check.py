"""`goalward check`."""

from dataclasses import asdict

import typer

from goalward._cli import options, targets
from goalward._cli.inputs import read_inputs
from goalward._cli.output import command
from goalward._declarations.compiler import blueprint_of


def check(
    target: options.Target,
    text: options.Text = None,
    inputs: options.Inputs = None,
    goal: options.Goal = None,
    models: options.Models = None,
    planner: options.Planner = None,
    as_json: options.Json = False,
) -> None:
    """Report what is wrong or odd about agents. Given inputs, check that they reach the goal."""
    with command(as_json) as output:
        loaded = targets.load(target)
        platform = loaded.platform(models)
        checked = list(loaded.meant)
        if text is None and not inputs and not goal:
            found = [
                f for agent in loaded.meant.values() for f in platform.check(agent, planner=planner)
            ]
        else:
            agent = loaded.one(goal)
            checked = [blueprint_of(agent).name]
            given = read_inputs(blueprint_of(agent), text, inputs, goal)
            found = platform.check(agent, *given, goal=goal, planner=planner)
        findings = list(dict.fromkeys(found))
        lines = list(map(str, findings))
        if all(finding.level == "info" for finding in findings):
            lines.append(f"Nothing is wrong with {', '.join(checked)}.")
        output.result("\n".join(lines), {"findings": list(map(asdict, findings))})
        raise typer.Exit(int(any(finding.level == "error" for finding in findings)))
