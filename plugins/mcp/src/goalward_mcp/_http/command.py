"""`goalward serve`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from goalward import GoalwardError, Platform
from goalward.commands import (
    Models,
    Output,
    Store,
    check_lock,
    command,
    open_targets,
    say,
    settings_of,
)
from goalward.serving import serve as serve_http
from goalward_mcp._http.app import McpApp
from goalward_mcp._http.settings import Serving, read_serving

app = typer.Typer(add_completion=False, rich_markup_mode=None)


@app.command()
def serve(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGET", help="file.py, file.py:Agent or module:Agent."),
    ] = None,
    http: Annotated[
        bool, typer.Option("--http", help="Speak Streamable HTTP at /mcp, instead of stdio.")
    ] = False,
    stateless: Annotated[
        bool, typer.Option("--stateless", help="Speak HTTP, and keep no sessions.")
    ] = False,
    sse: Annotated[
        bool, typer.Option("--sse", help="Speak HTTP, and the deprecated transport at /sse too.")
    ] = False,
    host: Annotated[
        str | None,
        typer.Option("--host", metavar="ADDRESS", help="Any but loopback needs authentication."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 takes any free port."),
    ] = None,
    remote_approvals: Annotated[
        bool | None,
        typer.Option(
            "--remote-approvals/--no-remote-approvals",
            help="Whether callers may approve, or only `goalward answer`.",
        ),
    ] = None,
    locked: Annotated[
        bool, typer.Option("--locked", help="Refuse to serve more than the lock file pins.")
    ] = False,
    lock_file: Annotated[
        Path | None,
        typer.Option("--lock-file", metavar="PATH", help="Be --locked, by this file."),
    ] = None,
    models: Models = None,
    store: Store = None,
) -> None:
    """Serve exported goals as MCP tools."""
    with command() as output:
        speaks_http = http or stateless or sse
        if not speaks_http and (host is not None or port is not None):
            raise GoalwardError("--host and --port are for HTTP. Add --http.")
        platform = open_targets(targets, models, store)
        serving = read_serving(
            settings_of(platform), host=host, port=port, remote_approvals=remote_approvals
        )
        if speaks_http:
            serving.refuse_exposure()

        async def run() -> None:
            async with platform:
                await platform.runs(limit=1)  # A bad store should stop start-up, not each call.
                if locked or lock_file:
                    await check_lock(platform, lock_file)
                async with platform.working(remote=False):
                    if speaks_http:
                        await _over_http(platform, serving, stateless=stateless, sse=sse)
                    else:
                        await _over_stdio(platform, serving, output)

        asyncio.run(run())


async def _over_stdio(platform: Platform, serving: Serving, output: Output) -> None:
    from goalward_mcp._http.routes import server_for
    from goalward_mcp._http.stdio import serve_stdio

    server = server_for(platform, serving)
    _announce(platform, serving, "Serving on stdio.", has_tokens=False)
    await serve_stdio(server, output.stream)


async def _over_http(platform: Platform, serving: Serving, *, stateless: bool, sse: bool) -> None:
    host = serving.host
    served = McpApp(
        platform, stateless=stateless, sse=sse, host=host, remote_approvals=serving.remote_approvals
    )

    def announce(base: str) -> None:
        urls = f"{base}/mcp" + f" and {base}/sse" * sse
        whom = "callers with a token" if serving.authenticates else "anyone on this machine"
        _announce(platform, serving, f"Serving {urls} to {whom}.", has_tokens=serving.authenticates)

    await serve_http(served, host, serving.port, announce, lifespan="on")


def _announce(platform: Platform, serving: Serving, where: str, *, has_tokens: bool) -> None:
    from goalward_mcp._server.run_tools import TOOLS

    say("Published:")
    for export in platform.exports:
        scopes = f" (scopes: {', '.join(export.scopes)})" * bool(export.scopes)
        summary = export.description.partition("\n")[0]
        say(f"  {export.name}{scopes}  {summary}".rstrip())
    say(f"  {', '.join(tool.name for tool in TOOLS)}  For runs that have yet to end.")
    for name in (export.name for export in platform.exports if export.scopes and not has_tokens):
        say(f"warning: nobody can call {name}, as scopes need HTTP with authentication.")
    if not serving.remote_approvals:
        say("Callers can't approve. Give approvals with `goalward answer`.")
    say(where)
