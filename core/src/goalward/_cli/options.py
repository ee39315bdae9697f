"""The arguments and options that commands share."""

from typing import Annotated

import typer

Target = Annotated[
    str, typer.Argument(metavar="TARGET", help="file.py, file.py:Agent or module:Agent.")
]
Text = Annotated[
    str | None, typer.Argument(metavar="TEXT", help="What the user says: the agent's UserInput.")
]
Inputs = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        "-i",
        metavar="KEY=JSON",
        help="A value, by type or name: Type=JSON, name=text, KEY=@file, or @file for several.",
    ),
]
Goal = Annotated[
    str | None,
    typer.Option("--goal", metavar="NAME", help="The goal, output or type to reach, by its name."),
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        "-m",
        metavar="[ROLE=]PROVIDER:NAME",
        help="The model for a role, or the default.",
    ),
]
Planner = Annotated[
    str | None, typer.Option("--planner", metavar="NAME", help="Use this planner instead.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def roles(models: list[str] | None) -> dict[str, str]:
    """The roles that `--model` sets."""
    pairs = (
        m.split("=", 1) if "=" in m.partition(":")[0] else ("default", m) for m in models or ()
    )
    return {role: model for role, model in pairs}  # noqa: C416 - the pairs are of two types
