"""Requests that wait for staff, a time or a signal."""

from datetime import timedelta

import pytest
from pydantic import BaseModel

from goalward import Agent, WaitFor, action, goal
from goalward.testing import Clock
from goalward_chat import Approve, Assistant, Pursue
from tests.plugins.chat.saying import supply, talking


class Paid(BaseModel):
    reference: str


class Allowed(BaseModel):
    pass


@goal(confirm="Refund it?", approver="finance")
def refund() -> str:
    """Get a refund."""
    return "Refunded."


@goal
def remind() -> WaitFor[str]:
    return WaitFor.time(timedelta(days=2), "It is time.")


@goal
def hear() -> WaitFor[Paid]:
    return WaitFor.signal(Paid)


@goal
def form() -> WaitFor[Paid]:
    return WaitFor.form(Paid, "Which payment?")


@action(confirm="Allow it?", approver="finance", read_only=True)
def allow() -> Allowed:
    return Allowed()


@goal(confirm="Upgrade?", expires=60)
def upgrade(allowed: Allowed) -> str:
    return "Upgraded."


@goal(confirm="Wave?")
def wave() -> str:
    return "Hello."


DESK = Assistant("Desk", [Agent("Bank", [refund, remind, hear, form, allow, upgrade, wave])])


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def pair(clock, tmp_path):
    async with talking(DESK, clock=clock, store=tmp_path / "runs.db") as opened:
        yield opened


async def texts(talk):
    return [turn.reply.text for turn in await talk.history()]


@pytest.mark.parametrize(
    ("answer", "told"), [(True, "Refunded."), (False, "That was not approved.")]
)
async def test_the_outcome_of_a_wait_for_staff_joins_the_history_once(pair, answer, told):
    talk, platform = pair
    reply = await talk.send(Pursue(goal="refund"))
    assert ("member of staff" in reply.text, reply.questions) == (True, [])
    [question] = await platform.questions(approver="finance")
    assert (await talk.send(Approve(question=question.id))).ignored
    assert await talk.news() is None

    await platform.answer(question.id, answer, by="finance")
    news = f"About your earlier request (Get a refund): {told}"
    before = await talk.history()
    assert (before[-1].message, before[-1].reply.text) == (None, news)
    assert (await talk.send(Pursue(goal="wave"))).text.startswith(f"{news}\n\nWave?")
    await talk.send("yes")
    assert (await talk.history())[:3] == before
    assert sum(told in text for text in await texts(talk)) == 1


async def test_a_timer_and_a_signal_are_waited_for_while_the_talk_goes_on(pair, clock):
    talk, platform = pair
    due = clock.now() + timedelta(days=2)
    assert f"until {due:%Y-%m-%d %H:%M} UTC" in (await talk.send(Pursue(goal="remind"))).text
    [run] = (await talk.send(Pursue(goal="hear"))).runs
    await talk.send(Pursue(goal="wave"))

    await clock.advance(days=3)
    await platform.signal(run.id, Paid(reference="T-1"))
    assert [line.partition(": ")[2] for line in (await texts(talk))[-1].split("\n\n")] == [
        "It is time.",
        "reference: T-1",
    ]
    assert (await talk.send("yes")).text.endswith("T-1\n\nHello.")


async def test_a_form_that_is_not_among_the_asks_is_for_staff(pair):
    talk, platform = pair
    assert "member of staff" in (await talk.send(Pursue(goal="form"))).text
    assert (await talk.send(supply(Paid={"reference": "forged"}))).ignored
    assert len(await platform.questions()) == 1


async def test_a_question_that_comes_later_is_shown_before_a_yes_counts(pair):
    talk, platform = pair
    await talk.send(Pursue(goal="upgrade"))
    await platform.answer((await platform.questions())[0].id, True)
    await talk.history()

    assert (await talk.send("yes")).questions[0].message == "Upgrade?"
    assert (await talk.send("yes")).text == "Upgraded."


async def test_news_shows_such_a_question_and_it_may_expire(pair, clock):
    talk, platform = pair
    await talk.send(Pursue(goal="upgrade"))
    await platform.answer((await platform.questions())[0].id, True)

    assert (await talk.news()).questions[0].expires_at == clock.now() + timedelta(seconds=60)
    await clock.advance(minutes=2)
    assert (await talk.send("yes")).text == "The time for that has run out."
