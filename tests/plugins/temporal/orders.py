"""Agents for workers in other processes. Their actions log to, and wait on, ORDERS_FOLDER."""

import asyncio
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from goalward import Context, Retry, action, agent, goal


@dataclass
class Order:
    number: int


@dataclass
class Stock:
    number: int


@dataclass
class Parcel:
    number: int


@dataclass
class Receipt:
    number: int


def note(name, number):
    with Path(os.environ["ORDERS_FOLDER"], "log").open("a") as log:
        log.write(f"{os.getpid()} {number} {name}\n")


async def released():
    while not os.path.exists(f"{os.environ['ORDERS_FOLDER']}/released"):  # noqa: ASYNC110, ASYNC240, PTH110
        await asyncio.sleep(0.05)


@agent
class Warehouse:
    @goal
    async def pack(self, stock: Stock, ctx: Context) -> Parcel:
        """Every third order waits for a person, and the others for the test."""
        await ctx.once("label", lambda: note("label", stock.number))
        if stock.number % 3 == 0:
            await ctx.ask("Pack it?", {"type": "object", "properties": {}})
        else:
            note("pack", stock.number)
            await released()
        return Parcel(stock.number)


@agent(subagents=[Warehouse])
class Shop:
    @action
    def reserve(self, order: Order) -> Stock:
        note("reserve", order.number)
        return Stock(order.number)

    @goal(export=True)
    def send(self, parcel: Parcel) -> Receipt:
        note("send", parcel.number)
        return Receipt(parcel.number)


@agent
class Till:
    @goal(at_most_once=True)
    async def pay(self, order: Order) -> Receipt:
        note("pay", order.number)
        await released()
        return Receipt(order.number)


@agent
class Poison:
    @goal(retry=Retry(attempts=3))
    def crash(self, order: Order) -> Receipt:
        note("crash", order.number)
        os.kill(os.getpid(), signal.SIGKILL)


@agent
class Flaky:
    @goal(retry=Retry(attempts=3))
    async def fail(self, order: Order) -> Receipt:
        """The second try waits for the test."""
        note("fail", order.number)
        if Path(os.environ["ORDERS_FOLDER"], "log").read_text().count("fail") == 2:  # noqa: ASYNC240
            await released()
        raise OSError("not today")


AGENTS = [Shop, Till, Poison, Flaky]
