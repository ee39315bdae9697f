"""What a working platform does for its store: fire timers, and take up dead processes' runs."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from time import monotonic

from goalward._declarations.errors import GoalwardError
from goalward._declarations.vocabulary import Status
from goalward._engine import changes
from goalward._engine.local.drivers import Drivers
from goalward._engine.runner import Runner
from goalward._execution.host import Host
from goalward._execution.loggers import log_error
from goalward._stores.protocol import Selection

POLL_SECONDS = 0.5
MOST_TAKEOVERS = 4

_AT_ONCE = 100
_SECONDS_SET_ASIDE = 60
_SECONDS_ON_TRIAL = 10


class Watch:
    """Looks at a store twice a second. Several processes may, as only one's write succeeds."""

    def __init__(self, host: Host, runner: Runner, drivers: Drivers) -> None:
        self._host, self._runner, self._drivers = host, runner, drivers
        self._set_aside: dict[str, float] = {}

    async def keep(self) -> None:
        """Until it is cancelled."""
        await asyncio.gather(self._repeat(self._fire_timers), self._repeat(self._take_up_runs))

    async def _repeat(self, look: Callable[[], Awaitable[float]]) -> None:
        while True:
            try:
                pause = await look()
            except GoalwardError as error:
                log_error("the store can't be watched", error, self._host.redact)
                pause = 10 * POLL_SECONDS
            await asyncio.sleep(pause)

    async def _fire_timers(self) -> float:
        now = self._host.now()
        soon = await self._runner.deadlines(now + timedelta(seconds=POLL_SECONDS))
        due = [root for at, root in soon if at <= now and self._is_wanted(root)]
        for first in range(0, len(due), _AT_ONCE):
            roots = due[first : first + _AT_ONCE]
            await asyncio.gather(
                *(self._try(root, partial(self._runner.fire, root)) for root in roots)
            )
        later = (at - self._host.now() for at, _ in soon if at > now)
        return max(next(later, timedelta(seconds=POLL_SECONDS)).total_seconds(), 0.01)

    async def _take_up_runs(self) -> float:
        listed = await self._runner.summaries(Selection(Status.RUNNING))
        suspects: list[tuple[int, float, str]] = []
        for root in (run.id for run in listed if run.is_cut_off and self._is_wanted(run.id)):
            await self._try(root, partial(self._take_up_or_suspect, root, suspects))
        # One that has died before is tried by itself, so as not to take the others down again.
        for _, _, root in sorted(suspects, reverse=True):
            await self._try(root, partial(self._put_on_trial, root))
        return POLL_SECONDS

    async def _take_up_or_suspect(self, root: str, suspects: list[tuple[int, float, str]]) -> None:
        tree, _ = await self._drivers.load(root)
        deaths = tree.state.takeovers + 1 if tree else 0
        if deaths > MOST_TAKEOVERS:
            why = (
                f"Its process died {deaths} times while it was under way, so it is not started "
                "again. If it is what ends the process, such as by using up the memory, mend it."
            )
            await self._drivers.change(root, changes.taking_over, fails=why)
        elif deaths > 1:
            suspects.append((deaths, random.random(), root))
        else:
            await self._drivers.change(root, changes.taking_over)

    async def _put_on_trial(self, root: str) -> None:
        tree = await self._drivers.change(root, changes.taking_over)
        ends = monotonic() + _SECONDS_ON_TRIAL
        while tree.state.takeovers and self._drivers.live(root) and monotonic() < ends:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def _is_wanted(self, root: str) -> bool:
        if root in self._set_aside and self._set_aside[root] < monotonic():
            del self._set_aside[root]
        return root not in self._set_aside

    async def _try(self, root: str, work: Callable[[], Awaitable[object]]) -> None:
        """A run may be another application's, or need code that this process lacks."""
        try:
            await work()
        except Exception as error:
            self._set_aside[root] = monotonic() + _SECONDS_SET_ASIDE
            log_error("run can't be taken up", error, self._host.redact, run=root)
