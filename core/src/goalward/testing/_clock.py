"""A clock that a test moves by hand."""

import asyncio
from datetime import UTC, datetime, timedelta
from weakref import WeakSet

from goalward._declarations.errors import GoalwardError
from goalward._declarations.times import checked_time
from goalward._platform.platform import Platform


class Clock:
    """For `Platform(clock=…)`. It stands at `start`, by default now, until it is advanced."""

    def __init__(self, start: datetime | None = None) -> None:
        self._now = datetime.now(UTC) if start is None else start
        checked_time(self._now)
        self._now = self._now.astimezone(UTC)
        self._platforms: WeakSet[Platform] = WeakSet()

    def now(self) -> datetime:
        """The time, in UTC."""
        return self._now

    async def advance(self, length: timedelta = timedelta(0), /, **parts: float) -> None:
        """Move on, as by `days=3`. Each deadline on the way fires at its own time.

        It returns when the runs that this sets going can go no further.
        """
        if (length := length + timedelta(**parts)) < timedelta(0):
            raise GoalwardError("A clock can't go back.")
        end = self._now + length
        while due := await self._due_by(end):
            self._now = max(self._now, due[0][0])
            now = {root: platform for at, root, platform in reversed(due) if at <= self._now}
            await asyncio.gather(*(_fire(platform, root) for root, platform in now.items()))
        self._now = end

    def _follow(self, platform: Platform) -> None:
        self._platforms.add(platform)

    async def _due_by(self, end: datetime) -> list[tuple[datetime, str, Platform]]:
        platforms = [platform for platform in self._platforms if not platform._is_closed]
        due = [(*each, p) for p in platforms for each in await p._runner.deadlines(end)]
        return sorted(due, key=lambda each: each[0])


async def _fire(platform: Platform, root: str) -> None:
    await platform._runner.fire(root)
    await platform.wait(root)
