"""A worker's slots for activities, of which one that waits for subagents holds none."""

import asyncio
import threading
from contextlib import suppress

from temporalio.worker import CustomSlotSupplier, SlotPermit


class Slots(CustomSlotSupplier):
    """Otherwise parents could fill every slot, and their children would never start."""

    def __init__(self, count: int) -> None:
        self._free, self._lock = count, threading.Lock()  # The SDK calls from its own threads.
        self._loop, self._freed = asyncio.get_running_loop(), asyncio.Event()

    def rest(self, is_resting: bool) -> None:
        """Lend an activity's slot out, or take it back."""
        with self._lock:
            self._free += 1 if is_resting else -1
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._freed.set)

    async def reserve_slot(self, ctx: object) -> SlotPermit:
        """Wait for a slot."""
        while not (permit := self.try_reserve_slot(ctx)):
            self._freed.clear()
            await self._freed.wait()
        return permit

    def try_reserve_slot(self, ctx: object) -> SlotPermit | None:
        """Take a slot, if one is free."""
        with self._lock:
            if self._free <= 0:
                return None
            self._free -= 1
        return SlotPermit()

    def mark_slot_used(self, ctx: object) -> None:
        """A slot counts from when it is reserved."""

    def release_slot(self, ctx: object) -> None:
        """Give a slot back."""
        self.rest(True)
