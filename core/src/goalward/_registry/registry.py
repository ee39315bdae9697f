"""Looks up what plugins offer, by name."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from goalward._declarations.errors import GoalwardError, NotFound, suggest
from goalward._registry.loading import Loaded, Plugin, load_plugins
from goalward._registry.middleware import refuse_as_plugins
from goalward._registry.parts import FOLDERS, how_to_install
from goalward._registry.settings import Settings


class Registry:
    """The plugins of one platform. None is imported until one is needed."""

    def __init__(self, settings: Settings, objects: Iterable[object] = ()) -> None:
        self._settings, self._objects = settings, list(objects)
        refuse_as_plugins(self._objects)

    @property
    def plugins(self) -> list[Plugin]:
        """Every plugin, whether it loaded, failed or is disabled."""
        return [loaded.plugin for loaded in self._loaded]

    def names(self, kind: str) -> list[str]:
        """The names on offer of a kind, such as `"planner"`."""
        return sorted({name for loaded in self._loaded for name in loaded.offers.get(kind, ())})

    def find(self, kind: str, name: str, also_known: Iterable[str] = ()) -> Any:
        """What the one plugin that offers a name has under it."""
        match [loaded for loaded in self._loaded if name in loaded.offers.get(kind, ())]:
            case [only]:
                return only.offers[kind][name]
            case []:
                raise NotFound(self._why_absent(kind, name, also_known))
            case rivals:
                raise GoalwardError(_clash(kind, name, [loaded.plugin for loaded in rivals]))

    def implementations(self, hook: str) -> list[tuple[Plugin, Callable[..., Any]]]:
        """The plugins that implement a hook, each with a way to call it."""
        callers = ((each.plugin, getattr(each.hooks, hook)) for each in self._loaded if each.hooks)
        return [(plugin, caller) for plugin, caller in callers if caller.get_hookimpls()]

    def listeners(self) -> list[tuple[Plugin, Callable[..., Any]]]:
        """The plugins that follow runs, by their events or with a carrier, and how each hears."""
        return [
            (each.plugin, each.hooks.goalward_event)
            for each in self._loaded
            if each.hooks and (each.hooks.goalward_event.get_hookimpls() or each.offers["carrier"])
        ]

    def middleware(self) -> list[object]:
        """The plugins' middleware, in the order in which they are loaded."""
        return [middleware for each in self._loaded for middleware in each.middleware]

    def commands(
        self, build: Callable[[Any], Any], on_error: Callable[[str], None]
    ) -> dict[str, Any]:
        """The plugins' subcommands. Only the command line asks, so only it imports them."""
        found: dict[str, dict[str, Any]] = {}
        for plugin, offer in self.implementations("goalward_commands"):
            try:
                offered = {name: build(app) for table in offer() for name, app in table.items()}
            except Exception as error:
                problem = self._settings.redact(f"{type(error).__name__}: {error}")
                on_error(f"The commands of the plugin {plugin.name} failed to load: {problem}")
                continue
            for name, command in offered.items():
                found.setdefault(name, {})[str(plugin)] = command
        for name in [name for name, offers in found.items() if len(offers) > 1]:
            on_error(f"The command {name} is offered by {' and by '.join(found.pop(name))}.")
        return {name: command for name, offers in found.items() for command in offers.values()}

    def why_no_command(self, name: str) -> str | None:
        """How to get a command that one of our own plugins has, if that plugin isn't in use."""
        if not (folder := FOLDERS.get(("command", name))):
            return None
        in_use = {plugin.name for plugin in self.plugins if not (plugin.error or plugin.disabled)}
        return None if folder.partition("/")[2] in in_use else self._why_absent("command", name, ())

    @cached_property
    def _loaded(self) -> list[Loaded]:
        return list(load_plugins(self._settings, self._objects))

    def _why_absent(self, kind: str, name: str, also_known: Iterable[str]) -> str:
        absent = f"There is no {kind} named {name}."
        folder = FOLDERS.get((kind, name), "")
        ours = folder.partition("/")[2]
        for plugin in (plugin for plugin in self.plugins if plugin.name in (name, ours)):
            if plugin.error:
                return f"{absent} The plugin {plugin.name} failed to load: {plugin.error}"
            if plugin.disabled:
                return f"{absent} The settings under [plugins] keep the plugin {plugin.name} out."
        if folder:
            return f"{absent} {how_to_install(folder)}"
        broken = [
            f" The plugin {p.name} failed to load: {p.error}" for p in self.plugins if p.error
        ]
        cure = (
            f"Install the package that offers it. {suggest(name, [*also_known, *self.names(kind)])}"
        )
        return f"{absent} {cure.removesuffix(' There are none.')}{''.join(broken)}"


def _clash(kind: str, name: str, rivals: list[Plugin]) -> str:
    clash = f"The {kind} {name} is offered by {' and by '.join(map(str, rivals))}. Keep one out"
    # The settings govern only installed plugins, not the objects given to a platform.
    if installed := [plugin.distribution for plugin in rivals if plugin.distribution]:
        return f'{clash}: put disable = ["{installed[-1]}"] under [plugins] in goalward.toml.'
    return f"{clash} of Platform(plugins=[…])."
