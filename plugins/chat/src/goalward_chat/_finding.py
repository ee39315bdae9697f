"""Finds a conversation's turns in the store, for its owner alone."""

from typing import Any

from goalward import Conflict, NotFound, Platform, Run, Status
from goalward.serving import is_same_caller
from goalward_chat._places import Places, read_turn
from goalward_chat._turns import StoredTurn

_TOKEN_CALLER = {"client_id", "issuer", "scopes", "subject"}


class StoredTurns:
    """Each method raises `Conflict` on meeting another caller's turn, and shows nothing of it."""

    def __init__(self, platform: Platform, places: Places, id: str, caller: Any) -> None:
        self._platform, self._places, self._id, self._caller = platform, places, id, caller

    async def latest(self) -> StoredTurn | None:
        """The newest turn, finished or not."""
        listed = await self._platform.summaries(prefix=self._places.turns, limit=1)
        place = read_turn(listed[0].id) if listed else None
        last = await self.find(place[1]) if place else None
        # An engine's lists may lag behind its runs.
        while newer := await self.find(last.number + 1 if last else 1):
            last = newer
        return last

    async def finished(self, turn: StoredTurn | None) -> StoredTurn | None:
        """A turn once it has ended. If its process has died, this one finishes it."""
        if turn is None or turn.is_complete:
            return turn
        run = await self._platform.wait(turn.run.id)
        if run.status not in (Status.COMPLETED, Status.CANCELLED):
            # Left to be resumed, it could act on its requests after later turns have.
            run = await self._platform.cancel(run.id)
        return StoredTurn(turn.number, run)

    async def taken(self, number: int) -> StoredTurn:
        """The turn of another message, which got a number first."""
        if turn := await self.find(number):
            return turn
        raise Conflict(
            f"The conversation {self._id} has been forgotten, as only the latest runs are kept in "
            "memory. Choose another id, or set a store."
        )

    async def get(self, number: int) -> StoredTurn:
        """A turn, or else `NotFound`."""
        return StoredTurn(number, self.own(await self._platform.get(self._places.turn(number))))

    async def find(self, number: int) -> StoredTurn | None:
        """A turn, if the store has it."""
        try:
            return await self.get(number) if number else None
        except NotFound:
            return None

    def own(self, run: Run[Any]) -> Run[Any]:
        """A run, if it is this caller's. A renewed token, with other scopes, is the same one."""
        owner, caller = run.caller, self._caller
        has_token = isinstance(caller, dict) and caller.keys() == _TOKEN_CALLER
        if not (is_same_caller(owner, caller) if has_token else owner == caller):
            raise Conflict(f"The conversation {self._id} is another caller's. Choose another id.")
        return run

    async def is_cut_off(self, turn: StoredTurn) -> bool:
        """Whether the process that was taking a turn has died."""
        listed = await self._platform.summaries(Status.RUNNING, prefix=turn.run.id)
        return any(each.is_cut_off for each in listed)
