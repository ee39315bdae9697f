"""The trees that one process has open, and the passing of a tree between processes."""

import asyncio
import sys
from collections import OrderedDict
from collections.abc import Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any, cast

from goalward._declarations.errors import GoalwardError, NotFound, QuestionClosed
from goalward._engine import changes
from goalward._engine.local.driver import Driver
from goalward._execution.host import BoundAgent, Host
from goalward._execution.secrecy import refuse_unreadable
from goalward._execution.tree import OpenTree, TreeAgents
from goalward._journal.events import root_of
from goalward._kernel.advance import Write
from goalward._kernel.fold import Journal
from goalward._stores.protocol import Overtaken, SharedStore, Store

POLL_SECONDS = 0.05
_SECONDS_TO_UNWIND = 5
_TREES_KEPT = 64


class Drivers:
    """A driver for each tree that is running here, and the latest others, to save folding them."""

    def __init__(self, host: Host, store: Store) -> None:
        self._host, self._store = host, store
        self._drivers: dict[str, Driver] = {}
        self._latest: OrderedDict[str, OpenTree] = OrderedDict()
        self._agents: dict[str, TreeAgents] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._polling: asyncio.Task[None] | None = None
        self._is_closed = False

    def live(self, root: str) -> Driver | None:
        """The tree's driver in this process, if it has one."""
        driver = self._drivers.get(root)
        return driver if driver and not driver.settled.done() else None

    async def load(self, root: str) -> tuple[OpenTree | None, bool]:
        """A tree, if there is one, and whether another process drives it."""
        while not (driver := self.live(root)):
            tree = self._known(root)
            last = tree.journal.events[-1] if tree else None
            tail = await self._store.read(root, last.seq if last else 1)
            if self.live(root) or self._known(root) is not tree:
                continue
            if last and not (tail and tail.events and tail.events[0].at == last.at):
                self.forget(root)  # It has been pruned, and its id may have been used again.
            elif tail is None:
                return None, False
            elif not tree or tree.state.seq <= tail.events[-1].seq:
                self._latest.pop(root, None)
                journal = tree.journal if tree else Journal()
                with self._store.reading(root):
                    for event in tail.events[len(journal.events) + 1 - tail.events[0].seq :]:
                        journal.add(event)
                return self._keep(tree or self._opened(journal)), tail.is_driven_elsewhere
        return driver, False

    def forget(self, root: str) -> None:
        """Let go of a tree that the store no longer has."""
        self._latest.pop(root, None)
        self._agents.pop(root, None)
        if not self.live(root):
            self._drivers.pop(root, None)

    async def change(
        self,
        root: str,
        change: changes.Change,
        agent: BoundAgent | None = None,
        context: Context | None = None,
        *,
        is_new: bool = False,
        fails: str = "",
    ) -> OpenTree:
        """Make a change to a tree, whichever process drives it, and return once that is stored.

        A caller who brings an `agent` may start the tree, or supply one that had gone. If it
        `fails`, the jobs that it would take up end for that reason instead.
        """
        while True:
            tree, is_elsewhere = (None, False) if is_new else await self.load(root)
            if self._is_closed:
                raise _closed_during(root)
            if tree is None and agent is None:
                raise NotFound(f"There is no run {root}.")
            tree = tree or OpenTree(self._host, TreeAgents(self._host), Journal())
            driver, refusal, is_new = self.live(root), None, False
            try:
                write = change(_offering(tree, agent), bool(driver) or is_elsewhere)
            except QuestionClosed as error:
                write, refusal = None, error
            if agent:
                self._adopt(tree, root, agent, context)
            if write:
                refuse_unreadable(write.payload[1], "What the run is given")
            if write and is_elsewhere:
                # Posted each time, as a driver may take the request and die before recording it.
                await cast(SharedStore, self._store).post(root, write)
                await asyncio.sleep(POLL_SECONDS)
                continue
            if write and driver:
                driver.record(*write)
            elif write:
                driver = self._take_up(tree, write)
                if fails:
                    driver.fail_jobs(fails)
            if driver:
                # Even "done already" and "too late" hold only once what they rest on is stored.
                await driver.flushed()
                if isinstance(driver.failure, Overtaken):
                    continue
                if driver.failure:
                    raise driver.failure
            if refusal:
                raise refusal
            return tree

    async def settled(self) -> None:
        """Return once the trees that are running here can go no further."""
        if running := [driver.settled for driver in self._drivers.values()]:
            await asyncio.wait(running)

    async def close(self) -> None:
        """Stop all work, store what has been done, and leave the runs to be resumed."""
        self._is_closed = True
        if self._polling:
            self._polling.cancel()
        drivers = list(self._drivers.items())
        for _, driver in drivers:
            driver.stop_working()
        for root, driver in drivers:
            await driver.flushed()
            driver.halt(_closed_during(root))
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_SECONDS_TO_UNWIND)

    def _known(self, root: str) -> OpenTree | None:
        if (driver := self._drivers.get(root)) and driver.settled.done():
            self._on_settled(root, driver)
        return self._latest.get(root)

    def _opened(self, journal: Journal) -> OpenTree:
        """A stored tree, with the agents that it was started with if this process knows them."""
        agents, runs = TreeAgents(self._host), journal.state.runs
        if (own := self._agents.get(journal.state.root)) is not None:
            agents.context, self._agents[journal.state.root] = own.context, agents
            # A start that was never stored may have left another agent under a run's id.
            for id in own.keys() & runs.keys():
                agents.offer(runs[id], own[id])
        return OpenTree(self._host, agents, journal)

    def _keep(self, tree: OpenTree) -> OpenTree:
        self._latest[tree.state.root] = tree
        if len(self._latest) > _TREES_KEPT:
            self._latest.popitem(last=False)
        return tree

    def _adopt(self, tree: OpenTree, root: str, agent: BoundAgent, context: Context | None) -> None:
        if not tree.state.runs:
            tree.agents[root] = agent
        elif not tree.state.is_final:
            tree.agents.offer(tree.state.top, agent)
            self._agents[root] = tree.agents
        if tree.agents.context is None:
            tree.agents.context = context

    def _take_up(self, tree: OpenTree, write: Write) -> Driver:
        root, writes = root_of(write.run_id), [write]
        if write.payload[0] in ("question_answered", "deadline_passed", "signal_received"):
            writes[:0] = filter(None, [changes.taking_over(tree, False)])
        if tree.agents.checked == tree.state.seq:  # All that is added here is by these agents.
            tree.agents.checked = sys.maxsize
        driver = self._drivers[root] = Driver(tree, self._store, self._spawn)
        self._agents[root] = tree.agents
        self._latest.pop(root, None)
        driver.settled.add_done_callback(lambda _: self._on_settled(root, driver))
        driver.start(writes)
        if self._store.is_durable and not self._polling:
            self._polling = self._spawn(self._deliver_requests(), Context())
        return driver

    def _on_settled(self, root: str, driver: Driver) -> None:
        if self._drivers.get(root) is not driver:
            return
        del self._drivers[root]
        driver.agents.checked = min(driver.agents.checked, driver.state.seq)
        if not (driver.failure or driver.state.is_final):
            self._keep(OpenTree(self._host, driver.agents, driver.journal))
        if self._store.is_durable and driver.failure:
            self._spawn(self._release(root), Context())
        elif self._store.is_durable and driver.state.is_final:
            self._agents.pop(root, None)

    async def _release(self, root: str) -> None:
        # The caller has been told of the first failure. If this fails too, closing releases it.
        with suppress(GoalwardError):
            if not self.live(root):
                await cast(SharedStore, self._store).release(root)

    async def _deliver_requests(self) -> None:
        """One task looks for other processes' answers and cancellations, while anything runs."""
        try:
            while self._drivers:
                await asyncio.sleep(POLL_SECONDS)
                for request in await cast(SharedStore, self._store).collect():
                    driver = self.live(root_of(request.run_id))
                    if driver and changes.still_applies(request, driver.state):
                        driver.record(*request)
        except GoalwardError as error:
            for driver in list(self._drivers.values()):
                driver.halt(error)
        finally:
            self._polling = None

    def _spawn(self, work: Coroutine[Any, Any, None], context: Context) -> asyncio.Task[None]:
        task = asyncio.get_running_loop().create_task(work, context=context)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _offering(tree: OpenTree, agent: BoundAgent | None) -> OpenTree:
    """The tree as it would be with a caller's agent, which it keeps only if the run is theirs."""
    if agent is None or not tree.state.runs or tree.state.root in tree.agents:
        return tree
    agents = TreeAgents(tree.host)
    agents.offer(tree.state.top, agent)
    return OpenTree(tree.host, agents, tree.journal)


def _closed_during(root: str) -> GoalwardError:
    return GoalwardError(f"The platform was closed while the run {root} was going.")
