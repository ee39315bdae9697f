"""Every hook that a plugin can implement. All are synchronous.

A plugin is a module in the `goalward` entry-point group, or an object given to `Platform`. All but
`goalward_event` are called once for each platform, when it first needs a plugin. If one raises,
nothing of that plugin is used, and `goalward plugins` says why.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

from goalward._kernel.events import Event
from goalward._registry.settings import Settings
from goalward._tools.groups import ToolGroup
from goalward.planning import Planner

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from typer import Typer

hookspec = pluggy.HookspecMarker("goalward")
hookimpl = pluggy.HookimplMarker("goalward")


@hookspec
def goalward_planners() -> Mapping[str, Callable[[], Planner]]:
    """Planners: a name, and a function or class that makes one."""
    raise NotImplementedError


@hookspec
def goalward_tool_groups(settings: Settings) -> Iterable[ToolGroup]:
    """Tool groups. `settings.section(name, Model)` reads the plugin's own settings."""
    raise NotImplementedError


@hookspec
def goalward_model_providers() -> Mapping[str, Callable[..., "BaseChatModel"]]:
    """Providers: the prefix in `"prefix:name"`, and a function of `(name, **options)`."""
    raise NotImplementedError


@hookspec
def goalward_agents() -> Iterable[object]:
    """Agents that every platform serves."""
    raise NotImplementedError


@hookspec
def goalward_engines() -> Mapping[str, Callable[..., Any]]:
    """Engines: a URL scheme of `store`, and a function of `(store, host)` that makes one."""
    raise NotImplementedError


@hookspec
def goalward_commands() -> Mapping[str, "Typer"]:
    """Subcommands of `goalward`. Called only by the command line."""
    raise NotImplementedError


@hookspec
def goalward_event(event: Event) -> None:
    """Hear each event once it is stored. It runs on the event loop; its errors are only logged."""
