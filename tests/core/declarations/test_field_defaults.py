"""Pydantic's `Field(…)` on a parameter of a step or condition, and on an exported goal's."""

import math
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from goalward import Agent, GoalwardError, Platform, Status, agent, condition, goal


@agent
class Printer:
    @condition
    def fits(self, copies: int, tray: int = Field(default=50)) -> bool:
        return copies <= tray

    @goal(pre="fits", export=True)
    async def order(
        self,
        copies: int = Field(ge=1, description="How many"),
        marks: list[str] = Field(default_factory=list),  # noqa: B008
        *,
        size: Annotated[str, Field(default="A4", pattern="^A")],
        scale: float | None = Field(None, le=2),
    ) -> str:
        marks.append("printed")
        return f"{copies} {size} {scale} {marks}"


async def test_a_field_gives_its_default_anew_each_time(platform):
    for _ in range(2):
        assert (await platform.run(Printer, {"copies": 2})).result == "2 A4 None ['printed']"


async def test_a_field_with_no_default_is_required(platform):
    @goal
    def order(copies: int = Field(ge=1)) -> int:
        return copies

    assert (await platform.run(Agent("a", [order]))).status is Status.STUCK


@pytest.mark.parametrize("wrong", [{"copies": 0}, {"size": "B5"}, {"scale": 2.5}])
async def test_a_step_is_not_called_with_a_value_that_is_out_of_bounds(platform, wrong):
    run = await platform.run(Printer, {"copies": 1} | wrong)
    assert f"Printer.order can't take this {next(iter(wrong))}" in run.error


async def test_an_exported_goal_shows_and_checks_its_bounds():
    async with Platform(agents=[Printer]) as platform:
        [export] = platform.exports
    assert export.input_schema["required"] == ["copies"]
    copies = export.input_schema["properties"]["copies"]
    assert (copies["minimum"], copies["description"]) == (1, "How many")
    with pytest.raises(GoalwardError, match="greater than or equal to 1"):
        export.inputs({"copies": 0})


class Offer(BaseModel):
    price: float
    note: str = ""
    ceiling: float = math.inf


async def test_a_client_cannot_give_infinity_or_text_full_of_nuls():
    @goal(export=True)
    def bid(offer: Offer) -> float:
        return offer.price

    async with Platform(agents=[Agent("a", [bid])]) as platform:
        [export] = platform.exports
    for price in (math.inf, math.nan, "1e999", 10**400):
        with pytest.raises(GoalwardError, match="offer.price is not a finite number"):
            export.inputs({"offer": {"price": price}})
    with pytest.raises(GoalwardError, match="offer.note has NUL"):
        export.inputs({"offer": {"price": 1, "note": "o\0k\0"}})
    offer = {"price": 1, "note": "Infinity"}
    assert export.inputs({"offer": offer}) == [{Offer: Offer(**offer)}]
