"""`goalward plugins`."""

from collections.abc import Iterator
from dataclasses import asdict

from goalward._cli import options
from goalward._cli.output import command
from goalward._platform.platform import Platform
from goalward._registry.loading import Plugin


def plugins(as_json: options.Json = False) -> None:
    """List what each plugin offers, and why any failed to load."""
    with command(as_json) as output:
        found = Platform().plugins
        rows = [("KIND", "NAME", "FROM", ""), *_rows(found)]
        widths = [max(len(row[column]) for row in rows) for column in range(4)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        output.result("\n".join(lines), {"plugins": list(map(asdict, found))})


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
