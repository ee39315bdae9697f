"""What tools and models need from the engine, so that no finished call is ever made twice."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from goalward._journal.events import Data, Kind


class Transcript(Protocol):
    """Where a reply's text goes while it streams, for whoever watches the run."""

    def add(self, text: str) -> None:
        """Take the next piece."""

    def close(self) -> None:
        """Journal what is left."""

    def cleared(self, text: str) -> str:
        """A text that may break off anywhere, without its secrets or a telling part of one."""


class Recorder(Protocol):
    """The part of the journal that belongs to one attempt."""

    open_streams: frozenset[Callable[[], Awaitable[None]]]
    """For each reply that is being read, what to call if the action ends first."""

    def transcript(self, key: str) -> Transcript:
        """A transcript for one request of a model call."""

    def key(self, kind: str, *arguments: Any) -> str:
        """Identify a call by its JSON arguments, and by how often they have come up."""

    def recorded(self, key: str) -> Data | None:
        """What the journal has for a call, if it was made before the action restarted."""

    async def record(self, kind: Kind, key: str, data: Data) -> None:
        """Write down a call, and return once that is safely stored."""

    def working(self) -> AbstractContextManager[None]:
        """Keep the action from being suspended while a call is under way."""

    async def approve(self, key: str, tool: str, arguments: Data) -> bool:
        """Whether a person approves one execution. Until they say, the action is suspended."""

    async def admit_model_call(self) -> None:
        """Return if the budget allows a model call. If not, the action is suspended."""

    def redact(self, text: str) -> str:
        """The text, without any secret."""
