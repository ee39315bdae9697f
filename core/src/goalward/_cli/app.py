"""The commands: our own, then those that plugins add."""

import sys
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from goalward._cli import (
    answer,
    cancel,
    check,
    costs,
    export,
    new,
    plan,
    plugins,
    prune,
    replay,
    resume,
    run,
    runs,
    shell,
    show,
    signal,
    worker,
)
from goalward._cli.log_lines import Format, Level, add_log_options, start_logging
from goalward._cli.output import MISTAKE, Output, say
from goalward._declarations.errors import GoalwardError
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings


class _Commands(TyperGroup):
    """Imports plugins only to list the commands, or to find one that is not ours."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys([*super().list_commands(ctx), *self._offered]))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if own := super().get_command(ctx, cmd_name):
            return add_log_options(own)
        if command := self._offered.get(cmd_name):
            command.name = cmd_name
        return command

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        why = None
        if args[0] not in self.commands and args[0] not in self._offered:
            with suppress(GoalwardError):  # `_offered` has told of a fault in the settings.
                why = self._registry.why_no_command(args[0])
        if why:
            raise GoalwardError(why)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Report wrong arguments, and mistakes in plugins' commands, as our commands do theirs."""
        output = Output(sys.stdout, as_json="--json" in ctx.args)
        try:
            return super().invoke(ctx)
        except GoalwardError as error:
            output.error(str(error))
            raise typer.Exit(MISTAKE) from None
        except typer.TyperException as error:
            output.result(None, {"error": error.format_message()})
            raise

    @cached_property
    def _registry(self) -> Registry:
        return Registry(Settings())

    @cached_property
    def _offered(self) -> dict[str, Any]:
        try:
            return self._registry.commands(_as_command, on_error=say)
        except GoalwardError as error:
            say(f"Plugins' commands are not available: {error}")
            return {}


def _as_command(offered: object) -> Any:
    return add_log_options(plugins.as_command(offered))


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for driving in (run.run, answer.answer, signal.signal, resume.resume):
    app.command(epilog=run.EPILOG)(driving)
for command in (
    shell.shell,
    plan.plan,
    check.check,
    runs.runs,
    show.show,
    cancel.cancel,
    worker.worker,
    prune.prune,
    export.export,
    replay.replay,
    replay.diff,
    costs.stats,
    costs.tune,
    plugins.plugins,
    new.new,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"goalward {version('goalward-core')}")
        raise typer.Exit


@app.callback()
def _goalward(
    ctx: typer.Context,
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
    log_level: Level = None,
    log_format: Format = None,
) -> None:
    """Run, plan and check typed agents."""
    start_logging(ctx)
