"""`--log-level` and `--log-format`, which every command takes, and the logging that they set up."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Annotated, Any, get_args

import typer

from goalward._cli.output import LogHandler, say
from goalward._declarations.errors import GoalwardError
from goalward._execution.loggers import cleared
from goalward._registry.secrets import Secrets
from goalward._registry.settings import LogFormat, LogLevel, Settings

_CHOSEN = "goalward.log"
_CHOICES = {"log_level": get_args(LogLevel), "log_format": get_args(LogFormat)}


def _choose(ctx: typer.Context, param: typer.CallbackParam, value: str | None) -> None:
    if value is not None:
        choices = _CHOICES[name := str(param.name)]
        if value.lower() not in choices:
            raise typer.BadParameter(f"It takes {', '.join(choices)}, not {value!r}.")
        ctx.meta.setdefault(_CHOSEN, {})[name] = value.lower()
        start_logging(ctx)


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, callback=_choose, expose_value=False)


Level = Annotated[
    str | None, _option("--log-level", "LEVEL", "Log to stderr: debug, info, warning or error.")
]
Format = Annotated[str | None, _option("--log-format", "FORMAT", "Log as console text or json.")]


def add_log_options(command: Any) -> Any:
    """Let a command, and any beneath it, take the options. Its own of those names come first."""
    taken = {word for param in command.params for word in (param.name, *param.opts)}
    command.params += [each for each in _options() if taken.isdisjoint([each.name, *each.opts])]
    for below in getattr(command, "commands", {}).values():
        add_log_options(below)
    return command


def start_logging(ctx: typer.Context) -> None:
    """Log as the options so far and the settings say, until the command ends."""
    settings = None
    with suppress(GoalwardError):  # The command itself reports it, if it reads the settings.
        settings = Settings()
    chosen = {name: settings and getattr(settings._core, name) for name in _CHOICES}
    chosen |= ctx.meta.get(_CHOSEN, {})
    if any(chosen.values()):
        level = logging.getLevelNamesMapping()[(chosen["log_level"] or "info").upper()]
        is_json = chosen["log_format"] == "json"
        secrets = settings._secrets if settings else Secrets()
        ctx.find_root().with_resource(_logging(level, is_json, secrets))


@cache
def _options() -> list[Any]:
    def takes_them(log_level: Level = None, log_format: Format = None) -> None: ...

    app = typer.Typer(add_completion=False)
    app.command()(takes_them)
    return list(typer.main.get_command(app).params)


class _Stderr:
    """The logger to which structlog hands each finished line."""

    def __init__(self, *_: object) -> None:
        self.debug = self.info = self.warning = self.error = self.critical = self.msg = say


@contextmanager
def _logging(level: int, is_json: bool, secrets: Secrets) -> Iterator[None]:
    import structlog

    steps: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
        lambda _log, _level, line: cleared(line, secrets.redact),
    ]
    console = structlog.dev.ConsoleRenderer(
        colors=False,
        pad_event_to=18,
        sort_keys=False,
        exception_formatter=structlog.dev.plain_traceback,
    )
    as_json = structlog.processors.JSONRenderer()
    render: list[Any] = [_fit_for_json, as_json] if is_json else [_one_line, console]
    handler = LogHandler(is_json=is_json)
    handler.setLevel(level)
    formatter = structlog.stdlib.ProcessorFormatter
    named: list[Any] = [structlog.stdlib.add_logger_name, formatter.remove_processors_meta]
    handler.setFormatter(formatter(processors=[*named, *steps, *render]))

    # Other libraries stay at their own levels: their debug lines quote prompts and headers.
    root, ours = logging.getLogger(), logging.getLogger("goalward")
    before = structlog.get_config() if structlog.is_configured() else None
    handlers, own_level = root.handlers, ours.level
    root.handlers = [*(h for h in handlers if not isinstance(h, LogHandler)), handler]
    ours.setLevel(level)
    structlog.configure(
        [*steps, *render], structlog.make_filtering_bound_logger(level), dict, _Stderr
    )
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        root.handlers = handlers
        ours.setLevel(own_level)
        structlog.configure(**before) if before else structlog.reset_defaults()


def _one_line(_log: object, _level: str, line: dict[str, Any]) -> dict[str, Any]:
    """The renderer quotes the values of fields, but prints their names and these as they are."""
    bare = {key: str(line[key]).replace("\n", "\\n") for key in ("event", "logger") if key in line}
    return {key.replace("\n", "\\n"): value for key, value in (line | bare).items()}


def _fit_for_json(_log: object, _level: str, line: dict[str, Any]) -> dict[str, Any]:
    """A value that JSON can't hold is text, so that it neither spoils a line nor fails a step."""

    def fitted(value: Any) -> Any:
        try:
            json.dumps(value, allow_nan=False, default=repr)
        except (TypeError, ValueError):
            return repr(value)
        return value

    return {key: fitted(value) for key, value in line.items()}
