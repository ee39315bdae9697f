"""The one loop of every engine: add an event, and carry out what the kernel then commands."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol

from goalward._journal.payloads import Error, Payload, PlannerFailed, StepFailed, UndoFailed
from goalward._kernel import effects
from goalward._kernel.advance import (
    Abort,
    Command,
    SetupOf,
    Work,
    Write,
    commands_after,
    commands_for,
    wants_decision,
)
from goalward._kernel.attempts import PLANNER, UNDO
from goalward._kernel.fold import Journal


class Jobs(Protocol):
    """An engine's work that is under way: at most one job for each attempt and each planner."""

    def begin(self, run_id: str, scope: str) -> None:
        """Start a job, unless it is under way."""

    def abort(self, run_id: str, scope: str) -> None:
        """Cut a job off, if there is one."""


class Dispatcher:
    """Writes to a journal and hands out jobs. It does no I/O, and runs no user's code."""

    def __init__(
        self, journal: Journal, setup_of: SetupOf, jobs: Jobs, now: Callable[[], datetime]
    ) -> None:
        self._journal, self._tree = journal, journal.state
        self._setup_of, self._jobs, self._now = setup_of, jobs, now

    def record(self, write: Write) -> None:
        """Add an event, and all that follow from it."""
        self._carry_out([write])

    def take_up(self) -> None:
        """Do whatever the running runs call for, children first, as after a restart."""
        for run in sorted(self._tree.running.values(), key=lambda run: -run.number):
            if not run.stop:
                self._carry_out(commands_for(self._tree, run, self._setup_of))

    def end_job(self, run_id: str, scope: str, ending: Payload | None, turn: int = -1) -> None:
        """Record how a job ended, which `jobs` has struck off. A planner was asked at `turn`."""
        run = self._tree.runs[run_id]
        # A decision is stale if a step has ended since, and then the planner is asked again.
        if ending is None or (scope == PLANNER and not wants_decision(run, turn)):
            self._carry_out(commands_for(self._tree, run, self._setup_of))
            return
        if ending[0] == "step_failed":
            ending = "step_failed", effects.judged(self._tree, run, ending[1])
        self._carry_out([Write(run_id, ending)])

    def fail_job(self, run_id: str, scope: str, why: str, *, stops: bool = False) -> None:
        """End a job that could not report for itself."""
        run, error = self._tree.runs[run_id], Error(message=why)
        ending: Payload | None = None
        if scope == PLANNER:
            ending = "planner_failed", PlannerFailed(error=error)
        elif hold := run.holds.get(scope.removeprefix(UNDO)) if scope.startswith(UNDO) else None:
            step, id = hold.ended.attempt.step, hold.ended.attempt.id
            ending = "undo_failed", UndoFailed(scope=scope, step=step, attempt=id, error=error)
        elif attempt := run.attempts.get(scope):
            data = StepFailed(step=attempt.step, attempt=scope, status="failed", error=error)
            ending = "step_failed", {**data, "stops": True} if stops else data
        self.end_job(run_id, scope, ending, run.turn)

    def _carry_out(self, commands: list[Command]) -> None:
        """The list grows by the commands that follow from each event."""
        later: list[str] = []
        while True:
            for command in commands:
                if type(command) is Write:
                    event = self._journal.write(command.run_id, command.payload, self._now())
                    commands += commands_after(self._tree, event, self._setup_of)
                elif type(command) is Work:
                    self._jobs.begin(*command)
                elif type(command) is Abort:
                    self._jobs.abort(*command)
                else:
                    later.append(command.run_id)
            if not later:
                return
            # Only now, or a write could be made for a state that another has since changed.
            commands = commands_for(self._tree, self._tree.runs[later.pop()], self._setup_of)
