"""`goalward shell`. Its parts are imported only when it starts."""

from typing import Annotated

import typer

from goalward._cli import options, stored
from goalward._cli.output import command


def shell(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGET…", help="file.py, file.py:Agent or module:Agent."),
    ] = None,
    models: options.Models = None,
    store: stored.Store = None,
) -> None:
    """Run agents from an interactive prompt."""
    from goalward._cli.shell.desk import Desk
    from goalward._cli.shell.loop import converse

    with command() as output, Desk(targets, models, store, output) as desk:
        raise typer.Exit(converse(desk))
