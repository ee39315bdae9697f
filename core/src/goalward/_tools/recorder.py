"""What tools and models need from the engine, so that no finished call is ever made twice."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from goalward._journal import payloads
from goalward._journal.events import Data

Called = TypeVar(
    "Called",
    payloads.ModelCalled,
    payloads.ToolCalled,
    payloads.OnceCalled,
    payloads.RunStarted,
    payloads.StepEntered,
    payloads.CallEntered,
)


class Call(NamedTuple, Generic[Called]):
    """Something that a job does outside itself. `perform` does it, and gives its event's data.

    `kind` is that event's. `request` says what is asked for, in the keys of that data.
    """

    kind: Literal[
        "model_called", "tool_called", "once_called", "run_started", "step_entered", "call_entered"
    ]
    key: str
    request: Data
    perform: Callable[[], Awaitable[Called]]


class Transcript(Protocol):
    """Where a reply's text goes while it streams, for whoever watches the run."""

    def add(self, text: str) -> None:
        """Take the next piece."""

    def close(self) -> None:
        """Journal what is left."""

    def cleared(self, text: str) -> str:
        """A text that may break off anywhere, without its secrets or a telling part of one."""


class Recorder(Protocol):
    """The part of the journal that belongs to one attempt, or to a planner. `id` says which."""

    id: str
    open_streams: frozenset[Callable[[], Awaitable[None]]]
    """For each reply that is being read, what to call if the action ends first."""

    def transcript(self, key: str) -> Transcript:
        """A transcript for one request of a model call."""

    def key(self, kind: str, *arguments: Any) -> str:
        """Identify a call by its JSON arguments, and by how often they have come up."""

    async def call(self, call: Call[Called]) -> Called:
        """The record of a call: the journal's, or else a new one, once that is safely stored."""

    def working(self) -> AbstractContextManager[None]:
        """Keep the action from being suspended while a call is under way."""

    def redact(self, text: str) -> str:
        """The text, without any secret."""
