"""`goalward check`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from goalward._analysis.lock import DEFAULT_LOCK
from goalward._cli import options, targets
from goalward._cli.inputs import read_inputs
from goalward._cli.output import command
from goalward._cli.reach import report_reach
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import GoalwardError


def check(
    target: options.Target,
    text: options.Text = None,
    inputs: options.Inputs = None,
    goal: options.Goal = None,
    models: options.Models = None,
    planner: options.Planner = None,
    reach: Annotated[
        bool, typer.Option("--reach", help="List all that each exported goal can get to.")
    ] = False,
    lock: Annotated[bool, typer.Option("--lock", help="Pin that list in the lock file.")] = False,
    locked: Annotated[
        bool, typer.Option("--locked", help="Fail if it has more than the lock file.")
    ] = False,
    lock_file: Annotated[
        Path, typer.Option("--lock-file", metavar="PATH", help="The lock file.")
    ] = Path(DEFAULT_LOCK),
    as_json: options.Json = False,
) -> None:
    """Report what is wrong or odd about agents. Given inputs, check that they reach the goal."""
    with command(as_json) as output:
        if reach or lock or locked:
            if text is not None or inputs or goal or planner:
                raise GoalwardError(
                    "The reach is that of every exported goal, as it is served. "
                    "Leave out TEXT, --input, --goal and --planner."
                )
            report_reach(output, target, models, lock_file, lock=lock, locked=locked)
            return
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
