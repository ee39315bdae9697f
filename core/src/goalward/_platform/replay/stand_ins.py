"""The parts of the engine that a replay swaps, so that the recording answers every call."""

import asyncio
from typing import Any, NoReturn

from goalward._ai.failures import ModelFailed
from goalward._declarations.errors import GoalwardError
from goalward._declarations.values import read_result
from goalward._engine.local.driver import Driver
from goalward._execution.arguments import returned
from goalward._execution.scope import Scope
from goalward._journal.events import Data, Event, Kind
from goalward._kernel import reports
from goalward._kernel.state import PLANNER
from goalward._platform.replay.auditor import Auditor, Differs, RecordingEnds
from goalward._platform.replay.contrasts import contrast, title


class NoModel:
    """Fills a role that the recorded run had a model for. The journal answers in its place."""

    model = "recorded"

    async def ainvoke(self, *_: object) -> NoReturn:
        """Refuse."""
        raise GoalwardError("A replay calls no model.")


class ReplayDriver(Driver):
    """Starts no work once the replay has left the recording."""

    auditor: Auditor

    def audit(self) -> None:
        """Halt if any event so far differs."""
        try:
            self.auditor.catch_up(self.events)
        except (Differs, RecordingEnds) as end:
            self.halt(end)

    def end_job(self, scope: Scope, kind: Kind, data: Data) -> None:
        """End an attempt with an event that its action had no part in."""
        self._jobs.abort(scope.run_id, scope.id)
        self.record(scope.run_id, kind, data)

    def _set_to_work(self, run_id: str, scope_id: str) -> None:
        self.audit()
        if not self.failure:
            self._jobs.begin(_ReplayScope(self, run_id, scope_id))


class _ReplayScope(Scope):
    def __init__(self, driver: ReplayDriver, run_id: str, id: str) -> None:
        super().__init__(driver, run_id, id)
        self._driver, self._recording = driver, driver.auditor.recording
        self._twin = driver.auditor.twins[run_id], id
        self._arguments: dict[str, tuple[Any, ...]] = {}

    def key(self, kind: str, *arguments: Any) -> str:
        key = super().key(kind, *arguments)
        self._arguments[key] = arguments
        return key

    def recorded(self, key: str) -> Data | None:
        kind = key.partition(":")[0]
        if (own := super().recorded(key)) or kind not in ("model", "tool", "once"):
            return own
        calls = self._recording.calls[self._twin].get(key)
        while calls:
            event = calls.popleft()
            broke_off = "partial" in event.data and not calls
            if kind != "model" or "reply" in event.data or broke_off:
                self.note(event.kind, event.data)
                return event.data
            if not calls:
                raise ModelFailed(f"{event.data['model']} failed: {event.data['error']}")
        if (*self._twin, f"approve:{key}") in self._recording.questions:
            return None
        return self._miss(kind, self._arguments[key])

    async def approve(self, key: str, tool: str, arguments: Data) -> bool:
        """A gated call that has no record was never made, so it isn't made now."""
        await super().approve(key, tool, arguments)
        self._stop(RecordingEnds())

    async def record(self, kind: Kind, key: str, data: Data) -> None:
        """An `at_most_once` action is not run: it ends as it was recorded."""
        attempt = self.run.attempts.get(self.id)
        step = self.agent.blueprint.steps[attempt.step] if attempt else None
        if not (kind == "step_entered" and step and step.options.at_most_once):
            await super().record(kind, key, data)
            return
        if not (endings := self._recording.endings[self._twin]):
            self._stop(RecordingEnds())
        self._driver.auditor.skip_children(*self._twin)
        ending = endings[-1]
        self._driver.end_job(self, ending.kind, self._as_before(ending))
        raise asyncio.CancelledError

    def _as_before(self, ending: Event) -> Data:
        if ending.kind == "step_failed":
            return ending.data
        twin, blueprint = self._recording.tree.runs[self._twin[0]], self.agent.blueprint
        ended = next(e for e in reversed(twin.history) if e.attempt.id == self.id)
        value = returned(twin.board, ended.values, ended.is_tuple, blueprint.types)
        step = blueprint.steps[ended.attempt.step]
        result = None if ended.status == "empty" else read_result(step, value, blueprint.types)
        return reports.finished(
            self.ledger.tree, self.run, blueprint, self.run.attempts[self.id], result
        )

    def _miss(self, kind: str, arguments: tuple[Any, ...]) -> NoReturn:
        left = [e for calls in self._recording.calls[self._twin].values() for e in calls]
        was = min(
            (e for e in left if e.kind == f"{kind}_called"), key=lambda e: e.seq, default=None
        )
        if was is None and self.id != PLANNER and not self._recording.endings[self._twin]:
            raise GoalwardError("The recording of this step ends here.")
        self._stop(
            Differs(f"{title(self.run.path, self.id)}: {_changed_call(kind, was, arguments)}")
        )

    def _stop(self, end: Exception) -> NoReturn:
        self._driver.audit()
        self._driver.halt(end)
        raise asyncio.CancelledError


def _changed_call(kind: str, was: Event | None, arguments: tuple[Any, ...]) -> str:
    if kind == "model":
        now = {"messages": arguments[1], "tools": arguments[2]}
    else:
        now = (
            {"tool": arguments[1], "arguments": arguments[2]}
            if kind == "tool"
            else {"name": arguments[0]}
        )
    if was is None:
        return contrast(None, now, f"a further {kind} call")[0]
    lines = contrast({part: was.data[part] for part in now}, now, f"{kind} call")
    return lines[0] if lines else f"the {kind} call has another schema or owner"
