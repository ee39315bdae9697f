"""What the platform and the run lay down for a step's requests to models."""

from collections.abc import Awaitable, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from goalward._ai.prices import Price
from goalward._tools.middleware import Chain


class Most(Protocol):
    """A function that gives the most tokens and dollars that a request can come to."""

    def __call__(self, *, is_priced: bool) -> Awaitable[tuple[int, float | None]]: ...


class Reservations(Protocol):
    """A job's claims on its tree's budget, by the keys of their calls."""

    async def reserve(self, key: str, most: Most) -> None:
        """Return once the budget has room for a request. If it is spent, the job is suspended."""

    def released_if_unpaid(self, key: str) -> AbstractContextManager[None]:
        """What to enter around a call, whose record otherwise ends its reservation."""


class Terms(NamedTuple):
    """The settings, the budget and the middleware that apply to requests."""

    prices: Mapping[str, Price]
    backoff: float
    requests_a_turn: int
    budget: Reservations
    chain: Chain
