"""The arguments and options that commands share."""

from typing import Annotated

import typer

from goalward._declarations.errors import GoalwardError, suggest
from goalward._declarations.vocabulary import Status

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
Limits = Annotated[
    list[str] | None,
    typer.Option(
        "--budget",
        metavar="NAME=TOTAL",
        help="A limit for the whole run: actions, tokens, usd, seconds or depth. Repeatable.",
    ),
]


def read_status(word: str) -> Status:
    """The status that `--status` names, in any case."""
    name = word.upper().replace("-", "_")
    if name not in Status.__members__:
        raise GoalwardError(f"There is no status {word}. {suggest(name, Status.__members__)}")
    return Status[name]
