"""Those who follow a platform's runs: listeners hear events, and wrappers see jobs and calls."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from goalward._declarations.codec import copy_json
from goalward._execution.carrying import Carrying
from goalward._execution.log_listener import RunLog
from goalward._execution.loggers import is_heard, log_error
from goalward._execution.snapshot import EventsView
from goalward._execution.wrappers import Wrapper
from goalward._journal.events import Event
from goalward._registry.loading import Plugin
from goalward._registry.middleware import METHODS
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward._tools.middleware import Method


class Observers:
    """The plugins that follow runs. Their errors are only logged, unless they are middleware's."""

    own_middleware: Sequence[object] = ()
    """That which the platform was given, as opposed to its plugins'."""

    def __init__(self, settings: Settings, registry: Registry) -> None:
        self.settings, self.registry = settings, registry
        self.secrets = settings._secrets

    def redact(self, text: str) -> str:
        """The text, without any secret."""
        return self.secrets.redact(text)

    def announce(self, events: Sequence[Event], earlier: EventsView) -> None:
        """Let every listening plugin hear events. None of them can harm the run, or another."""
        for event in events:
            earlier.limit = event.seq - 1
            for plugin, hear in self.listeners:
                try:
                    hear(event=event._replace(data=copy_json(event.data)), earlier=earlier)
                except Exception as error:
                    log_error("goalward_event raised", error, self.redact, plugin=plugin.name)

    @cached_property
    def listeners(self) -> list[Any]:
        """The plugins that implement `goalward_event`, or offer a carrier; and the log, if on."""
        log = [(Plugin("log"), RunLog())] if is_heard() else []
        return [*self.registry.listeners(), *log]

    @cached_property
    def carrying(self) -> Carrying | None:
        """The wrapper of the listeners' carriers, if they have any."""
        names = (name for plugin, _ in self.listeners for name in plugin.offers.get("carrier", ()))
        carriers = {name: self.registry.find("carrier", name) for name in names}
        return Carrying(carriers, self.secrets) if carriers else None

    @cached_property
    def wrappers(self) -> list[Wrapper]:
        """What goes around each job and call, outermost first."""
        return [self.carrying] if self.carrying else []

    @cached_property
    def middleware(self) -> dict[Method, list[object]]:
        """The middleware that has each method, outermost first."""
        every = [*self.own_middleware, *self.registry.middleware()]
        return {name: [each for each in every if getattr(each, name, None)] for name in METHODS}
