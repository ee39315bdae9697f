"""Runs today's code against a recording."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextvars import Context
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Final, NoReturn

from goalward._ai.models import Models
from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Budget, Status
from goalward._engine.local.driver import Driver
from goalward._execution.host import Host
from goalward._execution.tree import OpenTree, TreeAgents
from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import DeadlinePassed, QuestionAnswered, SignalReceived
from goalward._kernel import reports
from goalward._kernel.advance import Write
from goalward._kernel.fold import Journal
from goalward._kernel.state import FINAL, Asked
from goalward._platform.replay.auditor import Auditor, Differs, RecordingEnds
from goalward._platform.replay.playback import Playback
from goalward._platform.replay.recording import Recording
from goalward._stores.memory import MemoryStore

_PLACE: Final = ("scope", "call")


class _NoModel:
    """Fills a role that the recorded run had a model for. The journal answers in its place."""

    model = "recorded"

    async def ainvoke(self, *_: object) -> NoReturn:
        raise GoalwardError("A replay calls no model.")


async def first_difference(host: Host, events: list[Event]) -> str | None:
    """Where today's code first leaves a recording, if it does. `host` is no use afterwards."""
    had = (event.data.get(key, ()) for event in events for key in ("models", "worker_models"))
    roles = {role: _NoModel() for each in had for role in each}
    host.models = Models(roles, {}, partial(host.registry.find, "provider"), host.secrets.note)
    host.costs = {e.path[-1]: e.data["costs"] for e in events if "costs" in e.data}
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
        self._recording, self._auditor = recording, Auditor(recording)
        self._tree = OpenTree(host, TreeAgents(host), Journal())
        self._playback = Playback(self._auditor)
        self._tasks: set[asyncio.Task[None]] = set()
        self._now = recording.events[0].at
        host.wrappers, host.now = [self._playback], lambda: self._now

    async def run(self) -> None:
        first, *rest = self._recording.events
        # The agent that was given for the replay stands for whichever the run was started with.
        root, agents = self._recording.root, self._tree.agents
        agents[root.id] = replace(agents.of(root), is_stand_in=False)
        # The recording is the limit: a replay does nothing that the run didn't do.
        budget = asdict(Budget(depth=self._recording.tree.budget.depth))
        opening = first._replace(data={**first.data, "budget": budget})
        await self._drive(Write(root.id, payload_of(opening)))
        was_stopped = False
        for event in rest:
            self._now = event.at
            is_takeover = event.kind == "run_resumed" and not (was_stopped or event.data["inputs"])
            if event.kind != "signal_received":
                was_stopped = event.kind == "run_stopped" and event.run_id == root.id
            for write in [] if is_takeover else list(self._repeating(event)):
                await self._drive(write)
        self._auditor.conclude(self._tree.state)

    def _repeating(self, event: Event) -> Iterator[Write]:
        """What came from outside to the recorded run, if the replay is at the same point."""
        root, payload = self._tree.state.top, payload_of(event)
        if payload[0] == "question_answered":
            for asked in self._open_twins(payload[1]["question"]):
                answer: QuestionAnswered = {**payload[1], "question": asked.id}
                yield Write(asked.run_id, (payload[0], answer))
        elif payload[0] == "deadline_passed":
            for asked in self._open_twins(payload[1]["wait"]):
                yield Write(asked.run_id, (payload[0], DeadlinePassed(wait=asked.id)))
        elif payload[0] == "signal_received" and root.status not in FINAL:
            twins = self._auditor.twins.items()
            for id in (id for id, twin in twins if twin == payload[1]["to"]):
                signal: SignalReceived = {**payload[1], "to": id}
                yield Write(root.id, (payload[0], signal))
        elif payload[0] == "run_resumed" and event.run_id == root.id:
            inputs, blueprint = payload[1]["inputs"], self._tree.agents.of(root).blueprint
            is_stopped = root.status in (Status.STUCK, Status.FAILED)
            if is_stopped or (inputs and root.status is Status.WAITING):
                yield Write(root.id, (payload[0], reports.resumed(root, blueprint, inputs, None)))

    def _open_twins(self, recorded: str) -> Iterator[Asked]:
        was = self._recording.tree.questions[recorded]
        for asked in self._tree.state.top.open_questions.values():
            is_same = all(asked.data[part] == was.data[part] for part in _PLACE)
            if is_same and self._auditor.twins[asked.run_id] == was.run_id:
                yield asked

    async def _drive(self, write: Write) -> None:
        driver = self._playback.driver = Driver(self._tree, MemoryStore(1, str), self._spawn)
        try:
            driver.start([write])
            await asyncio.shield(driver.settled)
        finally:
            driver.stop_working()
        if driver.failure:
            raise driver.failure
        self._auditor.catch_up(driver.journal.events)

    def _spawn(self, work: Coroutine[Any, Any, None], context: Context) -> asyncio.Task[None]:
        task = asyncio.create_task(work, context=context)
        self._tasks.add(task)
        return task
