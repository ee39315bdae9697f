"""How many requests a model is sent at once, and in a minute."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from goalward._declarations.errors import GoalwardError

LIMITS = ("max_concurrent", "per_minute")
"""The options in a model's table that are Goalward's, and not its provider's."""

_MINUTE = 60.0


class Limiter:
    """The queue of one model's requests. They go out in the order in which they came."""

    def __init__(self, max_concurrent: int | None = None, per_minute: int | None = None) -> None:
        self._at_once = asyncio.Semaphore(max_concurrent) if max_concurrent else nullcontext()
        self._this_minute = asyncio.Semaphore(per_minute) if per_minute else None

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait until a request may be sent, and count it as under way."""
        async with self._at_once:
            if self._this_minute:
                await self._this_minute.acquire()
                asyncio.get_running_loop().call_later(_MINUTE, self._this_minute.release)
            yield


def read_limit(name: str, given: Any, owner: str) -> int | None:
    """The value of one of the `LIMITS`. A variable gives it as text."""
    if given is None or (str(given).isdecimal() and int(given) > 0):
        return given and int(given)
    raise GoalwardError(f"{name} of {owner} is a whole number from 1 up, not {given!r}.")
