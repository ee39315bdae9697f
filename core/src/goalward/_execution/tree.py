"""A tree's state and agents, as the engine's jobs see them."""

import asyncio
from contextvars import Context
from datetime import UTC, datetime
from typing import Any

from goalward._declarations.errors import GoalwardError
from goalward._declarations.type_names import TypeNames
from goalward._declarations.values import Spare
from goalward._execution.host import BoundAgent, Host
from goalward._execution.snapshot import Run
from goalward._journal.events import Data, Event, Kind, root_of
from goalward._kernel.fold import apply
from goalward._kernel.state import NO_TREE, RunState, Setup
from goalward._stores.protocol import Journal

_new, _now = tuple.__new__, datetime.now


class TreeAgents(dict[str, BoundAgent]):
    """The agent of each run in a tree: the very one that it started with, while known."""

    context: Context | None = None
    """The context variables of whoever started the tree, if that was in this process."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def of(self, run: RunState) -> BoundAgent:
        """A run's agent, which after a restart is found by name."""
        if run.id not in self:
            root = self.get(root_of(run.id))
            own = root and not root.is_stand_in and self._host.child_of(root, run.path[-1])
            self[run.id] = self._host.bind_again(run, own or None)
        return self[run.id]

    def at_work(self, run: RunState) -> BoundAgent:
        """A run's agent, unless that is not the run's own, and so must not do its work."""
        if (agent := self.of(run)).is_stand_in:
            name = run.path[-1]
            raise GoalwardError(
                f"The run {run.id} was started with its own instance of {name}, which this "
                "platform doesn't have. Supply it with resume(id, agent=…), or run it with the "
                "same id. To avoid this, list one in Platform(agents=[…]) and use Provided."
            )
        return agent

    def setup_of(self, run: RunState) -> Setup:
        """What the kernel needs to know of a run's agent."""
        return (self.get(run.id) or self.of(run)).setup

    def types_of(self, run: RunState) -> TypeNames:
        """The types that a run's values can have."""
        return self.of(run).blueprint.types


class OpenTree:
    """Records events and acts on none, which is all that planning without running needs."""

    is_durable = False
    """Whether another process may come to take the tree up."""

    def __init__(self, host: Host, cast: TreeAgents, journal: Journal | None = None) -> None:
        self.host, self.cast = host, cast
        self.events: list[Event] = journal.events if journal else []
        self.tree = journal.tree if journal else NO_TREE
        self.spare: Spare | None = None
        """The copy that the newest result's check made, until the next step takes it."""

    def snapshot(self, run_id: str) -> Run[Any]:
        """A run as it stands."""
        return Run(self.tree, run_id, self.events, self.cast.types_of)

    def record(self, run_id: str, kind: Kind, data: Data) -> None:
        """Add an event."""
        self.tree = apply(self.tree, self._next_event(run_id, kind, data))

    def admit(self, data: Any, what: str) -> None:
        """Raise `BadValue` if the store has no room for some JSON."""

    async def start_child(self, agent: BoundAgent, opening: Data) -> None:
        """Add a run, whose parent's call then has its id."""
        self.cast[id := self.tree.next_child_id] = agent
        self.record(id, "run_started", opening)

    async def stored(self) -> None:
        """Return once every event so far would survive a crash."""

    async def current(self) -> None:
        """As `stored`, and with `tree` showing all that other jobs have recorded."""
        await self.stored()

    def news_of(self, subject: str) -> asyncio.Future[None]:
        """A future for the next time that a child stops, or a question is answered."""
        return asyncio.get_running_loop().create_future()

    def suspend(self, run_id: str, data: Data) -> None:
        """Cut off a job that can only wait."""
        raise NotImplementedError

    def park(self) -> None:
        """Cut off a job that has nothing left but its child's result to pass on, if that pays."""

    def _next_event(self, run_id: str, kind: Kind, data: Data) -> Event:
        path = self.tree.path_for(run_id, data)
        # This is `Event(…)`, without the Python call that a named tuple's constructor makes.
        event = _new(Event, (len(self.events) + 1, run_id, path, kind, _now(UTC), data))
        self.events.append(event)
        return event
