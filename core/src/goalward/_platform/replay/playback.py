"""The wrapper by which a recording answers every call of a replay."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from goalward._declarations.blueprint import Action
from goalward._declarations.errors import GoalwardError
from goalward._declarations.values import read_result
from goalward._engine.local.driver import Driver
from goalward._execution.arguments import returned
from goalward._execution.wrappers import Site
from goalward._journal.events import Event, payload_of
from goalward._journal.payloads import Payload
from goalward._kernel import reports
from goalward._kernel.attempts import PLANNER, UNDO
from goalward._platform.replay.auditor import Auditor, Differs, RecordingEnds
from goalward._platform.replay.contrasts import contrast, title
from goalward._tools.recorder import Call

_COMPARED = {
    "model_called": ("messages", "tools"),
    "tool_called": ("tool", "arguments"),
    "once_called": ("name",),
}


class Playback:
    """A `Wrapper` that performs nothing outside. It halts a `driver` that leaves the recording."""

    driver: Driver

    def __init__(self, auditor: Auditor) -> None:
        self._auditor, self._recording = auditor, auditor.recording
        self._skipped: Counter[tuple[str, str]] = Counter()

    @contextmanager
    def job(self, site: Site) -> Iterator[None]:
        """Start no work after an event that differs, no undo, and no step that has one."""
        self._audit()
        twin = self._auditor.twins[site.run_id], site.scope
        if site.scope.startswith(UNDO):
            self._skip(site, twin, self._recording.undos[twin])
        elif site.scope != PLANNER and (step := self._step_at(site)).undo and not step.is_guarded:
            self._skip(site, twin, self._recording.endings[twin])
        yield

    async def call(self, site: Site, call: Call[Any], proceed: Callable[[], Awaitable[Any]]) -> Any:
        """The recorded outcome. Children, and agents as tools, are run and compared in turn."""
        twin = self._auditor.twins[site.run_id], site.scope
        if call.kind == "call_entered":  # A gated call that has no record was never made.
            self._stop(RecordingEnds())
        if call.kind == "step_entered":  # Guarded code has had its one approval.
            self._skip(site, twin, self._recording.endings[twin])
        if call.kind not in _COMPARED or call.key.startswith("agent:"):
            return await proceed()
        tries = self._recording.calls[twin].get(call.key)
        while tries:
            data = tries.popleft().data
            if call.kind != "model_called" or "reply" in data or not tries:
                return data
        if (*twin, f"approve:{call.key}") in self._recording.questions:
            return await proceed()
        return self._miss(site, twin, call)

    def _step_at(self, site: Site) -> Action:
        run = self.driver.state.runs[site.run_id]
        return self.driver.agents.of(run).blueprint.steps[run.attempts[site.scope].step]

    def _skip(self, site: Site, twin: tuple[str, str], endings: list[Event]) -> NoReturn:
        """End a job as it was recorded, without running it. One that was resumed has several."""
        if not endings:
            self._stop(RecordingEnds())
        self._auditor.skip_children(*twin)
        ending = self._as_before(site, endings[min(self._skipped[twin], len(endings) - 1)])
        self._skipped[twin] += 1
        self.driver.abort(site.run_id, site.scope)
        self.driver.record(site.run_id, ending)
        raise asyncio.CancelledError

    def _as_before(self, site: Site, ending: Event) -> Payload:
        if ending.kind != "step_finished":
            return payload_of(ending)
        tree, twin = self.driver.state, self._recording.tree.runs[ending.run_id]
        blueprint = self.driver.agents.of(run := tree.runs[site.run_id]).blueprint
        ended = next(e for e in reversed(twin.history) if e.attempt.id == site.scope)
        value = returned(twin.board, ended.values, ended.is_tuple, blueprint.types)
        step = blueprint.steps[ended.attempt.step]
        result = None if ended.status == "empty" else read_result(step, value, blueprint.types)
        return "step_finished", reports.finished(
            tree, run, blueprint, run.attempts[site.scope], result
        )

    def _miss(self, site: Site, twin: tuple[str, str], call: Call[Any]) -> NoReturn:
        left = (e for tries in self._recording.calls[twin].values() for e in tries)
        was = min((e for e in left if e.kind == call.kind), key=lambda e: e.seq, default=None)
        if was is None and site.scope != PLANNER and not self._recording.endings[twin]:
            raise GoalwardError("The recording of this step ends here.")
        name = title(self.driver.state.runs[site.run_id].path, site.scope)
        self._stop(Differs(f"{name}: {_changed_call(call, was)}"))

    def _audit(self) -> None:
        try:
            self._auditor.catch_up(self.driver.journal.events)
        except (Differs, RecordingEnds) as end:
            self.driver.halt(end)
            raise asyncio.CancelledError from None

    def _stop(self, end: Exception) -> NoReturn:
        self._audit()
        self.driver.halt(end)
        raise asyncio.CancelledError


def _changed_call(call: Call[Any], was: Event | None) -> str:
    kind, now = (
        call.kind.removesuffix("_called"),
        {p: call.request[p] for p in _COMPARED[call.kind]},
    )
    if was is None:
        return contrast(None, now, f"a further {kind} call")[0]
    lines = contrast({part: was.data[part] for part in now}, now, f"{kind} call")
    return lines[0] if lines else f"the {kind} call has another schema or owner"
