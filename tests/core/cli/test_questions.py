"""Questions that are asked in place. test_processes.py has them on a real terminal."""

import json

import pytest

from tests.core.cli.command import as_json, goalward

FORMS = """
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Literal
from pydantic import BaseModel, Field, field_validator, model_validator
from goalward import *

class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"

class Address(BaseModel):
    street: str
    zip: str = Field(pattern=r"^\\d{{5}}$")

class Line(BaseModel):
    item: str
    count: int = Field(1, gt=0)

class Delivery(BaseModel):
    to: Address
    billing: Address | None = None
    speed: Speed = Speed.SLOW
    tip: Decimal
    on: date | None
    gift: bool = False
    tags: list[str] = Field(min_length=1)
    lines: list[Line]

class Span(BaseModel):
    low: int
    high: int

    @field_validator("low")
    def even(cls, low):
        assert low % 2 == 0, "it must be even"
        return low

    @model_validator(mode="after")
    def ordered(self):
        assert self.low < self.high, "low must be below high"
        return self

class Card(BaseModel):
    kind: Literal["card"]
    number: str

class Cash(BaseModel):
    kind: Literal["cash"]

class Payment(BaseModel):
    way: Card | Cash = Field(discriminator="kind")
    extras: dict[str, int] = {{}}

@agent
class Asker:
    @goal
    def ask(self) -> WaitFor[{form}]:
        return WaitFor.form({form}, "Well?")
"""


@pytest.fixture
def typed(site, monkeypatch):
    monkeypatch.setattr("goalward._cli.output.Output.is_interactive", True)

    def fill(form, *lines, command="run forms.py"):
        site.write("forms.py", FORMS.format(form=form))
        return goalward(command, "".join(f"{line}\n" for line in lines))

    return fill


def test_a_form_is_asked_field_by_field_and_again_where_it_is_wrong(typed):
    address = ["", "@1 Main", "12", "01234", "no"]
    lists = ["", "a", "7", "", "yes", "tea", "0", "2", "y", "jam", "", "no"]
    ran = typed("Delivery", *address, "quick", "FAST", "abc", "1.10", "soon", "", "y", *lists)
    assert json.loads(ran.stdout) == {
        "to": {"street": "@1 Main", "zip": "01234"},
        "billing": None,
        "speed": "fast",
        "tip": "1.10",
        "on": None,
        "gift": True,
        "tags": ["a", "7"],
        "lines": [{"item": "tea", "count": 2}, {"item": "jam", "count": 1}],
    }
    assert 'speed (slow, fast) ["slow"]:' in ran.stderr
    assert "greater than 0" in ran.stderr


def test_the_types_own_validators_decide(typed):
    ran = typed("Span", "1", "4", "3", "2", "3")
    assert json.loads(ran.stdout) == {"low": 2, "high": 3}
    assert "it must be even" in ran.stderr
    assert "low must be below high" in ran.stderr


def test_a_union_of_objects_and_a_mapping(typed):
    ran = typed("Payment", "coin", "card", "0042", "{", '{"bag": 1}')
    assert json.loads(ran.stdout) == {
        "way": {"kind": "card", "number": "0042"},
        "extras": {"bag": 1},
    }


@pytest.mark.parametrize(
    ("form", "lines", "printed"),
    [("str", ["no"], "no"), ("int", ["x", "3"], "3"), ("list[int]", ["1", "x", ""], "[1]")],
)
def test_a_form_that_is_no_object(typed, form, lines, printed):
    assert "".join(typed(form, *lines).stdout.split()) == printed


def test_declining_halfway(typed):
    assert typed("Span", "2", ":decline").exit_code == 5


def test_the_end_of_input_leaves_the_run_waiting_for_answer_or_resume(typed):
    for command in ("answer", "resume"):
        left = typed("Span", "2")
        assert left.exit_code == 4
        assert "goalward answer" in left.stderr.splitlines()[-1]
        id = as_json("runs --status waiting")["runs"][0]["id"]
        assert typed("Span", "2", "4", command=f"{command} {id} -t forms.py").exit_code == 0
