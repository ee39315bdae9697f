"""Every hook that a plugin can implement. All are synchronous.

A plugin is a module in the `goalward` entry-point group, or an object given to `Platform`. All but
`goalward_event` are called once for each platform, when it first needs a plugin. If one raises,
nothing of that plugin is used, and `goalward plugins` says why.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import pluggy

from goalward._journal.events import Data, Event
from goalward._registry.settings import Settings
from goalward._tools.groups import ToolGroup
from goalward.planning import Planner

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from typer import Typer

hookspec = pluggy.HookspecMarker("goalward")
hookimpl = pluggy.HookimplMarker("goalward")


@runtime_checkable
class Carrier(Protocol):
    """Takes context variables from whoever starts a run to its code, in whichever process."""

    def capture(self, opening: Data) -> Any:
        """JSON for `run_started` to keep under `carried`, or `None`. `opening` is its other data.

        It is called in the context of the caller: for a child, that of its parent's action.
        """

    def restore(
        self, events: Sequence[Event], run_id: str, scope: str, call: Data | None
    ) -> AbstractContextManager[object]:
        """What to enter around the work of an attempt or, for the scope `"planner"`, a decision.

        `events` are the tree's so far. Within that work it is entered again around each tool call,
        with the `call`, `tool` and `began` that its event will have. An exception passes through
        that only if the call is cut off, and so gets no event.
        """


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
def goalward_middleware(settings: Settings) -> Iterable[object]:
    """Middleware, the first outermost. If this plugin fails to load, every call is refused."""
    raise NotImplementedError


@hookspec
def goalward_agents() -> Iterable[object]:
    """Agents that every platform serves."""
    raise NotImplementedError


@hookspec
def goalward_engines() -> Mapping[str, Callable[..., Any]]:
    """Engines: a URL scheme of `store`, and a function of `(store, settings)` that makes one."""
    raise NotImplementedError


@hookspec
def goalward_commands() -> Mapping[str, "Typer"]:
    """Subcommands of `goalward`. Called only by the command line."""
    raise NotImplementedError


@hookspec
def goalward_carriers() -> Mapping[str, Carrier]:
    """Carriers, by name. They run on the event loop; their errors are only logged."""
    raise NotImplementedError


@hookspec
def goalward_event(event: Event, earlier: Sequence[Event]) -> None:
    """Hear each event once it is stored. It runs on the event loop; its errors are only logged.

    `earlier` has the tree's events before this one, whichever process heard them. It is one
    growing object while a process drives the tree, so it can be the key of a weak cache.
    """
