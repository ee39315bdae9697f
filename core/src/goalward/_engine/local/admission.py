"""Lets a burst of new runs begin a few at a time."""

import asyncio
from collections import deque
from collections.abc import Callable
from weakref import WeakKeyDictionary

_RUNS_A_TURN = 32


class Admission:
    """Holds back the runs that exceed their share of one turn of the event loop.

    Those that went ahead can then answer their callers and be freed, which spares the garbage
    collector, and other tasks needn't wait for the whole burst. No run waits for another to end.
    """

    def __init__(self) -> None:
        self._room = _RUNS_A_TURN
        self._held: deque[Callable[[], None]] = deque()

    def admit(self, begin: Callable[[], None]) -> None:
        """Have a run begin, now or in a later turn."""
        if self._room:
            self._room -= 1
            begin()
            return
        if not self._held:
            asyncio.get_running_loop().call_soon(self._next_turn)
        self._held.append(begin)

    def _next_turn(self) -> None:
        self._room = _RUNS_A_TURN
        while self._room and self._held:
            self.admit(self._held.popleft())
        if self._held:
            asyncio.get_running_loop().call_soon(self._next_turn)


_OF_LOOP: WeakKeyDictionary[asyncio.AbstractEventLoop, Admission] = WeakKeyDictionary()


def admission() -> Admission:
    """That of the running event loop."""
    loop = asyncio.get_running_loop()
    return _OF_LOOP.get(loop) or _OF_LOOP.setdefault(loop, Admission())
