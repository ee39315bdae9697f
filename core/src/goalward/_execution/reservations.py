"""Reserves a model call's cost before it is made, so that calls under way count in a budget.

A reservation is an event, so every process that works on a tree sees them in one order.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from weakref import WeakKeyDictionary

from goalward._ai.terms import Most
from goalward._execution.scope import Scope
from goalward._journal.payloads import BudgetReserved, OfCall
from goalward._kernel.budget import has_room_for, limits_spending, refuses_model
from goalward._kernel.fold import Journal

# A tree's calls queue here, so that only the first in each process has to watch the journal.
_QUEUES: WeakKeyDictionary[Journal, asyncio.Lock] = WeakKeyDictionary()


class JobReservations:
    """The `Reservations` of one job."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._held: set[str] = set()

    async def reserve(self, key: str, most: Most) -> None:
        """Return once the budget has room for a request. If it is spent, the job is suspended."""
        scope, tree = self._scope, self._scope.tree
        await scope.admit_model_call()
        while limits_spending(tree.state):
            with scope.working():
                tokens, usd = await most(is_priced=tree.state.budget.usd is not None)
                claim = BudgetReserved(scope=scope.id, call=key, tokens=tokens, usd=usd)
                async with _QUEUES.setdefault(tree.journal, asyncio.Lock()):
                    if await self._is_granted(claim):
                        return
            self._release(key)
            await scope.admit_model_call()

    @contextmanager
    def released_if_unpaid(self, key: str) -> Iterator[None]:
        """What to enter around a call, whose record otherwise ends its reservation."""
        try:
            yield
        except BaseException:
            self._release(key)
            raise
        self._held.discard(key)

    async def _is_granted(self, claim: BudgetReserved) -> bool:
        """Wait for the calls ahead, until there is room or they have spent the budget."""
        scope, tree, key = self._scope, self._scope.tree, claim["call"]
        while not refuses_model(tree.state, datetime.now(UTC)):
            if key not in self._held:
                self._held.add(key)
                await scope.record(("budget_reserved", claim))
            elif has_room_for(tree.state, (scope.run.id, scope.id, key)):
                return True
            else:
                await tree.any_news()
        return False

    def _release(self, key: str) -> None:
        if key in self._held:
            self._held.remove(key)
            self._scope.note(("budget_released", OfCall(scope=self._scope.id, call=key)))


def release_left_over(scope: Scope) -> None:
    """End the reservations that a job had when it was cut off, now that it starts again."""
    for run_id, id, key in list(scope.tree.state.reserved):
        if (run_id, id) == (scope.run.id, scope.id):
            scope.note(("budget_released", OfCall(scope=id, call=key)))
