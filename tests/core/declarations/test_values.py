"""Values are kept as JSON, and come back equal and of the same types, or are refused at once."""

import math
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

import pytest
from pydantic import BaseModel, ConfigDict, Field, SecretStr, computed_field
from typing_extensions import TypedDict

from goalward import Agent, Status
from tests.core.kit import aim, models, step

[Item] = models("Item")
T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]


class Size(Enum):
    LARGE = "large"


class Gift(Item):
    note: bytes


class Parcel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    sizes: dict[int, list[Size]]
    price: Decimal = Field(alias="Price")
    label: bytes
    at: datetime
    limit: float

    @computed_field
    @property
    def doubled(self) -> Decimal:
        return self.price * 2


@dataclass(frozen=True)
class Crate:
    id: UUID
    tags: frozenset[str]
    contents: tuple[Item, ...] = field(default=())


class Point(NamedTuple):
    x: int


class Row(TypedDict):
    when: timedelta


class Loose(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    extra: Any = None
    key: SecretStr | None = None


KEPT = [
    (Page[Item], Page[Item](items=[Item(n=1)])),
    (list[Item], []),
    (list[Item], [Item(), Gift(note=b"\xff")]),
    (Page[Item], Page[Item](items=[Gift(note=b"")])),
    (Item, Gift(note=b"\x00\xfe")),
    (
        Parcel,
        Parcel(
            sizes={1: [Size.LARGE]},
            Price=Decimal("0.10"),
            label=b"\xff\x00",
            at=datetime(2026, 1, 2, 3, 4, tzinfo=timezone(timedelta(hours=5))),
            limit=math.inf,
        ),
    ),
    (Crate, Crate(UUID(int=1), frozenset("ab"), (Item(),))),
    (Point, Point(1)),
    (Row, {"when": timedelta(days=1)}),
    (Size, Size.LARGE),
    (bytes, b"\x80"),
    (Decimal, Decimal("1.100")),
    (datetime, datetime(2026, 1, 1, tzinfo=UTC)),
    (tuple[int, str], (1, "a")),
    (int | str, "1"),
    (int, 10**40),
    (bool, False),
    (dict[str, Any], {"a": [1, None, {"b": 1.5}]}),
]


@pytest.mark.parametrize(("form", "value"), KEPT, ids=lambda part: str(part)[:30])
async def test_a_value_comes_back_as_it_went_in(platform, form, value):
    seen = []
    make = step("make", [], form, lambda: value, output="made")
    read = aim("read", {"made": form}, Item, lambda made: seen.append(made) or Item())
    run = await platform.run(Agent("a", [make, read]))
    assert run.status is Status.COMPLETED, run.explain()
    assert seen == [value]
    assert repr(seen[0]).split("tzinfo")[0] == repr(value).split("tzinfo")[0] or form is Crate
    assert type(run.get("made")) is type(value)


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def circular():
    value = {}
    value["self"] = value
    return value


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (lambda: Loose(extra={"lock": threading.Lock()}), "Loose.extra.lock holds a lock"),
        (lambda: Loose(extra=[datetime.now(UTC)]), "Loose.extra[0] would not come back"),
        (lambda: Loose(key=SecretStr("hunter2-hunter2")), "Loose.key would not come back"),
        (lambda: Loose(extra="\ud800"), "Loose.extra"),
        (lambda: Loose(extra=nested(120)), "nested more than 100 deep"),
        (lambda: Loose(extra=nested(600)), "nested more than 100 deep"),
        (lambda: Loose(extra=circular()), "in a circle"),
        (lambda: Loose(extra="x" * 17 * 2**20), "the limit is 16 MiB"),
    ],
)
async def test_a_result_that_json_cannot_hold_fails_at_once(platform, value, says):
    run = await platform.run(Agent("a", [aim("make", [], Loose, value)]))
    assert run.status is Status.FAILED
    assert says in run.error
    assert "hunter2" not in str(run.events)


async def test_an_int_will_do_for_a_float_in_a_union(platform):
    class Weight(BaseModel):
        grams: float | str = 0

    assert (await platform.run(Agent("a", [aim("make", [], Weight)]))).result == Weight()


async def test_not_a_number_is_kept(platform):
    run = await platform.run(Agent("a", [aim("make", [], float, lambda: math.nan)]))
    assert math.isnan(run.result)


async def test_a_class_that_pydantic_cannot_store_is_named(platform):
    class Socket: ...

    run = await platform.run(Agent("a", [aim("make", [], Socket)]))
    assert "Socket can't be kept as JSON" in run.error
