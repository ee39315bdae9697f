"""What can't be kept fails its producer with the real cause, and `check` tells it beforehand."""

import itertools
import re
import socket
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from dataclasses import InitVar, dataclass, make_dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Annotated, Any

import pytest
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ImportString,
    PlainSerializer,
    Secret,
    SecretBytes,
    SecretStr,
    create_model,
    model_validator,
)
from typing_extensions import TypedDict

from goalward import Agent, Status
from tests.core.declarations.exactness import relay
from tests.core.kit import aim

HIDDEN = "open-sesame"


def model(form, default=...):
    config = {"arbitrary_types_allowed": True}
    return create_model("Parcel", part=(form, default), __config__=config)


def plain(form):
    return make_dataclass("Parcel", [("part", form)])


def add_tax(price):
    return price * 2


def mask(text):
    return None


class Looked(tzinfo):
    def __init__(self):
        self.rules = threading.Lock()

    def utcoffset(self, when):
        return timedelta(0)


class Login(TypedDict, total=False):
    code: Annotated[str, Field(exclude=True)]


@pytest.mark.parametrize(
    ("cls", "part", "says"),
    [
        (model(Annotated[int, AfterValidator(add_tax)]), 3, "part .* add_tax changes it again"),
        (model(Annotated[set[int], AfterValidator(lambda s: {n + 1 for n in s})]), {3}, "again"),
        (model(Annotated[list, AfterValidator(add_tax)]), [1], "part .* add_tax changes it again"),
        (model(Annotated[list, BeforeValidator(str.split)]), "a b", "split.* their own results"),
        (model(Annotated[str | None, PlainSerializer(mask)]), HIDDEN, "part .* mask loses some"),
        (model(SecretStr), HIDDEN, "part .* is a secret"),
        (model(Annotated[SecretStr, Field(min_length=11)]), HIDDEN, "part is a secret"),
        (model(str, Field(exclude=True)), HIDDEN, "part has exclude=True"),
        (model(str | None, Field(None, exclude=True)), HIDDEN, "part .* exclude=True"),
        (model(Login), {"code": HIDDEN}, "part.code .* exclude=True"),
        (model(Iterable[int]), itertools.count(), "part is an iterator"),
        (model(Callable), print, "part holds a builtin_function"),
        (model(ImportString), "math.pi", "part is an ImportString"),
        (model(Any), (1, 2), "part would not come back from JSON as the tuple"),
        (model(Any), {1: 2}, r"part.keys\(\) would not come back from JSON as the int"),
        (model(dict[int | str, int]), {1: 1, "1": 2}, "part has keys that JSON writes alike"),
        (model(dict[tuple[int, int], int]), {(1, 2): 3}, "JSON has text for every key"),
        (model(dict[str, int]), {"\udc80": 1}, r"part.keys\(\) is not valid Unicode"),
        (model(list[int]), [10**5000], r"part\[0\] has too many digits"),
        (model(datetime), datetime(2031, 1, 1, tzinfo=Looked()), "part has a time zone.*ZoneInfo"),
        (plain(dict[str, int]), defaultdict(lambda: 1), "part is a defaultdict whose"),
        (plain(list[int]), (1,), "is a tuple, not `list"),
        (plain(dict[str, int]), {"a": "1"}, "is a str, not `int"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_the_producer_fails_and_says_why(platform, cls, part, says):
    run, got = await relay(platform, cls, cls(part=part))
    assert (run.status, got) == (Status.FAILED, [])
    assert re.search(says, run.error), run.error
    assert HIDDEN not in str(run.events)


async def test_a_post_init_that_changes_a_field_again_is_named(platform):
    @dataclass
    class Title:
        text: str

        def __post_init__(self):
            self.text = f"Re: {self.text}"

    run, _ = await relay(platform, list[Title], [Title("hello")])
    assert "list[Title][0].text" in run.error
    assert "__post_init__ changes it again" in run.error


def deep(levels):
    return [deep(levels - 1)] if levels else []


@dataclass
class Stranger: ...


@pytest.mark.parametrize(
    ("hidden", "says"),
    [
        (threading.Lock(), "_kept holds a lock"),
        (SecretStr(HIDDEN), "_kept holds a SecretStr"),
        (Stranger(), "_kept holds a Stranger, which no annotation declares"),
        ("\ud800", "_kept is not valid Unicode"),
        (deep(150), "nested more than"),
    ],
    ids=range(5),
)
async def test_a_private_attribute_that_cannot_be_kept_is_named(platform, hidden, says):
    class Keeper(BaseModel):
        _kept: Any = None

    keeper = Keeper()
    keeper._kept = hidden
    run, _ = await relay(platform, Keeper, keeper)
    assert says in run.error
    assert HIDDEN not in str(run.events)


async def test_a_subclass_is_held_to_the_limits_of_the_whole_value(platform):
    @dataclass
    class Link: ...

    @dataclass
    class Chain(Link):
        next: Link

    chain = Link()
    for _ in range(120):
        chain = Chain(chain)
    run, _ = await relay(platform, Link, chain)
    assert "nested more than" in run.error


@dataclass
class Seeded:
    seed: InitVar[int]


class Filled(BaseModel):
    code: str = Field(exclude=True)

    @model_validator(mode="before")
    @classmethod
    def fill(cls, data):
        return {"code": "a"} | data


class Tree(BaseModel):
    branches: list["Tree"]


def findings(platform, form):
    found = platform.check(Agent("Maker", [aim("make", [], form)]))
    return [str(finding) for finding in found if finding.level != "info"]


@pytest.mark.parametrize(
    ("form", "says"),
    [
        (model(SecretStr), "error: .* Parcel.part is a secret"),
        (list[plain(dict[str, SecretBytes])], r"error: .*\.part is a secret"),
        (model(Secret[int]), "error: .* is a secret"),
        (model(SecretStr | None, None), "warning: .* anything in Parcel.part"),
        (plain(Callable[[], int]), "error: .* Parcel.part is a function"),
        (model(type[int]), "error: .* Parcel.part is a function or a class"),
        (model(Iterable[int]), "error: .* Parcel.part is an iterator"),
        (plain(Generator[int, None, None]), "error: .* Parcel.part is an iterator"),
        (Generator[int, None, None], "error: .* is an iterator"),
        (plain(Iterator[int]), "error: .*Iterator.* in Parcel.part"),
        (model(socket.socket), "error: .* Parcel.part is a socket"),
        (list[plain(socket.socket)], "error: .*socket.* in Parcel.part"),
        (model(str, Field(exclude=True)), "error: .* Parcel.part has exclude=True"),
        (model(ImportString), "error: .* Parcel.part is an ImportString"),
        (Seeded, "error: .* Seeded.seed is an InitVar"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_check_reports_what_the_type_alone_shows(platform, form, says):
    [finding] = findings(platform, form)
    assert re.match(says, finding), finding


@pytest.mark.parametrize(
    "form",
    [
        model(Annotated[SecretStr, PlainSerializer(SecretStr.get_secret_value)]),
        model(SecretStr | None, Field(None, exclude=True)),
        model(Annotated[Iterable[int], AfterValidator(list)]),
        model(Hashable),
        model(Any),
        plain(Iterable[int]),
        Filled,
        Tree,
    ],
)
async def test_check_passes_a_type_whose_values_can_be_kept(platform, form):
    assert findings(platform, form) == []
