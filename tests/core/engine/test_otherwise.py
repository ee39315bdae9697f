"""A condition's own reason for being false."""

import logging

import pytest
from pydantic import BaseModel

from goalward import Agent, DefinitionError, Status, condition, goal


class Order(BaseModel):
    id: str
    notes: list[str] = []


def shop(message, pre="pending"):
    @condition(otherwise=message)
    def pending(order: Order) -> bool:
        return order.id == "new"

    @goal(pre=pre)
    def cancel(order: Order) -> str:
        return "cancelled"

    return Agent("Shop", [pending, cancel])


def reasons(run):
    return [e.data.get("otherwise") for e in run.events if e.kind == "condition_evaluated"]


async def test_a_false_verdict_is_recorded_and_explained_with_its_message(platform):
    run = await platform.run(shop("Order {order.id} has shipped."), Order(id="{W12}"))

    assert run.status is Status.STUCK
    assert reasons(run) == ["Order {W12} has shipped."]
    assert "Order {W12} has shipped." in run.explain()


async def test_it_is_no_reason_for_a_true_verdict(platform):
    run = await platform.run(shop("It has shipped.", pre="not pending"), Order(id="new"))

    assert (run.status, reasons(run)) == (Status.STUCK, [None])
    assert "shipped" not in run.explain()


async def test_a_message_that_cannot_be_filled_in_leaves_the_verdict(platform, caplog):
    with caplog.at_level(logging.ERROR):
        run = await platform.run(shop("{order.notes[0]}", pre="not pending"), Order(id="W12"))

    assert (run.result, reasons(run)) == ("cancelled", [None])
    assert "otherwise message of pending" in caplog.text


@pytest.mark.parametrize(
    ("message", "complaint"),
    [("{ordr.id}", "not one of its inputs"), ("{order.idd}", "has no idd"), ("{", "malformed")],
)
async def test_a_slip_in_the_message_is_refused(platform, message, complaint):
    with pytest.raises(DefinitionError, match=f"otherwise message of Shop.pending.*{complaint}"):
        await platform.run(shop(message), Order(id="W12"))


def test_it_must_be_text():
    with pytest.raises(DefinitionError, match="must be a message"):
        condition(otherwise=" ")
