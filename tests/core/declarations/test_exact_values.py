"""A step gets exactly what was returned, even where `==` or plain JSON would miss a change."""

import math
import re
import threading
from abc import ABC, abstractmethod
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field, make_dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from enum import Enum, IntFlag, StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, RootModel, computed_field
from typing_extensions import TypedDict

from goalward import Agent
from tests.core.declarations.exactness import assert_arrives, portrait, relay
from tests.core.kit import aim

T = TypeVar("T")
OSLO = ZoneInfo("Europe/Oslo")
NOON = datetime(2031, 3, 29, 12, tzinfo=OSLO)
SECOND_TIME_ROUND = datetime(2031, 10, 26, 2, 30, fold=1, tzinfo=OSLO)


class Colour(StrEnum):
    RED = "red"


class Grade(Enum):
    TOP = "top"


class Access(IntFlag):
    READ = 1
    WRITE = 2


class Sku(str):
    def __new__(cls, maker, number):
        made = super().__new__(cls, f"{maker}-{number}")
        made.maker = maker
        return made


class Cents(int): ...


class Stack(list): ...


class Headers(dict): ...


class Moment(datetime): ...


class Seasonal(tzinfo):
    def __init__(self, hours):
        self.hours = hours

    def utcoffset(self, when):
        return timedelta(hours=self.hours) + self.dst(when)

    def dst(self, when):
        return timedelta(hours=4 <= when.month <= 9)

    def tzname(self, when):
        return "seasonal"


class Span(NamedTuple):
    start: datetime
    days: float


class Shift(TypedDict):
    who: str
    starts: datetime


@dataclass(frozen=True)
class Cat:
    name: str


@dataclass(frozen=True)
class Dog:
    name: str


@dataclass(frozen=True, slots=True)
class Kitten(Cat):
    born: datetime


class Profile(BaseModel, frozen=True):
    nick: str | None = None
    age: int = 0


class Shape(BaseModel, ABC):
    kind: Literal["shape"] = "shape"

    @abstractmethod
    def area(self): ...


class Square(Shape):
    kind: Literal["square"] = "square"
    side: int

    def area(self):
        return self.side**2


@dataclass
class Box(Generic[T]):
    item: T


PARTS = [
    (datetime, NOON),
    (datetime, SECOND_TIME_ROUND),
    (datetime, SECOND_TIME_ROUND.replace(tzinfo=None)),
    (datetime, NOON.replace(year=1850)),
    (datetime, NOON.replace(tzinfo=UTC)),
    (datetime, NOON.replace(tzinfo=timezone(timedelta(hours=-3, seconds=7), "ship"))),
    (datetime, NOON.replace(tzinfo=Seasonal(2))),
    (datetime, Moment(2031, 1, 1, tzinfo=OSLO)),
    (time, time(2, 30, fold=1, tzinfo=OSLO)),
    (time, time(9, tzinfo=UTC)),
    (dict[datetime, list[datetime]], {SECOND_TIME_ROUND: [NOON]}),
    (set[datetime], {NOON, SECOND_TIME_ROUND}),
    (tuple[Span, ...], (Span(NOON, 2),)),
    (Shift, {"starts": NOON, "who": "Ida"}),
    (date | datetime, datetime.combine(date(2031, 1, 1), time())),
    (str | date, date(2031, 1, 1)),
    (str, Colour.RED),
    (str, Sku("acme", 7)),
    (int, Access.READ | Access.WRITE),
    (int, Cents(5)),
    (int, True),
    (float, 5),
    (float, 2**53 + 1),
    (float, -0.0),
    (list[float], [math.nan, -math.inf, 1]),
    (float | str, math.inf),
    (set[float], {math.inf, 0.5}),
    (Decimal, Decimal("1.500E+3")),
    (Decimal, 0),
    (Annotated[Decimal, PlainSerializer(float)], Decimal("2.50")),
    (str | Decimal, Decimal("0.10")),
    (str | bytes, b"abcd"),
    (bytes | str, "abcd"),
    (str | UUID | Path, UUID(int=3)),
    (str | UUID | Path, Path("a/b")),
    (str | Grade, Grade.TOP),
    (re.Pattern, re.compile("a+", re.IGNORECASE)),
    (list[int], Stack([1])),
    (Sequence[int], (1, 2)),
    (Iterable[int], [1, 2]),
    (list[int] | tuple[int, ...], (1, 2)),
    (list[int] | set[int], {1, 2}),
    (tuple[datetime, float], Span(NOON, 1.5)),
    (set[str], frozenset({"a", Colour.RED})),
    (deque[int], deque([1, 2], maxlen=2)),
    (dict[str, int], Headers(b=1, a=2)),
    (dict[str, int], Counter("abb")),
    (Mapping[str, int], OrderedDict(b=1, a=2)),
    (dict[str, list[int]], defaultdict(list, a=[1])),
    (defaultdict[str, int], defaultdict(float, a=1)),
    (dict[int | str, str], {2: "a", "1": "b"}),
    (dict[str, int], {Colour.RED: 1}),
    (dict[str, Any], {"a": [Colour.RED, OrderedDict(b=1.0)]}),
    (list[Cat | Dog], [Dog("a"), Cat("b")]),
    (list[Dog | Cat], [Dog("a"), Cat("b")]),
    (dict[int, Cat], {7: Kitten("a", NOON)}),
    (frozenset[Cat], frozenset({Kitten("a", NOON), Cat("b")})),
    (Box[Cat], Box(Kitten("a", NOON))),
    (list[Shape], [Square(side=2)]),
    (RootModel[list[Cat]], RootModel[list[Cat]]([Kitten("a", NOON)])),
    (list[Profile], [Profile(), Profile(nick=None), Profile(age=3)]),
    (set[Profile], {Profile(), Profile(age=3)}),
]


