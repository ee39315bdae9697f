"""What a person is told of a request that came to nothing, and what they never are."""

import pytest
from pydantic import BaseModel

from goalward import Agent, Subagent, action, condition, goal
from goalward_chat import Assistant, Pursue
from tests.plugins.chat.saying import cancel, supply, talking


class Login(BaseModel):
    name: str


class Number(BaseModel):
    id: str


class Customer(BaseModel):
    name: str


class Order(BaseModel):
    id: str
    owner: str


def careless_desk(as_child=False):
    """It finds any order for anyone, and tests ownership last."""

    @action
    def sign_in(login: Login) -> Customer | None:
        return Customer(name=login.name) if login.name in ("ada", "bo") else None

    @action
    def find(number: Number) -> Order:
        if number.id == "boom":
            raise RuntimeError("SELECT * FROM secrets")
        return Order(id=number.id, owner="bo")

    @condition(otherwise="Order {order.id} has shipped to {order.owner}.")
    def pending(order: Order) -> bool:
        return False

    @condition(otherwise="That is not your order.")
    def owned(order: Order, customer: Customer) -> bool:
        return order.owner == customer.name

    @goal(pre=["pending", "owned"], output="done")
    def cancel(order: Order) -> str:
        return "cancelled"

    shop = Agent("Shop", [sign_in, find, pending, owned, cancel], read_only=True)
    if as_child:

        @goal(output="told")
        def cancel(done: str) -> str:
            return done

        child = Subagent(Agent("Inner", shop.functions[1:], read_only=True))
        shop = Agent("Shop", [sign_in, cancel], subagents=[child], read_only=True)
    return Assistant("Desk", [shop], asks=[Login, Number], keeps=[Customer])


CANCEL = Pursue(goal="cancel", values={"Number": {"id": "7"}})


@pytest.mark.parametrize("as_child", [False, True])
@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("bo", "Order 7 has shipped to bo."),
        ("ada", "That is not your order."),
        ("nobody", "Sorry, I can't do that."),
    ],
)
@pytest.mark.parametrize("at_once", [False, True])
async def test_a_reason_is_told_only_to_the_owner(name, told, as_child, at_once):
    async with talking(careless_desk(as_child)) as (talk, _):
        login = supply(Login={"name": name})
        if not at_once:
            assert (await talk.send(CANCEL)).text == "Please tell me: name."

        assert (await talk.send([CANCEL, login] if at_once else login)).text == told


async def test_a_failed_sign_in_can_be_put_right():
    async with talking(careless_desk()) as (talk, _):
        await talk.send([CANCEL, supply(Login={"name": "nobody"})])

        assert (await talk.send(supply(Login={"name": "bo"}))).text == "Order 7 has shipped to bo."


async def test_an_error_is_not_told():
    async with talking(careless_desk()) as (talk, _):
        values = {"Number": {"id": "boom"}, "Login": {"name": "bo"}}
        reply = await talk.send(Pursue(goal="cancel", values=values))

        assert reply.text == "Sorry, something went wrong."
        assert "secrets" in reply.runs[0].error


async def test_a_change_that_fails_is_said_to_be_in_doubt():
    @goal(confirm="Pay?")
    def pay() -> str:
        raise ConnectionError("the reply was lost")

    async with talking(Assistant("Desk", [Agent("Till", [pay])])) as (talk, _):
        await talk.send(Pursue(goal="pay"))

        assert "It may have gone through" in (await talk.send("yes")).text


async def test_another_customers_order_looks_like_none_at_all(talk):
    replies = [await talk.send(cancel(id)) for id in ("W21", "W22", "W99")]

    assert {reply.text for reply in replies} == {"I can't find that order on your account."}


async def test_a_condition_that_lapses_before_the_yes_gives_its_reason(talk, records):
    await talk.send(cancel("W12"))
    records.orders["#W12"]["status"] = "processed"

    assert (await talk.send("yes")).text == "Order #W12 is not pending, so it can't be changed."


async def test_a_result_whose_own_text_raises_is_told_by_its_fields(caplog):
    class Receipt(BaseModel):
        cents: int

        def __str__(self):
            raise KeyError("currency")

    @goal
    def pay() -> Receipt:
        return Receipt(cents=5)

    async with talking(Assistant("Desk", [Agent("Till", [pay])])) as (talk, _):
        assert (await talk.send(Pursue(goal="pay"))).text == "cents: 5"
    assert "raised KeyError" in caplog.text
