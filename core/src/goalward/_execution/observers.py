"""Those who follow a platform's runs: listeners hear events, and carriers take context along."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any

from pydantic_core import from_json

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import GoalwardError
from goalward._execution.log_listener import RunLog
from goalward._execution.loggers import is_heard, logger
from goalward._execution.secrecy import refuse_unreadable
from goalward._journal.events import Data, Event
from goalward._registry.hooks import Carrier
from goalward._registry.loading import Plugin
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings


class EventsView(Sequence[Event]):
    """A tree's events, or the first `limit` of them. Whoever reads one gets a copy."""

    def __init__(self, events: Sequence[Event], limit: int | None = None) -> None:
        self._events, self.limit = events, limit

    def __len__(self) -> int:
        return len(self._events) if self.limit is None else self.limit

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        event = self._events[places]
        return event._replace(data=copy_json(event.data))


class Observers:
    """The plugins that follow runs. Their errors are logged, and never reach a run."""

    def __init__(self, settings: Settings, registry: Registry) -> None:
        self.settings, self.registry = settings, registry
        self.secrets = settings._secrets

    def redact(self, text: str) -> str:
        """The text, without any secret."""
        return self.secrets.redact(text)

    def announce(self, event: Event, earlier: Sequence[Event]) -> None:
        """Let every listening plugin hear an event. None of them can harm the run, or another."""
        for plugin, hear in self.listeners:
            try:
                hear(event=event._replace(data=copy_json(event.data)), earlier=earlier)
            except Exception as error:
                self._log_error("goalward_event raised", error, plugin=plugin.name)

    def with_carried(self, opening: Data) -> Data:
        """The data of `run_started`, with what the carriers capture of the caller's context."""
        carried = {}
        for name, carrier in self.carriers.items():
            with self._harmless(name):
                text = refuse_unreadable(carrier.capture(copy_json(opening)), "What it captured")
                if source := self.secrets.source_in(text):
                    raise GoalwardError(f"It captured a secret, from {source}.")
                if (kept := from_json(text)) is not None:
                    carried[name] = kept
        return {**opening, "carried": carried} if carried else opening

    @contextmanager
    def restored(
        self, events: Sequence[Event], run_id: str, scope: str, call: Data | None = None
    ) -> Iterator[None]:
        """Enter what the carriers give for some work. None can fail it, or swallow its error."""

        def leave(name: str, entered: AbstractContextManager[object], *ending: Any) -> None:
            with self._harmless(name):
                entered.__exit__(*ending)

        with ExitStack() as stack:
            for name, carrier in self.carriers.items():
                with self._harmless(name):
                    manager = carrier.restore(events, run_id, scope, call and {**call})
                    manager.__enter__()
                    stack.push(partial(leave, name, manager))
            yield

    @cached_property
    def listeners(self) -> list[Any]:
        """The plugins that implement `goalward_event`, or offer a carrier; and the log, if on."""
        log = [(Plugin("log"), RunLog())] if is_heard() else []
        return [*self.registry.listeners(), *log]

    @cached_property
    def carriers(self) -> dict[str, Carrier]:
        """The listeners' carriers, by name."""
        names = (name for plugin, _ in self.listeners for name in plugin.offers.get("carrier", ()))
        return {name: self.registry.find("carrier", name) for name in names}

    @contextmanager
    def _harmless(self, carrier: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._log_error("carrier raised", error, carrier=carrier)

    def _log_error(self, what: str, error: Exception, **context: str) -> None:
        logger(**context).error(what, error=self.redact(f"{type(error).__name__}: {error}"))