@pytest.mark.parametrize(("form", "part"), PARTS, ids=range(len(PARTS)))
async def test_a_part_arrives_exactly_alone_and_in_a_field(platform, form, part):
    Holder = make_dataclass("Holder", [("part", form)], frozen=True)
    await assert_arrives(platform, list[Holder], [Holder(part)])
    await assert_arrives(platform, dict[str, form], {"part": part})


@pytest.mark.parametrize(
    ("form", "value"),
    [(datetime, NOON), (str, Colour.RED), (float, 5), (str | bytes, b"ab"), (list[int], Stack())],
)
async def test_a_whole_result_arrives_exactly(platform, form, value):
    await assert_arrives(platform, form, value)


class Account(BaseModel):
    model_config = ConfigDict(extra="allow", use_enum_values=True)

    owner: str = Field("", alias="Owner", serialization_alias="OWNER")
    grade: Grade = Grade.TOP
    draft: str = Field("", exclude=True)
    _visits: list[datetime] = pydantic.PrivateAttr(default_factory=list)
    _pet: Cat | None = None

    @computed_field
    @property
    def initial(self) -> str:
        return self.owner[:1]


async def test_a_model_keeps_its_unset_extra_and_private_attributes(platform):
    account = Account(Owner="Ida", draft="", tier=Colour.RED)
    account._visits.append(NOON)
    account._pet = Kitten("Tom", NOON)
    record = await assert_arrives(platform, Account, account)
    assert record["data"] == {"owner": "Ida", "grade": "top", "tier": "red"}


@pytest.mark.parametrize(
    "declare",
    [dataclass, dataclass(slots=True), pydantic.dataclasses.dataclass(config={"extra": "forbid"})],
)
async def test_fields_outside_the_constructor_are_kept(platform, declare):
    @declare
    class Shelter:
        scale: InitVar[int] = 1
        cats: list[Cat] = field(init=False, default_factory=list)
        places: int = field(init=False, default=0, compare=False)

        def __post_init__(self, scale):
            self.cats.append(Cat("resident"))
            self.places = 10 * scale

    shelter = Shelter(3)
    shelter.cats.append(Kitten("new", NOON))
    await assert_arrives(platform, Shelter, shelter)


async def test_attributes_that_no_field_declares_are_kept(platform):
    @dataclass
    class Job:
        state: str = field(init=False)

        def __post_init__(self):
            self.scratch = []

    job = Job()
    job.state, job.tries = "done", {1: (2, b"3")}
    del job.scratch
    await assert_arrives(platform, Job, job)


async def test_a_tree_outside_the_constructor_is_not_stored_again_at_each_level(platform):
    @dataclass
    class Node: ...

    @dataclass
    class Branch(Node):
        below: list[Node] = field(init=False, default_factory=list)

    tree = Node()
    for _ in range(12):
        tree, below = Branch(), tree
        tree.below.append(below)
    assert len(str(await assert_arrives(platform, Node, tree))) < 5000


async def test_what_a_class_derives_is_made_again_and_not_stored(platform):
    @dataclass
    class Team:
        members: list[Profile]

        def __post_init__(self):
            self.lock, self.whole = threading.Lock(), self
            self.by_age = {member.age: member for member in self.members}

        @cached_property
        def worker(self):
            return threading.Thread()

    team = Team([Profile(age=3)])
    assert team.worker
    _, [got] = await relay(platform, Team, team)
    assert got.whole is got
    assert got.by_age[3] is got.members[0]
    assert got.members[0].model_fields_set == {"age"}


async def test_a_generic_model_that_was_made_without_its_types_keeps_its_unset_fields(platform):
    class Page(BaseModel, Generic[T]):
        items: list[T]
        last: bool = False

    page = Page(items=[Profile(age=1)])
    _, [alone] = await relay(platform, Page[Profile], page)
    _, [[listed]] = await relay(platform, list[Page[Profile]], [page])
    for got in (alone, listed):
        assert got.model_dump(exclude_unset=True) == {"items": [{"age": 1}]}


async def test_plain_values_need_no_note_and_data_stays_plain(platform):
    assert await assert_arrives(platform, Profile, Profile(nick="a", age=1)) == {
        "type": "Profile",
        "data": {"nick": "a", "age": 1},
        "keys": ["Profile", "name:made"],
        "name": "made",
    }
    record = await assert_arrives(platform, Kitten, Kitten("a", NOON))
    assert record["data"] == {"name": "a", "born": "2031-03-29T12:00:00+01:00"}


async def test_a_set_is_written_in_order(platform):
    record = await assert_arrives(platform, list[set[int | str]], [{10, 9, 8}, set("cab")])
    assert record["data"] == [[8, 9, 10], ["a", "b", "c"]]


@pytest.mark.parametrize(
    ("form", "given", "expected"),
    [
        (dict[str, int], Counter(a=1), Counter(a=1)),
        (list[str], [Colour.RED], [Colour.RED]),
        (list[Decimal], [1], [Decimal(1)]),
        (list[Profile], [{"age": 1}], [Profile(age=1)]),
    ],
)
async def test_an_input_is_converted_only_if_it_is_not_of_its_type(platform, form, given, expected):
    got = []
    take = aim("take", {"given": form}, bool, lambda given: not got.append(given))
    await platform.run(
        Agent("Taker", [take]), {"given" if "Profile" not in str(form) else form: given}
    )
    assert portrait(got[0]) == portrait(expected)
