"""The commands: our own, then those that plugins add."""

from functools import cache
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from goalward._cli import check, plan, plugins, run
from goalward._cli.output import say
from goalward._declarations.errors import GoalwardError
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings


class _Commands(TyperGroup):
    """Imports plugins only to list the commands, or to find one that is not ours."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys([*super().list_commands(ctx), *_plugin_commands()]))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if own := super().get_command(ctx, cmd_name):
            return own
        if offered := _plugin_commands().get(cmd_name):
            command = typer.main.get_command(offered)
            command.name = cmd_name
            return command
        return None


@cache
def _plugin_commands() -> dict[str, typer.Typer]:
    try:
        return Registry(Settings()).commands(on_error=say)
    except GoalwardError as error:
        say(f"Plugins' commands are not available: {error}")
        return {}


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run.run, plan.plan, check.check, plugins.plugins):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"goalward {version('goalward-core')}")
        raise typer.Exit


@app.callback()
def _goalward(
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Run, plan and check typed agents."""
