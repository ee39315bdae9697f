"""The agents on which a planner is tried.

Every step is worth more than it costs, so a greedy planner has as much reason to run it as one
that looks ahead.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from goalward._declarations.agents import Agent
from goalward._declarations.decorators import action, condition, goal
from goalward._declarations.vocabulary import Some


@dataclass
class Order:
    item: str


@dataclass
class Parts:
    item: str


@dataclass
class Box:
    item: str


@dataclass
class Product:
    item: str


@dataclass
class Parcel:
    item: str


@action(cost=1, value=2)
async def fetch(order: Order) -> Parts:
    """Fetch the parts from the shelf."""
    await asyncio.sleep(0)
    return Parts(order.item)


@action(cost=1, value=3)
async def borrow(order: Order) -> Parts | None:
    """Ask a neighbour for the parts."""
    return None


@action(cost=1, value=3, read_only=True)
async def buy(order: Order) -> Parts:
    """Buy the parts."""
    raise OSError("the shop is shut")


@action(cost=2, value=3)
async def fold(order: Order) -> Box:
    """Fold a box."""
    return Box(order.item)


@action(cost=3, value=4)
async def build(parts: Parts) -> Product:
    """Build the product."""
    return Product(parts.item)


@action(cost=1, value=9, max_runs=3)
async def polish(product: Product) -> Product:
    """Improve the product."""
    return Product(product.item)


@condition
async def is_sound(product: Product) -> bool:
    return product.item != "cracked"


@goal(cost=1, value=5)
async def send(product: Product) -> Parcel:
    """Send the product as it is."""
    return Parcel(product.item)


@goal(cost=1, value=5)
async def pack(product: Product, box: Box) -> Parcel:
    """Pack the product in its box."""
    return Parcel(product.item)


@goal(cost=1, value=5, pre="is_sound")
async def approve(product: Product) -> Parcel:
    """Release a sound product."""
    return Parcel(product.item)


@goal(cost=1, value=5)
async def mislay(product: Product) -> Parcel | None:
    """Try to send the product."""
    return None


@dataclass
class Opinion:
    item: str


def _inspector(name: str, *, fails: bool = False) -> Callable[..., Any]:
    async def inspect(product: Product, heard: Some[Opinion] | None = None) -> Opinion:
        """Give an opinion of the product."""
        if fails:
            raise OSError("the inspector is away")
        return Opinion(product.item)

    inspect.__name__ = name
    return action(cost=1, value=9, max_runs=2)(inspect)


@goal(cost=1, value=5)
async def release(product: Product, opinions: Some[Opinion]) -> Parcel:
    """Send the product, in the light of the opinions."""
    return Parcel(product.item)


def _panel(*failing: str) -> Agent:
    inspectors = [_inspector(name, fails=name in failing) for name in ("weigh", "shake", "smell")]
    return Agent("Panel", [fetch, build, *inspectors, release], read_only=True)


class Trial(NamedTuple):
    """A run to make. One that `is_plain` has a route on which nothing can go wrong."""

    case: str
    agent: Agent
    is_plain: bool = False
    item: str = "lamp"
    concurrency: int = 8


CHAIN = Trial("a chain of steps", Agent("Chain", [fetch, build, send]), is_plain=True)
FORK = Trial("independent steps", Agent("Fork", [fetch, fold, build, pack]), is_plain=True)
NO_ROUTE = Trial("no route to the goal", Agent("NoRoute", [fetch, build, pack]))
NO_GOAL = Trial("an agent without goals", Agent("NoGoal", [fetch, build]), is_plain=True)
_GUARDED = Agent("Guarded", [fetch, build, is_sound, approve])

TRIALS = (
    CHAIN,
    FORK,
    FORK._replace(case="concurrency=1", concurrency=1),
    Trial("a condition that holds", _GUARDED, is_plain=True),
    Trial("a condition that doesn't hold", _GUARDED, item="cracked"),
    Trial("two goals", Agent("TwoGoals", [fetch, fold, build, pack, send]), is_plain=True),
    Trial("a step that can repeat", Agent("Loop", [fetch, build, polish, send])),
    Trial("a step that raises", Agent("Raises", [buy, fold, build, pack])),
    Trial("a step that raises, with a way round", Agent("Detour", [buy, fetch, build, send])),
    Trial("a step that returns None", Agent("Empty", [borrow, build, send])),
    Trial("a None, with a way round", Agent("Fallback", [borrow, fetch, build, send])),
    Trial("a goal that returns None", Agent("Lost", [fetch, build, mislay])),
    Trial("steps that return one type", _panel(), is_plain=True),
    Trial("the same, with concurrency=1", _panel(), is_plain=True, concurrency=1),
    Trial("steps that return one type, of which one raises", _panel("shake")),
    Trial("steps that return one type, which all raise", _panel("weigh", "shake", "smell")),
    NO_ROUTE,
)
