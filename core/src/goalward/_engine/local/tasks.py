"""The work that is under way for one tree: at most one job for each attempt and each planner."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from contextvars import Context, copy_context
from functools import partial
from time import monotonic
from typing import Any, TypeAlias

from goalward._declarations.errors import GoalwardError
from goalward._declarations.handovers import current_action
from goalward._engine.local.admission import admission
from goalward._execution.planner.job import decide
from goalward._execution.scope import Scope
from goalward._execution.steps import perform
from goalward._execution.tool_calls import AROUND_CALLS
from goalward._journal.events import Data, Kind
from goalward._kernel.state import PLANNER

Spawn: TypeAlias = Callable[[Coroutine[Any, Any, None], Context | None], asyncio.Task[None]]
Restored: TypeAlias = Callable[[str, str, Data | None], AbstractContextManager[None]]

# How long a task may go from one step to the next before other tasks get their turn.
_SLICE_SECONDS = 0.002


class Jobs:
    """A task that ends one job takes on the next, which saves a turn of the event loop.

    It does so only while its context variables are as it found them, so no step sees another's.
    """

    def __init__(
        self,
        spawn: Spawn,
        on_end: Callable[[str, tuple[Kind, Data] | None], None],
        on_crash: Callable[[BaseException], None],
        restored: Restored | None,
        context: Context | None,
    ) -> None:
        self._spawn, self._on_end, self._on_crash = spawn, on_end, on_crash
        self._restored = restored
        self._context = Context() if context is None else context.copy()
        self._context.run(current_action.set, None)
        self.under_way: dict[tuple[str, str], Scope] = {}
        self._free: asyncio.Task[Any] | None = None
        self._free_for_steps = False
        self.taken_on: Scope | None = None

    def begin(self, scope: Scope) -> None:
        """Start a job."""
        self.under_way[scope.run_id, scope.id] = scope
        if self._free and (self._free_for_steps or scope.id == PLANNER):
            scope.task, self._free, self.taken_on = self._free, None, scope
        elif scope.ledger.tree.seq == 1:
            admission().admit(partial(self._give_a_task, scope))
        else:
            self._give_a_task(scope)

    def abort(self, run_id: str, scope_id: str) -> None:
        """Cut a job off, if there is one."""
        if scope := self.under_way.pop((run_id, scope_id), None):
            scope.is_live = False
            if scope.task:
                scope.task.cancel()

    def retire(self) -> None:
        """Let go of the driver, which has no more use for its jobs."""
        self._on_end, self._on_crash = (lambda _run, _report: None), (lambda _error: None)

    def _give_a_task(self, scope: Scope) -> None:
        if scope.is_live:
            scope.task = self._spawn(self._work(scope), self._context.copy())

    async def _work(self, scope: Scope | None) -> None:
        slice_ends = monotonic() + _SLICE_SECONDS
        try:
            while scope and scope.is_live:
                if self._restored:
                    report = await work_within(self._restored, scope)
                else:
                    report = await (decide(scope) if scope.id == PLANNER else perform(scope))
                if not scope.is_live:
                    break
                scope.is_live = False
                del self.under_way[scope.run_id, scope.id]
                self._free = scope.task if copy_context() == self._context else None
                self._free_for_steps = monotonic() < slice_ends
                self._on_end(scope.run_id, report)
                scope, self._free, self.taken_on = self.taken_on, None, None
        except asyncio.CancelledError:
            if scope and scope.is_live:
                self._on_crash(GoalwardError(f"The task of {scope.id} was cancelled from outside."))
            raise
        except Exception as error:
            self._on_crash(error)


async def work_within(restored: Restored, scope: Scope) -> tuple[Kind, Data] | None:
    """Do a job, and each of its tool calls, in the context that the carriers give it."""
    around = partial(restored, scope.run_id, scope.id)
    token = AROUND_CALLS.set((scope, around))
    try:
        with around(None):
            return await (decide(scope) if scope.id == PLANNER else perform(scope))
    finally:
        AROUND_CALLS.reset(token)
