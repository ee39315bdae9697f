"""The wrapper by which plugins' carriers, such as tracing, take context into jobs and calls."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

from pydantic_core import from_json

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import GoalwardError
from goalward._execution.loggers import log_error
from goalward._execution.secrecy import refuse_unreadable
from goalward._execution.snapshot import EventsView
from goalward._execution.wrappers import Site
from goalward._journal.events import Data
from goalward._journal.payloads import RunStarted
from goalward._registry.hooks import Carrier
from goalward._registry.secrets import Secrets
from goalward._tools.recorder import Call


class Carrying:
    """A `Wrapper` of some carriers, by name. None can fail a job, or swallow its error."""

    def __init__(self, carriers: Mapping[str, Carrier], secrets: Secrets) -> None:
        self._carriers, self._secrets = carriers, secrets

    def with_carried(self, opening: RunStarted) -> RunStarted:
        """The data of `run_started`, with what the carriers capture of the caller's context."""
        carried = {}
        for name, carrier in self._carriers.items():
            with self._harmless(name):
                text = refuse_unreadable(carrier.capture(copy_json(opening)), "What it captured")
                if source := self._secrets.source_in(text):
                    raise GoalwardError(f"It captured a secret, from {source}.")
                if (kept := from_json(text)) is not None:
                    carried[name] = kept
        return {**opening, "carried": carried} if carried else opening

    @contextmanager
    def job(self, site: Site, call: Data | None = None) -> Iterator[None]:
        """Enter what the carriers give for a job, or for a tool call within it."""

        def leave(name: str, entered: AbstractContextManager[object], *ending: Any) -> None:
            with self._harmless(name):
                entered.__exit__(*ending)

        with ExitStack() as stack:
            for name, carrier in self._carriers.items():
                with self._harmless(name):
                    manager = carrier.restore(EventsView(site.events), *site[1:], call and {**call})
                    manager.__enter__()
                    stack.push(partial(leave, name, manager))
            yield

    async def call(self, site: Site, call: Call[Any], proceed: Callable[[], Awaitable[Any]]) -> Any:
        """Restore the context around a tool call, and capture it for a child."""
        if call.kind == "tool_called":
            tool, began = call.request["tool"], call.request["began"]
            with self.job(site, {"call": call.key, "tool": tool, "began": began}):
                return await proceed()
        data = await proceed()
        return self.with_carried(data) if call.kind == "run_started" else data

    @contextmanager
    def _harmless(self, carrier: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log_error("carrier raised", error, self._secrets.redact, carrier=carrier)
