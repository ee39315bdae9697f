"""Futures for what happens next in a tree."""

import asyncio
from collections.abc import Iterable

from goalward._journal.events import Event, payload_of


class News:
    """Those who wait, by subject: a run's id for its stopping, or a wait's for its end."""

    def __init__(self) -> None:
        self._waiting: dict[str, list[asyncio.Future[None]]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def of(self, subject: str) -> asyncio.Future[None]:
        """A future for the next news of a subject."""
        future = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(subject, []).append(future)
        return future

    def tell(self, subject: str) -> None:
        """Wake those who wait for a subject."""
        for future in self._waiting.pop(subject, ()):
            if not future.done():
                future.set_result(None)

    def tell_of(self, events: Iterable[Event]) -> None:
        """Wake those whom some new events concern."""
        for event in events:
            payload = payload_of(event)
            if payload[0] == "run_stopped":
                self.tell(event.run_id)
            elif payload[0] == "question_answered":
                self.tell(payload[1]["question"])
            elif payload[0] == "deadline_passed" or payload[0] == "signal_delivered":
                self.tell(payload[1]["wait"])
