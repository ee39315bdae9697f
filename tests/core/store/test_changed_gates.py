"""A change to the code doesn't undo what a waiting run has asked or begun."""

from dataclasses import field, make_dataclass

import pytest
from pydantic import create_model

from goalward import Agent, GoalwardError, Platform, Status
from tests.core.kit import aim, models, raises

[Order] = models("Order")


def till(body, order=Order, **options):
    return Agent("till", [aim("pay", [order], int, body, **options)])


async def stopped(store, agent, order):
    async with Platform(store=store) as platform:
        return await platform.run(agent, order)


async def test_no_still_means_no_once_confirm_is_removed(tmp_path):
    run = await stopped(tmp_path / "db", till(None, confirm="Pay?"), Order())
    async with Platform(store=tmp_path / "db", agents=[till(lambda _: 1)]) as platform:
        assert (await platform.answer(run.questions[0].id, False)).status is Status.DECLINED


async def test_a_doubt_is_still_asked_once_at_most_once_is_removed(tmp_path):
    run = await stopped(tmp_path / "db", till(raises(OSError()), at_most_once=True), Order())
    async with Platform(store=tmp_path / "db", agents=[till(lambda _: 1)]) as platform:
        assert [question.kind for question in (await platform.resume(run.id)).questions] == [
            "doubt"
        ]


@pytest.mark.parametrize(
    "renamed",
    [
        create_model("Order", cents=(int, 9000)),
        make_dataclass("Order", [("cents", int, field(default=9000))]),
    ],
)
async def test_a_renamed_field_does_not_take_its_default(tmp_path, renamed):
    run = await stopped(tmp_path / "db", till(None, confirm="Pay?"), Order(n=5))
    agent = till(lambda order: order.cents, renamed, confirm="Pay?")
    async with Platform(store=tmp_path / "db", agents=[agent]) as platform:
        with pytest.raises(GoalwardError, match="Order.n would be lost, and cents"):
            await platform.answer(run.questions[0].id, True)
        assert await platform.questions() == run.questions
