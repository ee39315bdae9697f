"""Finds plugins, and loads each one whole or not at all."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points, version
from typing import Any

import pluggy

from goalward._declarations.agents import declaration_of
from goalward._declarations.errors import GoalwardError, suggest
from goalward._registry import hooks
from goalward._registry.choosing import is_admitted, refuse_misspellings
from goalward._registry.middleware import Unloaded, checked_middleware, name_of
from goalward._registry.parts import CORE, PACKAGES, how_to_install
from goalward._registry.settings import Settings
from goalward._tools.groups import ToolGroup

_HOOKS = [name for name in vars(hooks) if name.startswith("goalward_")]


@dataclass(frozen=True)
class Plugin:
    """A plugin, and the names that it `offers` of each kind; or the `error` that kept it out."""

    name: str
    distribution: str | None = None
    version: str | None = None
    offers: dict[str, list[str]] = field(default_factory=dict)
    error: str | None = None
    disabled: bool = False

    def __str__(self) -> str:
        return f"{self.distribution} {self.version}" if self.distribution else self.name


@dataclass(frozen=True)
class Loaded:
    """A plugin with what it offers, by kind and name, and its hooks."""

    plugin: Plugin
    offers: dict[str, dict[str, Any]] = field(default_factory=dict)
    hooks: pluggy.HookRelay | None = None
    middleware: list[object] = field(default_factory=list)


def load_plugins(settings: Settings, objects: Iterable[object]) -> Iterator[Loaded]:
    """The installed plugins by name, then the given ones. A disabled one is never imported."""
    entries = sorted(entry_points(group="goalward"), key=lambda entry: entry.name)
    installed = [(entry, _origin_of(entry)) for entry in entries]
    choice = settings._core.plugins
    refuse_misspellings(choice, [name for e, origin in installed for name in (e.name, origin[0])])
    for entry, origin in installed:
        if is_admitted(choice, entry.name, origin[0]):
            yield _load(entry.name, origin, partial(_imported, entry, *origin), settings)
        else:
            yield Loaded(Plugin(entry.name, origin[0], origin[1], disabled=True))
    for given in objects:
        name = getattr(given, "__name__", type(given).__name__)
        yield _load(name, (None, None), lambda given=given: given, settings)  # type: ignore[misc]


def _imported(entry: EntryPoint, package: str | None, release: str | None) -> object:
    """Our packages can't require each other by name, so an installer checks none of this."""
    if package in PACKAGES and release != _core_release():
        raise GoalwardError(
            f"It is of release {release}, and core of {_core_release()}. "
            + how_to_install(PACKAGES[package])
        )
    try:
        return entry.load()
    except ModuleNotFoundError as error:
        if folder := PACKAGES.get(needed := (error.name or "").replace("_", "-")):
            raise GoalwardError(f"It needs {needed}. {how_to_install(folder)}") from None
        raise


@cache
def _core_release() -> str:
    return version(CORE)


def _origin_of(entry: EntryPoint) -> tuple[str | None, str | None]:
    # Each reading of a distribution's name or version would parse its metadata anew.
    metadata = entry.dist and entry.dist.metadata
    return (metadata["Name"], metadata["Version"]) if metadata else (None, None)


def _load(
    name: str, origin: tuple[str | None, str | None], load: Callable[[], object], settings: Settings
) -> Loaded:
    # A manager for each plugin, so that one that fails halfway leaves nothing behind.
    manager = pluggy.PluginManager("goalward")
    manager.add_hookspecs(hooks)
    plugin = None
    try:
        plugin = load()
        plugin = plugin() if inspect.isclass(plugin) else plugin
        manager.register(plugin, name)
        _check_hooks(manager, plugin)
        offers = _collect(manager.hook, settings)
        middleware = checked_middleware(_items(manager.hook.goalward_middleware(settings=settings)))
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, GoalwardError) else f"{type(error).__name__}: "
        reason = settings.redact(f"{kind}{error}")
        # Runs must not go on without a guard, just because its settings are wrong.
        guards: list[object] = [Unloaded(name, reason)] * hasattr(plugin, "goalward_middleware")
        return Loaded(Plugin(name, *origin, error=reason), middleware=guards)
    offers["middleware"] = {name_of(each): each for each in middleware}
    names = {kind: list(offered) for kind, offered in offers.items() if offered}
    return Loaded(Plugin(name, *origin, names), offers, manager.hook, middleware)


def _check_hooks(manager: pluggy.PluginManager, plugin: object) -> None:
    """Refuse what pluggy would pass over in silence."""
    found = [(name, i) for name, hook in vars(manager.hook).items() for i in hook.get_hookimpls()]
    if not found:
        raise GoalwardError("It implements no hook. Put @goalward.hookimpl on its functions.")
    for name in _HOOKS:
        if hasattr(plugin, name) and name not in dict(found):
            raise GoalwardError(f"{name} would never be called. Put @goalward.hookimpl on it.")
    for name, implementation in found:
        function = implementation.function
        if name not in _HOOKS and not implementation.optionalhook:
            raise GoalwardError(f"There is no hook {name}. {suggest(name, _HOOKS)}")
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise GoalwardError(f"{name} is async, but hooks are never awaited. Use plain `def`.")
        if implementation.kwargnames:
            raise GoalwardError(
                f"{name} has a default for {implementation.kwargnames[0]}, so it would never be "
                "given one. Remove the default."
            )


def _collect(hook: pluggy.HookRelay, settings: Settings) -> dict[str, dict[str, Any]]:
    groups = _items(hook.goalward_tool_groups(settings=settings))
    agents = _items(hook.goalward_agents())
    for group in groups:
        if not isinstance(group, ToolGroup):
            raise GoalwardError(f"goalward_tool_groups gave {group!r}, which is not a ToolGroup.")
    carriers = _table(hook.goalward_carriers(), "carriers", lambda c: isinstance(c, hooks.Carrier))
    return {
        "planner": {name.lower(): make for name, make in _table(hook.goalward_planners()).items()},
        "tool group": {group.name: group for group in groups},
        "provider": _table(hook.goalward_model_providers()),
        "agent": {declaration_of(agent).name: agent for agent in agents},
        "engine": _table(hook.goalward_engines()),
        "carrier": carriers,
    }


def _items(results: list[Any]) -> list[Any]:
    for result in results:
        if not isinstance(result, Iterable):
            raise GoalwardError(f"A hook returned one {type(result).__name__}. Put it in a list.")
    return [item for result in results for item in result]


def _table(
    results: list[Any], what: str = "factories", fits: Callable[[object], bool] = callable
) -> dict[str, Any]:
    for result in results:
        if not hasattr(result, "items") or not all(map(fits, result.values())):
            raise GoalwardError(f"A hook returned {result!r}, not a dict of names to {what}.")
    return {name: factory for result in results for name, factory in result.items()}
