"""Runs today's code against a recording."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextvars import Context
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from goalward._ai.models import Models
from goalward._declarations.vocabulary import Budget, Status
from goalward._execution.host import Host
from goalward._execution.tree import TreeAgents
from goalward._journal.events import Event
from goalward._kernel import reports
from goalward._kernel.advance import Record
from goalward._platform.replay.auditor import Auditor, Differs, RecordingEnds
from goalward._platform.replay.recording import Recording
from goalward._platform.replay.stand_ins import NoModel, ReplayDriver
from goalward._stores.memory import MemoryStore
from goalward._stores.protocol import Journal


async def first_difference(host: Host, events: list[Event]) -> str | None:
    """Where today's code first leaves a recording, if it does. `host` is no use afterwards."""
    had = (event.data.get(key, ()) for event in events for key in ("models", "worker_models"))
    roles = {role: NoModel() for each in had for role in each}
    host.models = Models(roles, {}, partial(host.registry.find, "provider"), host.secrets.note)
    host.listeners, host.settings._core.backoff = [], 0
    try:
        await _Replay(host, Recording(events)).run()
    except Differs as difference:
        return str(difference)
    except RecordingEnds:
        pass
    return None


class _Replay:
    def __init__(self, host: Host, recording: Recording) -> None:
        self._host, self._recording, self._cast = host, recording, TreeAgents(host)
        self._auditor = Auditor(recording)
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        opening, *rest = self._recording.events
        # The agent that was given for the replay stands for whichever the run was started with.
        root = self._recording.root
        self._cast[root.id] = replace(self._cast.of(root), is_stand_in=False)
        # The recording is the limit: a replay does nothing that the run didn't do.
        budget = asdict(Budget(depth=self._recording.tree.budget.depth))
        journal = await self._drive(
            None, Record(opening.run_id, opening.kind, opening.data | {"budget": budget})
        )
        for event in rest:
            for record in self._repeating(event, journal):
                journal = await self._drive(journal, record)
        self._auditor.conclude(journal.tree)

    def _repeating(self, event: Event, journal: Journal) -> Iterator[Record]:
        """What a person did to the recorded run, if the replay has come to the same point."""
        tree = journal.tree
        root = tree.runs[tree.root]
        if event.kind == "question_answered":
            was = self._recording.tree.questions[event.data["question"]].data
            for asked in tree.open_questions(root.id):
                is_same = all(asked.data[part] == was[part] for part in ("scope", "call"))
                if is_same and self._auditor.twins[asked.run_id] == event.run_id:
                    yield Record(asked.run_id, event.kind, event.data | {"question": asked.id})
        elif event.kind == "run_resumed" and event.run_id == root.id:
            inputs, blueprint = event.data["inputs"], self._cast.of(root).blueprint
            if root.status in (Status.STUCK, Status.FAILED) or (
                inputs and root.status is Status.WAITING
            ):
                yield Record(root.id, event.kind, reports.resumed(root, blueprint, inputs, None))

    async def _drive(self, journal: Journal | None, record: Record) -> Journal:
        driver = ReplayDriver(self._host, self._cast, journal, MemoryStore(1, str), self._spawn)
        driver.auditor = self._auditor
        try:
            driver.begin([record])
            await asyncio.shield(driver.settled)
        finally:
            driver.stop_working()
        if driver.failure:
            raise driver.failure
        self._auditor.catch_up(driver.events)
        return Journal(driver.events, driver.tree)

    def _spawn(
        self, work: Coroutine[Any, Any, None], context: Context | None
    ) -> asyncio.Task[None]:
        task = asyncio.create_task(work, context=context)
        self._tasks.add(task)
        return task
