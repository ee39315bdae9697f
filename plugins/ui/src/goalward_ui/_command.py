"""`goalward ui`."""

import asyncio
from typing import Annotated

import typer

from goalward.commands import Models, Store, command, open_targets

app = typer.Typer(add_completion=False, rich_markup_mode=None)


@app.command()
def ui(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGET", help="file.py, file.py:Agent or module:Agent."),
    ] = None,
    port: Annotated[
        int,
        typer.Option("--port", min=0, max=65535, metavar="PORT", help="By default, any free one."),
    ] = 0,
    no_open: Annotated[
        bool, typer.Option("--no-open", help="Only print the address. Open no browser.")
    ] = False,
    models: Models = None,
    store: Store = None,
) -> None:
    """Open a local page that shows agents, runs and questions."""
    with command() as output:
        from goalward_ui._serving import serve

        platform = open_targets(targets, models, store)
        opens_browser = output.is_interactive and not no_open
        asyncio.run(serve(platform, port, output, opens_browser=opens_browser))
