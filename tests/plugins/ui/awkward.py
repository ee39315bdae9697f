"""Types that a form could easily get wrong."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from goalward import agent, goal


class Charge(BaseModel):
    amount: float


class Refund(BaseModel):
    amount: float


class Strict(BaseModel, strict=True):
    when: str | date = Field(alias="When")


class Sorting(BaseModel):
    entries: list[Charge | Refund]

    @field_validator("entries", mode="before")
    @classmethod
    def smallest_first(cls, entries: Any) -> Any:
        return sorted(entries, key=lambda entry: dict(entry)["amount"])


class Cat(BaseModel):
    kind: Literal["cat", "kitten"]


class Dog(BaseModel):
    kind: Literal["dog"]


class Tagged(BaseModel):
    pet: Cat | Dog = Field(discriminator="kind")


class Built(BaseModel):
    entry: Charge | Refund

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)


@dataclass
class Checked:
    size: int

    def __post_init__(self) -> None:
        raise KeyError(self.size)


class Loose(BaseModel):
    ids: set[int]
    extra: Any


@agent
class Awkward:
    @goal
    def strict(self, strict: Strict) -> str:
        return repr(strict)

    @goal
    def sorting(self, sorting: Sorting) -> str:
        return repr(sorting)

    @goal
    def tagged(self, tagged: Tagged) -> str:
        return repr(tagged)

    @goal
    def built(self, built: Built) -> str:
        return repr(built)

    @goal
    def checked(self, checked: Checked) -> str:
        return repr(checked)

    @goal
    def loose(self, loose: Loose) -> str:
        return repr(loose)
