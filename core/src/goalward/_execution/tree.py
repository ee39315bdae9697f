"""A tree of runs as a job sees it: its journal, its agents, and where its events go."""

import asyncio
from contextvars import Context
from typing import Any

from goalward._declarations.errors import GoalwardError, NotFound
from goalward._declarations.type_names import TypeNames
from goalward._declarations.values import Spare
from goalward._execution.host import BoundAgent, Host
from goalward._execution.snapshot import Moment, Run
from goalward._journal.events import root_of
from goalward._journal.payloads import Payload, Suspended
from goalward._kernel.fold import Journal
from goalward._kernel.state import RunState, Setup


class TreeAgents(dict[str, BoundAgent]):
    """The agent of each run in a tree: the very one that it started with, while known."""

    context: Context | None = None
    """The context variables of whoever started the tree, if that was in this process."""
    checked = 0
    """The `seq` up to which the journal's values are known to fit these agents' types."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.expected: dict[tuple[object, ...], BoundAgent] = {}
        """Those of the children that are about to start, by their parent's run, scope and call."""

    def of(self, run: RunState) -> BoundAgent:
        """A run's agent, which after a restart is found by name."""
        call = run.parent and (run.parent["run"], run.parent["scope"], run.parent["call"])
        agent = self.get(run.id) or self.expected.pop(call or (), None)
        if agent is None:
            root = self.get(root_of(run.id))
            agent = self._host.bind_again(run, root and self._host.child_of(root, run.path[-1]))
        if not agent.is_stand_in:
            self[run.id] = agent
        return agent

    def at_work(self, run: RunState, root: RunState) -> BoundAgent:
        """A run's agent, unless that is not the run's own, and so must not do its work."""
        self.of(root)  # A child is looked for among its root's own subagents.
        if (agent := self.of(run)).is_stand_in:
            name = run.path[-1]
            raise GoalwardError(
                f"The run {run.id} was started with its own instance of {name}, which this "
                "platform doesn't have. Supply it with resume(id, agent=…), or run it with the "
                "same id. To avoid this, list one in Platform(agents=[…]) and use Provided."
            )
        return agent

    def offer(self, run: RunState, agent: BoundAgent) -> None:
        """Take a caller's agent for a run, if the run has none and could have started with it."""
        if (run.path[-1], run.planner) == (agent.blueprint.name, agent.planner_name):
            self.setdefault(run.id, agent)

    def setup_of(self, run: RunState) -> Setup:
        """What the kernel needs to know of a run's agent."""
        return (self.get(run.id) or self.of(run)).setup

    def types_of(self, run: RunState) -> TypeNames:
        """The types that a run's values can have."""
        return self.of(run).blueprint.types


class OpenTree:
    """A journal and its agents. It acts on no event; each engine has a subclass that does."""

    is_durable = False
    """Whether another process may come to take the tree up."""
    spare: Spare | None = None
    """The copy that the newest result's check made, until the next step takes it."""

    def __init__(self, host: Host, agents: TreeAgents, journal: Journal) -> None:
        self.host, self.agents, self.journal, self.state = host, agents, journal, journal.state

    def snapshot(self, run_id: str) -> Run[Any]:
        """A run as it stands."""
        if run_id not in self.state.runs:
            raise NotFound(f"There is no run {run_id}.")
        return Run(Moment(self.journal), run_id, self.agents.types_of)

    def record(self, run_id: str, payload: Payload) -> None:
        """Add an event."""
        self.journal.write(run_id, payload, self.host.now())

    def admit(self, data: Any, what: str) -> None:
        """Raise `BadValue` if the store has no room for some JSON."""

    async def applied(self) -> None:
        """Return once `state` shows every event that has been recorded here."""

    async def stored(self) -> None:
        """As `applied`, and once those events would survive a crash."""

    async def current(self) -> None:
        """As `stored`, and with `state` showing all that other jobs have recorded."""
        await self.stored()

    def news_of(self, subject: str) -> asyncio.Future[None]:
        """A future for the next time that a child stops, or a question or a wait is closed."""
        return asyncio.get_running_loop().create_future()

    def any_news(self) -> asyncio.Future[None]:
        """A future for the next time that events are stored, which engines tell with no subject."""
        return self.news_of("")

    def suspend(self, run_id: str, data: Suspended) -> None:
        """Cut off a job that can only wait."""
        raise NotImplementedError

    def park(self) -> None:
        """Cut off a job that has nothing left but its child's result to pass on, if that pays."""
