"""What a plugin's engine provides. It carries messages, and needn't know what they say."""

from typing import NamedTuple, Protocol

from goalward._declarations.errors import GoalwardError
from goalward._stores.protocol import Selection, Summary


class Refused(GoalwardError):
    """A message came too late, so nothing of it was recorded."""


class Job(NamedTuple):
    """Work for `Worker.perform`, for the run `run_id`. `title` says what it is, for people.

    One that `is_step` runs an action, so it may take long and have effects. Any other is quick to
    do again.
    """

    number: int
    run_id: str
    title: str
    is_step: bool
    order: bytes


class Engine(Protocol):
    """Has a `Keeper` for each tree, by its root's id, which outlives any process.

    Where there is none, a call raises `NotFound`. Messages are at most a few kilobytes longer than
    `largest_event`, and a tree fails once its journal is longer than `largest_journal`.
    """

    largest_event: int
    largest_journal: int

    async def start(self, root: str, message: bytes) -> None:
        """Make a keeper that first receives this message, unless there is one."""

    async def send(self, root: str, message: bytes) -> bytes:
        """The reply of `Keeper.receive`, once that is durable. Raises `Refused` as it does."""

    async def read(self, root: str, after: int) -> bytes:
        """The reply of `Keeper.read`, which reflects every message that has been received."""

    async def summaries(self, wanted: Selection) -> list[Summary]:
        """Root runs, newest first. They may lag by a moment."""

    async def delete(self, root: str) -> None:
        """Do away with a keeper that has no jobs."""

    async def close(self) -> None:
        """Let go of any connection."""
