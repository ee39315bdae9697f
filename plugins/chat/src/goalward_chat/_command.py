"""`goalward chat`."""

import asyncio
from typing import TYPE_CHECKING, Annotated

import typer

from goalward import GoalwardError, NotFound, Platform
from goalward.commands import Models, Store, command, meant_by, open_targets, say, settings_of

if TYPE_CHECKING:
    from goalward_chat._assistant import Assistant

app = typer.Typer(add_completion=False, rich_markup_mode=None)


@app.command()
def chat(
    target: Annotated[
        str,
        typer.Argument(metavar="TARGET", help="file.py, file.py:Assistant or module:Assistant."),
    ],
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Continue or name a conversation.")
    ] = None,
    http: Annotated[
        bool, typer.Option("--http", help="Serve conversations over AG-UI, instead of talking.")
    ] = False,
    host: Annotated[
        str | None,
        typer.Option("--host", metavar="ADDRESS", help="Any but loopback needs authentication."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 takes any free port."),
    ] = None,
    models: Models = None,
    store: Store = None,
) -> None:
    """Talk to an assistant, or serve it to chat front ends."""
    with command() as output:
        if not http and (host is not None or port is not None):
            raise GoalwardError("--host and --port are for HTTP. Add --http.")
        if http and id is not None:
            raise GoalwardError("Over HTTP, each client names its conversation. Leave out --id.")
        platform = open_targets([target], models, store)
        meant = _meant(platform, target)
        if len(meant) > 1 and not http:
            lines = (f"  {target}:{assistant.name}" for assistant in meant)
            raise GoalwardError("\n".join([f"{target} has several assistants. Name one:", *lines]))

        async def run() -> None:
            from goalward_chat._terminal import talk

            async with platform:
                await platform.summaries(
                    limit=1
                )  # A bad store should stop start-up, not each turn.
                async with platform.working(remote=False):
                    if http:
                        await _serve(platform, meant, host, port)
                    else:
                        await talk(platform, meant[0], id, output)

        asyncio.run(run())


def _meant(platform: Platform, target: str) -> list["Assistant"]:
    from goalward_chat._listing import assistants

    names = meant_by(target)
    if found := [each for name, each in assistants(platform).items() if name in names]:
        return found
    raise NotFound(
        f'{target} has no assistant. Add one at its top level: Assistant("Desk", [YourAgent], '
        "asks=[…]), from goalward_chat."
    )


async def _serve(
    platform: Platform, served: list["Assistant"], host: str | None, port: int | None
) -> None:
    from goalward.serving import serve
    from goalward_chat._serving.app import ChatApp
    from goalward_chat._serving.settings import read_serving

    serving = read_serving(settings_of(platform), host=host, port=port)
    chat_app = ChatApp(platform, *served, host=serving.host)

    def announce(base: str) -> None:
        whom = "callers with a token" if serving.authenticates else "anyone on this machine"
        say(f"Serving {' and '.join(f'{base}/{each.name}' for each in served)} to {whom}.")

    await serve(chat_app, serving.host, serving.port, announce, lifespan="off")
