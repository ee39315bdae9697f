"""Random values of random types arrive exactly, here and in another process."""

import json
import math
import os
import subprocess
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import field, make_dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import IntEnum, StrEnum
from functools import partial
from random import Random
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from pydantic import create_model

from tests.core.declarations.exactness import assert_arrives


class Suit(StrEnum):
    CLUBS = "clubs"


class Rank(IntEnum):
    ACE = 1


class Tag(str): ...


ZONES = [None, UTC, ZoneInfo("America/St_Johns"), timezone(timedelta(minutes=-90), "odd")]
LEAVES = {
    str: ["", "YWJj", "7", "naïve\0", Suit.CLUBS, Tag("t")],
    int: [0, -(10**30), True, Rank.ACE],
    float: [0.0, -0.0, 3, 1e300, -math.inf],
    bool: [False, True],
    bytes: [b"", b"abc", b"\xff\xfe"],
    Decimal: [Decimal(7), Decimal("7.00"), Decimal("-0E+2")],
    date: [date(2031, 11, 2)],
    datetime: [datetime(2031, 11, 2, 1, 30, fold=f, tzinfo=z) for z in ZONES for f in (0, 1)],
    time: [time(1, 30, 0, 5, zone, fold=1) for zone in ZONES],
    timedelta: [timedelta(days=-1, microseconds=1)],
    UUID: [UUID(int=9)],
}


def leaf(random, forms=tuple(LEAVES)):
    form = random.choice(forms)
    return form, lambda: random.choice(LEAVES[form])


def _one_of(random, makers):
    return random.choice(makers)()


def shape(random, depth):
    """A type, and a function that makes values of it."""
    if depth == 0:
        leaves = [leaf(random) for _ in range(random.randint(1, 2))]
        return leaves[0][0] | leaves[-1][0], partial(_one_of, random, [make for _, make in leaves])
    form, make = shape(random, depth - 1)
    member, make_member = leaf(random)
    key, make_key = leaf(random, (str, int, datetime, Decimal))

    def several(each):
        return [each() for _ in range(random.randrange(4))]

    def table():
        pairs = several(lambda: (make_key(), make()))
        # `True` is refused as an int key, and so are two moments that JSON writes alike.
        pairs = [pair for pair in pairs if pair[0] is not True][: 1 if key is datetime else None]
        return random.choice([dict(pairs), OrderedDict(pairs), defaultdict(set, pairs)])

    choices = [
        lambda: (list[form], lambda: several(make)),
        lambda: (Sequence[form], lambda: random.choice([list, tuple])(several(make))),
        lambda: (deque[form], lambda: deque(several(make), random.choice([None, 5]))),
        lambda: (tuple[form, member | None], lambda: (make(), make_member())),
        lambda: (set[member], lambda: set(several(make_member))),
        lambda: (Mapping[key, form], table),
        lambda: record(random, form, make),
        lambda: model(random, form, make),
    ]
    return random.choice(choices)()


def record(random, form, make):
    late = ("late", form, field(init=False, default=None))
    base = make_dataclass("Base", [("given", form), late])
    sub = make_dataclass("Sub", [("more", form, field(kw_only=True))], bases=(base,))

    def build():
        made = random.choice([lambda: base(make()), lambda: sub(make(), more=make())])()
        made.late = make()
        return made

    return base, build


def model(random, form, make):
    cls = create_model("Model", one=(form | None, None), two=(int, 2))
    # Validation would turn most subclasses into plain values before they could be returned.
    return cls, lambda: cls.model_construct(**random.choice([{}, {"one": make()}, {"two": 2}]))


@pytest.mark.parametrize("seed", range(4))
async def test_random_values_arrive_exactly(platform, seed):
    random = Random(seed)
    for _ in range(40):
        form, make = shape(random, random.randrange(4))
        await assert_arrives(platform, list[form], [make() for _ in range(3)])


PROGRAM = """
import asyncio, enum, json, sys
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo
from pydantic import BaseModel
from goalward import Agent, Platform, goal

class Room(enum.StrEnum):
    ATTIC = "attic"

class Note(str): ...

class Guest(BaseModel):
    name: str = "anyone"

@dataclass
class Stay:
    rooms: set[str]
    since: datetime
    guests: list[Guest] = field(init=False, default_factory=list)

@dataclass(slots=True)
class LongStay(Stay):
    note: str = ""

@goal
def book() -> list[Stay]:
    since = datetime(2031, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    stay = LongStay({Room.ATTIC, *"bcdefg"}, since, Note("quiet"))
    stay.guests.append(Guest())
    return [stay]

async def main(id):
    async with Platform(agents=[hotel := Agent("Hotel", [book])], store="runs.db") as platform:
        [stay] = (await platform.get("first")).result if id == "second" else book()
        run = await platform.run(hotel, id=id)
    [record] = [e.data["values"] for e in run.events if e.kind == "step_finished"]
    kinds = [type(part).__name__ for part in (stay, min(stay.rooms), stay.note)]
    seen = [*kinds, stay.since.tzinfo.key, stay.guests[0].model_dump(exclude_unset=True)]
    print(json.dumps([seen, json.dumps(record)]))

asyncio.run(main(sys.argv[1]))
"""


def test_another_process_reads_the_same_value_and_writes_the_same_record(tmp_path):
    (tmp_path / "hotel.py").write_text(PROGRAM)

    def output(id, hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "hotel.py", id]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))

    first, second = output("first", "1"), output("second", "2")
    assert second[0] == ["LongStay", "Room", "Note", "Asia/Tokyo", {}]
    assert first == second
