"""Agents whose values are easy to get wrong, and whose steps move money."""

from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, Field, field_validator

from goalward import Context, RunSubagent, UserInput, WaitFor, action, agent, condition, goal


class Charge(BaseModel):
    amount: float


class Refund(BaseModel):
    amount: float


@agent
class Ledger:
    @goal(confirm="Book it?")
    def book(self, entry: Charge | Refund) -> str:
        return repr(entry)


@agent
class Auditor:
    @goal(confirm="Pass them?")
    def audit(self, entries: list[Charge | Refund]) -> int:
        return len(entries)


class Speed(Enum):
    SLOW = 1
    FAST = 2


@dataclass
class Box:
    slats: int = 1
    tags: list[str] = field(default_factory=list)


class Defaults(BaseModel):
    tags: list[str] = Field(default_factory=lambda: ["new"])
    box: Box = Box(4, ["oak"])
    limit: int | None = 5
    at: time = time(9, 30, 15)
    footer: str = "Fragile"
    entry: Charge | Refund = Refund(amount=3)
    serial: int = 2**53 + 1
    id: UUID = Field(default_factory=uuid4)


class Line(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{2}-\d+$")
    entry: Charge | Refund | date

    @field_validator("sku")
    @classmethod
    def is_stocked(cls, sku: str) -> str:
        return {"AB-1": "AB-1"}[sku]


class Invoice(BaseModel):
    name: str = Field(title="Customer's name")
    code: str = Field(max_length=5)
    total: Decimal
    speed: Speed
    pin: Annotated[str, Field(json_schema_extra={"format": "password"})] | None = None
    lines: list[Line]


class Postal(BaseModel):
    town: str


@agent(read_only=True)
class Clerk:
    @goal
    def defaults(self, text: UserInput) -> WaitFor[Defaults]:
        return WaitFor.form(Defaults, "Any changes?")

    @goal
    def invoice(self, text: UserInput) -> WaitFor[Invoice]:
        return WaitFor.form(Invoice, "What is owed?")

    @goal
    def entries(self, text: UserInput) -> WaitFor[list[Charge | Refund]]:
        return WaitFor.form(list[Charge | Refund], "Which entries?")

    @goal
    async def survey(self, text: UserInput, ctx: Context) -> str:
        sizes = [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]
        properties = {
            "size": {"type": "string", "title": "Size", "oneOf": sizes},
            "code": {"type": "string", "pattern": "^[a-z]+$"},
            "on": {"type": "string", "format": "date", "default": "2030-01-31"},
        }
        schema = {"type": "object", "properties": properties, "required": ["size"]}
        return repr(await ctx.ask("Which size?", schema))


class Bill(BaseModel):
    payee: str
    cents: int


class Cleared(BaseModel):
    cents: int


class Paid(BaseModel):
    reference: str


@agent
class Payer:
    @goal(confirm="Pay {bill.payee}?", approver="finance", expires=timedelta(days=3))
    def pay(self, bill: Bill) -> Paid:
        if bill.payee.startswith("offline"):
            raise ConnectionError("the bank hung up")
        return Paid(reference="P-1")


@agent
class TwoKeys:
    @action(confirm="Clear {bill.payee}?", read_only=True, expires=timedelta(minutes=30))
    def clear(self, bill: Bill) -> Cleared:
        return Cleared(cents=bill.cents)

    @goal(confirm="Release {cleared.cents}?")
    def release(self, cleared: Cleared) -> Paid:
        return Paid(reference="P-2")


@agent(read_only=True)
class Needy:
    @goal
    def add(self, a: int, b: int, c: int, d: int, e: int, limit: int | None = 50) -> int:
        return min(a + b + c + d + e, limit or 0)


@agent(read_only=True)
class Poster:
    @action
    def find(self, text: UserInput) -> Postal | None:
        return None

    @goal
    def post(self, postal: Postal) -> str:
        return postal.town


@agent(read_only=True)
class Office:
    @goal
    def delegate(self, text: UserInput) -> RunSubagent[str]:
        return RunSubagent(Poster, "post", text)


@agent
class Napper:
    @action(read_only=True)
    def nap(self, bill: Bill) -> WaitFor[Cleared]:
        return WaitFor.time(timedelta(seconds=0.2), Cleared(cents=bill.cents))

    @goal
    def wake(self, cleared: Cleared) -> Literal["awake"]:
        return "awake"


@agent(read_only=True)
class Sorter:
    @condition
    def is_late(self, bill: Bill) -> bool:
        return False

    @goal(pre="not is_late", cost=1 / 3)
    def sort(self, bill: Bill, postal: Postal | None = None) -> Charge | Refund:
        return (Charge if bill.cents > 0 else Refund)(amount=bill.cents)

    @action
    def split(self, bill: Bill) -> tuple[Cleared, Paid]:
        return Cleared(cents=bill.cents), Paid(reference="P-3")


AGENTS = [Auditor, Sorter, Ledger, Clerk, Payer, TwoKeys, Needy, Poster, Office, Napper]
