"""Tells when a job has nothing left to do but wait.

A call that has to wait just blocks. Once nothing else is under way, the job is cut off. So a wait
is no exception that user code could catch, and calls that are made together wait together.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakMethod

from goalward._declarations.handovers import RunSubagent
from goalward._journal.payloads import Suspended

# Long enough for the other branches of a `gather` to reach their own next call.
_GRACE_SECONDS = 0.01
# A stalled process uses that time up, while a branch's error is still on its way to the action.
_GRACE_TURNS = 16


class _Blocked(NamedTuple):
    cause: str
    refusal: str | None
    join: object


class Waiting:
    """A job's calls that are at work or blocked. `on_idle` is told what an idle job waits for."""

    def __init__(self, scope: str, on_idle: Callable[[Suspended], None]) -> None:
        # A cycle with the job would leave its whole tree to the garbage collector.
        self._scope, self._on_idle = scope, WeakMethod(on_idle)
        self._busy = 0
        self._blocked: dict[asyncio.Future[None], _Blocked] = {}
        self._check: asyncio.Handle | None = None

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep the job from being suspended while a call is under way."""
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
            self._check_after(_GRACE_SECONDS)

    def resting(self, is_resting: bool) -> None:
        """Stop or resume counting a call that is `working`, while it waits for a person."""
        self._busy += -1 if is_resting else 1
        self._check_after(_GRACE_SECONDS)

    async def block(
        self, news: asyncio.Future[None], cause: str, refusal: str | None, *, alone: bool
    ) -> None:
        """Wait for news of a cause. A call that is `alone` has no others to give time to."""
        self._blocked[news] = _Blocked(cause, refusal, None if refusal else _join_of_this_task())
        self._check_after(0 if alone else _GRACE_SECONDS)
        try:
            await news
        finally:
            del self._blocked[news]
            if self._check and not self._blocked:
                self._check.cancel()
                self._check = None

    def _check_after(self, delay: float) -> None:
        if self._blocked and not self._busy:
            if self._check:
                self._check.cancel()
            loop, turns = asyncio.get_running_loop(), _GRACE_TURNS if delay else 0
            self._check = loop.call_later(delay, self._suspend_if_idle, turns)

    def _suspend_if_idle(self, turns: int) -> None:
        if self._busy or not self._blocked:
            return
        if turns:
            self._check = asyncio.get_running_loop().call_soon(self._suspend_if_idle, turns - 1)
            return
        if any(news.done() for news in self._blocked):
            self._check_after(_GRACE_SECONDS)
            return
        causes: dict[object, dict[str, None]] = {None: {}}
        for blocked in self._blocked.values():
            causes.setdefault(blocked.join, {})[blocked.cause] = None
        refusal = next((each.refusal for each in self._blocked.values() if each.refusal), None)
        data = Suspended(scope=self._scope, on=list(causes.pop(None)), refusal=refusal)
        if causes:
            data["joins"] = [list(join) for join in causes.values()]
        if on_idle := self._on_idle():
            on_idle(data)


def _join_of_this_task() -> object:
    """The `gather` or `TaskGroup` that is all that awaits this task, if it is just a subagent.

    The end of one such child then runs none of the action's code, so the action needn't start
    again for it. Otherwise, n gathered children that each ask would cost n starts of n calls.
    """
    task = asyncio.current_task()
    callbacks = getattr(task, "_callbacks", None) or []
    if task and isinstance(task.get_coro(), RunSubagent) and len(callbacks) == 1:
        name = getattr(callback := callbacks[0][0], "__qualname__", "")
        if name in ("gather.<locals>._done_callback", "TaskGroup._on_task_done"):
            return callback
    return None
