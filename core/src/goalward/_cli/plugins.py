"""`goalward plugins`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import typer

from goalward._cli import options
from goalward._cli.output import command
from goalward._declarations.times import SystemClock
from goalward._execution.host import Host
from goalward._registry.choosing import absent_names
from goalward._registry.loading import Plugin
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings


def plugins(as_json: options.Json = False) -> None:
    """List what each plugin offers, and why any failed to load."""
    with command(as_json) as output:
        settings = Settings()
        host = Host(settings, Registry(settings), (), {}, (), {}, SystemClock())
        found = host.registry.plugins
        problems = [*_problems(host), *_unmatched(settings, found)]
        rows = [("KIND", "NAME", "FROM", ""), *_rows(found)]
        widths = [max(len(row[column]) for row in rows) for column in range(4)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        data = {"plugins": list(map(asdict, found)), "problems": problems}
        output.result("\n".join([*lines, *problems]), data)


def _rows(plugins: list[Plugin]) -> Iterator[tuple[str, str, str, str]]:
    offers = [
        (kind, name, plugin)
        for plugin in plugins
        for kind, names in plugin.offers.items()
        for name in names
    ]
    for kind, name, plugin in sorted(offers, key=lambda offer: offer[:2]):
        rivals = [str(p) for k, n, p in offers if (k, n) == (kind, name) and p is not plugin]
        yield kind, name, str(plugin), f"clashes with {', '.join(rivals)}" if rivals else ""
    for plugin in (plugin for plugin in plugins if not plugin.offers):
        note = f"failed to load: {plugin.error}" if plugin.error else "disabled" * plugin.disabled
        yield "plugin", plugin.name, str(plugin), note


def _problems(host: Host) -> list[str]:
    """What loads only when it is used, and would then fail: planners and commands."""
    problems = []
    offered = [(n, p) for p in host.registry.plugins for n in p.offers.get("planner", ())]
    names = [name for name, _ in offered]
    # A clash is shown in the table.
    for name, plugin in (offer for offer in offered if names.count(offer[0]) == 1):
        try:
            host.planner(name)
        except Exception as error:
            reason = host.redact(f"{type(error).__name__}: {error}")
            problems.append(f"The planner {name} of {plugin} failed to load: {reason}")
    host.registry.commands(as_command, on_error=problems.append)
    return problems


def _unmatched(settings: Settings, found: list[Plugin]) -> list[str]:
    installed = (name for plugin in found for name in (plugin.name, plugin.distribution))
    return [
        f"{key} under [plugins] names {name}, which is not installed."
        for key, name in absent_names(settings._core.plugins, installed)
    ]


def as_command(offered: object) -> Any:
    """The command for what a plugin offers, which has to be a Typer app."""
    if not isinstance(offered, typer.Typer):
        raise TypeError(f"{offered!r} is not a typer.Typer app.")
    return typer.main.get_command(offered)
