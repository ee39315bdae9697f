"""`goalward login` and `goalward logout`."""

import asyncio
from typing import Annotated

import typer

from goalward import Settings
from goalward.commands import command, open_targets
from goalward_mcp._client.servers import Servers
from goalward_mcp._client.variables import Expanded

login_app = typer.Typer(add_completion=False, rich_markup_mode=None)
logout_app = typer.Typer(add_completion=False, rich_markup_mode=None)

_Server = Annotated[str, typer.Argument(metavar="SERVER", help="An MCP server's name, or its URL.")]
_Targets = Annotated[
    list[str] | None,
    typer.Option("--target", "-t", metavar="TARGET", help="A file that defines the server."),
]


@login_app.command()
def login(
    server: _Server,
    scopes: Annotated[
        list[str] | None,
        typer.Option("--scope", metavar="SCOPE", help="A further scope to ask for. Repeatable."),
    ] = None,
    no_open: Annotated[
        bool, typer.Option("--no-open", help="Only print the address. Open no browser.")
    ] = False,
    targets: _Targets = None,
) -> None:
    """Sign in to an MCP server with OAuth."""
    with command() as output:
        found, wanted = _find(server, targets), " ".join(scopes or ()).split()
        from goalward_mcp._client.login import log_in

        output.result(asyncio.run(log_in(found, wanted, opens_browser=not no_open)), None)


@logout_app.command()
def logout(server: _Server, targets: _Targets = None) -> None:
    """Delete and revoke your tokens for an MCP server."""
    with command() as output:
        found = _find(server, targets)
        from goalward_mcp._client.login import log_out

        output.result(asyncio.run(log_out(found)), None)


def _find(server: str, targets: list[str] | None) -> Expanded:
    servers = Servers.in_settings(Settings())
    if targets or server not in servers.entries:
        # Loading targets and plugins declares the servers that they give to `mcp_group`.
        _ = open_targets(targets, store=":memory:").plugins
    return servers.to_sign_in_to(server)
