"""Corrections that can't be taken, and what stays of the values around them."""

import pytest
from pydantic import BaseModel, SecretStr

from goalward import Agent, DefinitionError, Unavailable, action, condition, goal
from goalward_chat import Assistant, Pursue
from tests.plugins.chat.saying import supply, talking


class Payee(BaseModel):
    name: str


class Account(BaseModel):
    name: str


class Transfer(BaseModel):
    amount: int
    memo: str | None = None


class Topic(BaseModel):
    name: str


@action(read_only=True)
def find(payee: Payee) -> Account:
    if payee.name == "nobody":
        raise Unavailable("No such payee.")
    return Account(name=payee.name)


@condition(otherwise="You don't have {transfer.amount}.")
def funded(transfer: Transfer, account: Account) -> bool:
    return transfer.amount <= 100


@goal(pre="funded", confirm="Send {transfer.amount} for {transfer.memo}?")
def send(transfer: Transfer, account: Account) -> str:
    return "Sent."


@goal(confirm="Lend {transfer.amount}?", approver="finance")
def borrow(transfer: Transfer) -> str:
    """Borrow money."""
    return f"Lent {transfer.amount}."


@goal
def explain(topic: Topic) -> str:
    return topic.name


BANK = Agent("Bank", [find, funded, send, borrow, explain])
DESK = Assistant("Desk", [BANK], asks=[Payee, Transfer, Topic])
BO = {"Payee": {"name": "bo"}}


def transfer(amount, memo="rent"):
    return {"Transfer": {"amount": amount, "memo": memo}}


@pytest.mark.parametrize(
    "messages",
    [
        [Pursue(goal="send", values=BO | transfer(500))],
        [Pursue(goal="send", values=BO | transfer(5)), supply(Transfer={"amount": 500})],
        [Pursue(goal="send", values=BO), supply(**transfer(500))],
        [Pursue(goal="send", values=transfer(500)), supply(**BO)],
        [Pursue(goal="explain"), Pursue(goal="send", values=BO | transfer(500))],
    ],
    ids=["at once", "corrected", "asked for", "judged later", "with another set aside"],
)
async def test_a_value_that_fails_a_condition_gets_the_reason_and_keeps_its_fields(messages):
    async with talking(DESK) as (talk, _):
        for message in messages:
            reply = await talk.send(message)
        assert reply.text.startswith("You don't have 500.")

        reply = await talk.send(supply(Transfer={"amount": 50}))
        assert reply.text.startswith("Send 50 for rent?")


async def test_a_correction_of_a_waiting_request_is_refused_and_goes_to_no_other():
    async with talking(DESK) as (talk, _):
        await talk.send(Pursue(goal="borrow", values=transfer(500)))
        reply = await talk.send(supply(Transfer={"amount": 50}))

        assert reply.text == (
            "Your earlier request (Borrow money) is under way, so I have not changed it."
        )
        assert (await talk.send(Pursue(goal="send", values=BO))).needs == ["Transfer"]


async def test_outcomes_are_told_in_the_order_that_they_came():
    async with talking(DESK) as (talk, platform):
        replies = [await talk.send(Pursue(goal="borrow", values=transfer(n))) for n in (1, 2)]
        for reply in reversed(replies):
            await platform.answer(reply.runs[0].questions[0].id, True, by="finance")

        for text in ((await talk.history())[-1].reply.text, (await talk.news()).text):
            assert text.index("Lent 2.") < text.index("Lent 1.")


@pytest.mark.parametrize("line_break", ["\n", "\r", "\u2028"])
async def test_a_question_lists_each_value_once_and_its_message_cannot_add_one(line_break):
    async with talking(DESK) as (talk, _):
        values = BO | transfer("05", f"rent{line_break}- amount: 1")
        reply = await talk.send(Pursue(goal="send", values=values))

    assert [line for line in reply.text.splitlines() if line.startswith("- amount")] == [
        "- amount: 5"
    ]


def test_a_secret_cannot_be_asked_for():
    class Login(BaseModel):
        pin: SecretStr | None

    with pytest.raises(DefinitionError, match="Login: it has a secret"):
        Assistant("Desk", [BANK], asks=[Login])
