"""The engine that drives runs in this process, over any store."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from contextvars import Context
from dataclasses import asdict
from typing import Any

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import GoalwardError, NotFound, QuestionClosed
from goalward._declarations.values import input_records
from goalward._declarations.vocabulary import Budget, Status
from goalward._engine.asking import read_answer
from goalward._engine.driver import ANYTHING, Driver
from goalward._engine.host import BoundAgent, Host
from goalward._engine.ledger import Cast, Ledger
from goalward._engine.snapshot import Run
from goalward._engine.store import MemoryStore, Store
from goalward._kernel import reports
from goalward._kernel.events import Data, Event, root_of

_FINAL = (Status.COMPLETED, Status.CANCELLED, Status.DECLINED)
_SECONDS_TO_UNWIND = 5


class LocalEngine:
    """A tree has a driver only while it is running. One that has stopped is only its journal."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._casts: dict[str, Cast] = {}
        limit = host.settings.core.runs_in_memory
        self._store: Store = MemoryStore(limit, lambda root: self._casts.pop(root, None))
        self._drivers: dict[str, Driver] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self, id: str, agent: BoundAgent, opening: Data) -> Run[Any]:
        """Record a new root run and set it going, unless there is one with that id."""
        async with self._driver(id, may_be_new=True) as driver:
            if not driver.events:
                driver.cast[id] = agent
                driver.record(id, "run_started", opening)
            elif (known := driver.tree.runs[id].path[0]) != opening["agent"]:
                raise GoalwardError(f"The id {id} is taken by a run of {known}. Choose another.")
        return driver.snapshot(id)

    async def wait(self, id: str) -> Run[Any]:
        """A run, once its tree can go no further."""
        while driver := self._live(root_of(id)):
            await asyncio.shield(driver.settled)
            if driver.failure:
                raise driver.failure
            if not self._live(root_of(id)):
                return _snapshot(driver, id)
        return await self.get(id)

    async def get(self, id: str) -> Run[Any]:
        """A run as it stands."""
        return _snapshot(await self._reader(id), id)

    async def runs(self, status: Status | None) -> list[Run[Any]]:
        """The root runs, newest first."""
        return [await self.get(root) for root in await self._store.roots(status)]

    async def events(self, id: str, after: int) -> AsyncIterator[Event]:
        """The events of a run and its descendants, until the tree can go no further."""
        within = {id}
        position = 0
        while True:
            reader = await self._reader(id)
            _snapshot(reader, id)
            driver = self._live(root_of(id))
            news = driver.news_of(ANYTHING) if driver else None
            for event in reader.events[position : driver.committed if driver else None]:
                position = event.seq
                if (
                    event.kind == "run_started"
                    and event.data.get("parent", {}).get("run") in within
                ):
                    within.add(event.run_id)
                if event.seq > after and event.run_id in within:
                    yield event._replace(data=copy_json(event.data))
            if news is None:
                return
            await news

    async def answer(self, question_id: str, value: Any, by: str | None) -> None:
        """Record the answer to a question. The same one again changes nothing."""
        async with self._driver(root_of(question_id), what=f"question {question_id}") as driver:
            asked = driver.tree.questions.get(question_id)
            if asked is None:
                raise NotFound(f"There is no question {question_id}.")
            answer = read_answer(
                asked, value, driver.cast.of(driver.tree.runs[asked.run_id]).blueprint
            )
            if asked.is_open:
                self._find_agents(driver)
                data = {"question": question_id, **answer, "by": by}
                driver.record(asked.run_id, "question_answered", data)
            elif asked.answer is None:
                raise QuestionClosed(f"The run no longer waits for an answer to {question_id}.")
            elif any(asked.answer.get(part) != answer.get(part) for part in ("accepted", "value")):
                who = f" by {asked.answer['by']}" if asked.answer["by"] else ""
                raise QuestionClosed(f"{question_id} has already been answered differently{who}.")

    async def resume(self, id: str, inputs: tuple[object, ...], budget: Budget | None) -> None:
        """Go on with a root run that has stopped, or whose process died."""
        was_live = self._live(id) is not None
        async with self._driver(_only_root(id, "resumed")) as driver:
            run = driver.tree.runs[id]
            if was_live or run.status in _FINAL:
                if inputs or budget:
                    raise GoalwardError(f"The run {id} is {run.status}, so it can't be given more.")
                return
            self._find_agents(driver)
            blueprint = driver.cast.of(run).blueprint
            records = input_records(blueprint, inputs)
            driver.record(
                id,
                "run_resumed",
                reports.resumed(run, blueprint, records, asdict(budget) if budget else None),
            )

    async def cancel(self, id: str) -> None:
        """End a run and its descendants."""
        async with self._driver(_only_root(id, "cancelled")) as driver:
            if driver.tree.runs[id].status not in _FINAL:
                driver.record(id, "cancel_requested", {"reason": ""})

    async def close(self) -> None:
        """Stop all work, and leave the runs to be resumed."""
        for root, driver in list(self._drivers.items()):
            driver.halt(GoalwardError(f"The platform was closed while the run {root} was going."))
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_SECONDS_TO_UNWIND)
        await self._store.close()

    def _live(self, root: str) -> Driver | None:
        driver = self._drivers.get(root)
        return driver if driver and not driver.settled.done() else None

    async def _reader(self, id: str) -> Ledger:
        root = root_of(id)
        if driver := self._live(root):
            return driver
        if journal := await self._store.load(root):
            return Ledger(self._host, self._casts.get(root) or Cast(self._host), journal)
        raise NotFound(f"There is no run {id}.")

    @asynccontextmanager
    async def _driver(
        self, root: str, *, may_be_new: bool = False, what: str | None = None
    ) -> AsyncIterator[Driver]:
        """The tree's driver. If the block records anything, that is stored when it ends."""
        driver = self._live(root)
        is_new = driver is None
        if driver is None:
            journal = await self._store.load(root)
            if journal is None and not may_be_new:
                raise NotFound(f"There is no {what or f'run {root}'}.")
            cast = self._casts.get(root) or Cast(self._host)
            driver = Driver(self._host, cast, journal, self._store, self._spawn)
        before = len(driver.events)
        yield driver
        if len(driver.events) == before:
            return
        if is_new:
            self._casts[root], self._drivers[root] = driver.cast, driver
            driver.settled.add_done_callback(self._forgetting(root, driver))
        if before:
            driver.review()
        await driver.stored()

    def _forgetting(self, root: str, driver: Driver) -> Callable[[object], None]:
        def forget(_: object) -> None:
            if self._drivers.get(root) is driver:
                del self._drivers[root]

        return forget

    @staticmethod
    def _find_agents(driver: Driver) -> None:
        """Refuse to go on, while nothing has been recorded, if an agent is not to be found."""
        for run in driver.tree.runs.values():
            if run.parent is None or run.parent.scope in driver.tree.runs[run.parent.run].calls:
                driver.cast.of(run)

    def _spawn(
        self, work: Coroutine[Any, Any, None], context: Context | None
    ) -> asyncio.Task[None]:
        task = asyncio.get_running_loop().create_task(work, context=context)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _snapshot(ledger: Ledger, id: str) -> Run[Any]:
    if id not in ledger.tree.runs:
        raise NotFound(f"There is no run {id}.")
    return ledger.snapshot(id)


def _only_root(id: str, verb: str) -> str:
    if id != root_of(id):
        raise GoalwardError(f"{id} is a child, which is {verb} with its root: {root_of(id)}.")
    return id
