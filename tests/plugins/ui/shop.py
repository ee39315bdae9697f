"""The agents that the page is tested on."""

import asyncio
from decimal import Decimal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from goalward import Ai, RunSubagent, UserInput, WaitFor, action, agent, condition, goal, tool


class Order(BaseModel):
    item: str
    cents: int = Field(gt=0)


class Quote(BaseModel):
    carrier: str


class Receipt(BaseModel):
    text: str


class Leaflet(BaseModel):
    text: str


class Parcel(BaseModel):
    kilos: float


class Address(BaseModel):
    street: str
    speed: Literal["slow", "fast"]
    is_insured: bool = False
    worth: Decimal = Field(gt=0)
    parcels: list[Parcel]
    note: str | None = None
    neighbour: "Address | None" = None
    door: int | Literal["back"] | None = None
    tips: dict[str, int] | None = None
    returned: Parcel | None = None


@agent(description="Quote for an order, and charge for it", read_only=True)
class Shop:
    @action(cost=1)
    def by_post(self, order: Order) -> Quote:
        if order.item in ("piano", "house"):
            raise ValueError(f"too heavy: {order.item}")
        return Quote(carrier="post")

    @action(cost=5)
    def by_van(self, order: Order) -> Quote:
        if order.item == "house":
            raise ValueError("no van is that large")
        return Quote(carrier="van")

    @action
    def advertise(self, order: Order) -> Leaflet:
        return Leaflet(text=order.item)

    @condition
    def in_stock(self, order: Order) -> bool:
        return order.item != "unicorn"

    @goal(pre="in_stock", confirm="Charge for {order.item}?")
    def charge(self, order: Order, quote: Quote) -> Receipt:
        return Receipt(text=f"{order.item} by {quote.carrier}")


@agent(read_only=True)
class Courier:
    @goal
    def address(self, text: UserInput) -> WaitFor[Address]:
        return WaitFor.form(Address, "Where to?")


class Label(BaseModel):
    title: str
    code: str = Field(min_length=1)
    footer: str = "Fragile"
    lines: list[str] = [""]
    serial: int = Field(0, strict=True)
    counts: dict[str, int | Decimal] = {}


class Crate(BaseModel):
    slats: int


class Packing(BaseModel):
    shelf: int | str = "top"
    box: Parcel | Crate | None = Crate(slats=4)
    width: float | Literal["auto"] = "auto"
    depth: float | str = 2.5
    batch: Literal["none", 9007199254740993] = 9007199254740993
    lot: Literal[1, 9007199254740995] = 1
    stock: dict[str, int | str] = {"a": 2**53 + 1, "b": "9007199254740993"}


@agent
class Labeller:
    @goal
    def pack(self, text: UserInput) -> WaitFor[Packing]:
        return WaitFor.form(Packing, "How is it packed?")

    @goal
    def label(self, text: UserInput) -> WaitFor[Label]:
        return WaitFor.form(Label, "What should it say?")

    @goal
    def wrap(self, text: UserInput) -> WaitFor[bool]:
        return WaitFor.form(bool, "Is it a gift?")


@agent
class Waiter:
    @goal
    async def wait_for_file(self, path: UserInput) -> str:
        while not Path(path.content).exists():  # noqa: ASYNC110, ASYNC240
            await asyncio.sleep(0.02)
        return "there"


@tool
def look_up(word: str) -> str:
    """What a word means."""
    return f"<i>{word}</i> is a word"


@agent
class Writer:
    @goal
    async def write(self, topic: UserInput, ai: Ai) -> str:
        return "".join([piece async for piece in ai.stream(topic.content)])


@agent
class Scholar:
    @goal
    async def define(self, topic: UserInput, ai: Ai) -> str:
        return await ai.text(topic.content, tools=[look_up])


@agent
class Publisher:
    @goal
    async def publish(self, topic: UserInput) -> Leaflet:
        return Leaflet(text=await RunSubagent(Writer, "write", topic))
