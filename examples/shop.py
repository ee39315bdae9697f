"""A shop's service desk, with no dialogue code: the planner works out what to ask.

    goalward chat examples/shop.py

It needs no model. Sign in as ada@example.com, or as Ada Marsh with the zip code 10001. Changes are
kept in memory, so the shop is as new each time that the program starts.
"""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from goalward import Ai, Provided, Unavailable, UserInput, action, agent, condition, goal
from goalward_chat import Assistant

POLICY = """\
A pending order can be cancelled, or have its address, payment or items changed.
A delivered order can be returned or exchanged, once.
A gift card is refunded at once. Other refunds take up to a week."""


@dataclass
class Records:
    """The shop's database."""

    users: dict[str, Any]
    orders: dict[str, Any]
    products: dict[str, Any]

    def methods(self, user_id: str) -> dict[str, Any]:
        methods: dict[str, Any] = self.users[user_id]["payment_methods"]
        return methods

    def covers(self, user_id: str, method: str, amount: float) -> bool:
        """Only a gift card has a balance that can fall short."""
        return bool(self.methods(user_id).get(method, {}).get("balance", amount) >= amount)

    def book(self, order_id: str, method: str, amount: float) -> None:
        """Note a payment or, below zero, a refund. A gift card is settled at once."""
        order, kind = self.orders[order_id], "payment" if amount > 0 else "refund"
        entry = {"transaction_type": kind, "amount": abs(amount), "payment_method_id": method}
        order["payment_history"].append(entry)
        if "balance" in (card := self.methods(order["user_id"]).get(method, {})):
            card["balance"] = round(card["balance"] - amount, 2)


# What a customer may say. None of it is trusted: steps and conditions check it against the records.


class Login(BaseModel):
    email: str = Field(description="Your e-mail address")


class NameAndZip(BaseModel):
    first_name: str = Field(description="Your first name")
    last_name: str = Field(description="Your last name")
    zip: str = Field(description="Your zip code")


class OrderNumber(BaseModel):
    order_id: str = Field(description="The order's number")


class Cancellation(BaseModel):
    reason: Literal["no longer needed", "ordered by mistake"] = Field(description="The reason")


class Address(BaseModel):
    address1: str = Field(description="The street and number")
    address2: str = Field(default="", description="The flat or suite")
    city: str = Field(description="The city")
    state: str = Field(description="The state")
    country: str = Field(description="The country")
    zip: str = Field(description="The zip code")


class Payment(BaseModel):
    payment_method_id: str = Field(description="The payment method's id")


class Returned(BaseModel):
    item_ids: list[str] = Field(min_length=1, description="The ids of the items to return")


class Swap(BaseModel):
    item_ids: list[str] = Field(min_length=1, description="The ids of the items to replace")
    new_item_ids: list[str] = Field(min_length=1, description="The ids of the new items")

    @model_validator(mode="after")
    def pair_up(self) -> Self:
        if len(self.item_ids) != len(self.new_item_ids):
            raise ValueError("each item needs one new item")
        return self


# What only steps can make.


class Customer(BaseModel):
    id: str


class Order(BaseModel):
    id: str
    user_id: str

    def __str__(self) -> str:
        return f"order {self.id}"


class Difference(BaseModel):
    """What the new items cost, less what the old ones did."""

    amount: float

    def __str__(self) -> str:
        return f"{'to pay' if self.amount >= 0 else 'to get back'}: ${abs(self.amount):.2f}"


# The same words as for someone else's order, so that nobody learns which numbers exist.
NOT_YOURS = "I can't find that order on your account."


@agent(read_only=True)
class Shop:
    """Looks after a customer's orders."""

    @action
    async def sign_in(self, login: Login, db: Provided[Records]) -> Customer:
        """Find your account."""
        for id, user in db.users.items():
            if user["email"].casefold() == login.email.strip().casefold():
                return Customer(id=id)
        raise Unavailable("No account has that e-mail address.")

    @action(cost=0.5)
    async def sign_in_by_name(self, given: NameAndZip, db: Provided[Records]) -> Customer:
        """Find your account by name."""
        wanted = [
            part.strip().casefold() for part in (given.first_name, given.last_name, given.zip)
        ]
        for id, user in db.users.items():
            known = user["name"]["first_name"], user["name"]["last_name"], user["address"]["zip"]
            if [part.casefold() for part in known] == wanted:
                return Customer(id=id)
        raise Unavailable("No account has that name and zip code.")

    @action
    async def find_order(self, number: OrderNumber, _: Customer, db: Provided[Records]) -> Order:
        """Find the order."""
        id = f"#{number.order_id.strip().lstrip('#').upper()}"
        if id not in db.orders:
            raise Unavailable(NOT_YOURS)
        return Order(id=id, user_id=db.orders[id]["user_id"])

    @action(pre=["owned", "holds_old_items", "in_stock"])
    async def price_swap(self, order: Order, swap: Swap, db: Provided[Records]) -> Difference:
        """Work out the difference in price."""
        pairs = swapped(db, order, swap)
        return Difference(amount=round(sum(new["price"] - old["price"] for old, new in pairs), 2))

    # The conditions read the records themselves, because they are tested again after a yes.

    @condition(otherwise=NOT_YOURS)
    async def owned(self, order: Order, customer: Customer) -> bool:
        return order.user_id == customer.id

    @condition(otherwise="Order {order.id} is not pending, so it can't be changed.")
    async def pending(self, order: Order, db: Provided[Records]) -> bool:
        return bool(db.orders[order.id]["status"] == "pending")

    @condition(otherwise="Order {order.id} is not a delivered order that can be sent back.")
    async def delivered(self, order: Order, db: Provided[Records]) -> bool:
        return bool(db.orders[order.id]["status"] == "delivered")

    @condition(otherwise="Order {order.id} doesn't hold all of those items.")
    async def holds_old_items(self, order: Order, swap: Swap, db: Provided[Records]) -> bool:
        return holds(db, order, swap.item_ids)

    @condition(otherwise="Order {order.id} doesn't hold all of those items.")
    async def holds_returned(self, order: Order, items: Returned, db: Provided[Records]) -> bool:
        return holds(db, order, items.item_ids)

    @condition(otherwise="Each new item must be an available variant of the one that it replaces.")
    async def in_stock(self, order: Order, swap: Swap, db: Provided[Records]) -> bool:
        is_held = holds(db, order, swap.item_ids)
        return is_held and all(new.get("available") for _, new in swapped(db, order, swap))

    @condition(otherwise="That payment method is not on your account.")
    async def own_method(self, order: Order, payment: Payment, db: Provided[Records]) -> bool:
        return payment.payment_method_id in db.methods(order.user_id)

    @condition(otherwise="That gift card doesn't cover the difference.")
    async def covers_difference(
        self, order: Order, difference: Difference, payment: Payment, db: Provided[Records]
    ) -> bool:
        return db.covers(order.user_id, payment.payment_method_id, difference.amount)

    @condition(otherwise="That gift card doesn't cover the order.")
    async def covers_order(self, order: Order, payment: Payment, db: Provided[Records]) -> bool:
        amount = db.orders[order.id]["payment_history"][0]["amount"]
        return db.covers(order.user_id, payment.payment_method_id, amount)

    @condition(otherwise="The payment can be changed only once, and only to another method.")
    async def other_method(self, order: Order, payment: Payment, db: Provided[Records]) -> bool:
        first, *later = db.orders[order.id]["payment_history"]
        return not later and first["payment_method_id"] != payment.payment_method_id

    @condition(otherwise="A refund goes to the original payment method, or to a gift card.")
    async def refundable(self, order: Order, payment: Payment, db: Provided[Records]) -> bool:
        method, first = payment.payment_method_id, db.orders[order.id]["payment_history"][0]
        is_gift_card = "balance" in db.methods(order.user_id).get(method, {})
        return is_gift_card or method == first["payment_method_id"]

    @goal
    async def list_orders(self, customer: Customer, db: Provided[Records]) -> str:
        """See your orders and payment methods."""
        lines = []
        for order in (db.orders[id] for id in db.users[customer.id]["orders"]):
            items = ", ".join(f"{item['name']} ({item['item_id']})" for item in order["items"])
            lines.append(f"{order['order_id']} is {order['status']}: {items}")
        return "\n".join([*lines, f"You can pay with {', '.join(db.methods(customer.id))}."])

    @goal(pre=["owned", "pending"], confirm="Cancel order {order.id}?")
    async def cancel_order(self, order: Order, why: Cancellation, db: Provided[Records]) -> str:
        """Cancel an order."""
        record, paid = db.orders[order.id], Counter[str]()
        for entry in record["payment_history"]:
            sign = 1 if entry["transaction_type"] == "payment" else -1
            paid[entry["payment_method_id"]] += sign * entry["amount"]
        for method, amount in paid.items():
            if round(amount, 2):
                db.book(order.id, method, -round(amount, 2))
        record |= {"status": "cancelled", "cancel_reason": why.reason}
        return f"Order {order.id} is cancelled, and ${sum(paid.values()):.2f} is on its way back."

    @goal(pre=["owned", "pending"], confirm="Send order {order.id} to this address?")
    async def change_order_address(self, order: Order, to: Address, db: Provided[Records]) -> str:
        """Change where an order is sent."""
        db.orders[order.id]["address"] = to.model_dump()
        return f"Order {order.id} will go to {to.address1}, {to.city}."

    @goal(
        pre=["owned", "pending", "own_method", "other_method", "covers_order"],
        confirm="Pay for order {order.id} this way instead?",
    )
    async def change_payment(self, order: Order, payment: Payment, db: Provided[Records]) -> str:
        """Change how an order is paid for."""
        [old] = db.orders[order.id]["payment_history"]
        db.book(order.id, payment.payment_method_id, old["amount"])
        db.book(order.id, old["payment_method_id"], -old["amount"])
        return f"Order {order.id} is now paid with {payment.payment_method_id}."

    @goal(
        pre=["owned", "pending", "holds_old_items", "in_stock", "own_method", "covers_difference"],
        confirm="Change these items of order {order.id}? It can't be changed again.",
    )
    async def change_items(
        self,
        order: Order,
        swap: Swap,
        difference: Difference,
        payment: Payment,
        db: Provided[Records],
    ) -> str:
        """Change the items of an order that has not been sent."""
        for old, new in swapped(db, order, swap):
            old.update({part: new[part] for part in ("item_id", "price", "options")})
        db.book(order.id, payment.payment_method_id, difference.amount)
        db.orders[order.id]["status"] = "pending (item modified)"
        return f"The items of order {order.id} are changed."

    @goal(
        pre=[
            "owned",
            "delivered",
            "holds_old_items",
            "in_stock",
            "own_method",
            "covers_difference",
        ],
        confirm="Exchange these items of order {order.id}?",
    )
    async def exchange_items(
        self,
        order: Order,
        swap: Swap,
        difference: Difference,
        payment: Payment,
        db: Provided[Records],
    ) -> str:
        """Exchange items that have been delivered."""
        exchange = swap.model_dump() | payment.model_dump() | difference.model_dump()
        db.orders[order.id] |= {"status": "exchange requested", "exchange": exchange}
        return f"The exchange for order {order.id} is requested."

    @goal(
        pre=["owned", "delivered", "holds_returned", "own_method", "refundable"],
        confirm="Return these items of order {order.id}?",
    )
    async def return_items(
        self, order: Order, items: Returned, payment: Payment, db: Provided[Records]
    ) -> str:
        """Return items that have been delivered."""
        returned = items.model_dump() | payment.model_dump()
        db.orders[order.id] |= {"status": "return requested", "return": returned}
        return f"The return for order {order.id} is requested."

    @goal(confirm="Make this your address?")
    async def change_address(self, customer: Customer, to: Address, db: Provided[Records]) -> str:
        """Change the address on your account."""
        db.users[customer.id]["address"] = to.model_dump()
        return f"Your address is now {to.address1}, {to.city}."

    @goal
    async def explain_policy(self, question: UserInput | None, ai: Ai | None) -> str:
        """Ask what the shop allows."""
        if ai is None or question is None:
            return POLICY
        system = f"Answer briefly, from this policy alone:\n{POLICY}"
        return "".join([piece async for piece in ai.stream(question.content, system=system)])


def holds(db: Records, order: Order, item_ids: list[str]) -> bool:
    return Counter(item_ids) <= Counter(item["item_id"] for item in db.orders[order.id]["items"])


def swapped(db: Records, order: Order, swap: Swap) -> list[tuple[Any, Any]]:
    """Each of the order's items that is to go, and its new variant, which is empty if unknown."""
    left, pairs = list(db.orders[order.id]["items"]), []
    for old_id, new_id in zip(swap.item_ids, swap.new_item_ids, strict=True):
        old = left.pop([item["item_id"] for item in left].index(old_id))
        pairs.append((old, db.products[old["product_id"]]["variants"].get(new_id, {})))
    return pairs


desk = Assistant(
    "Desk",
    [Shop],
    asks=[
        Login,
        NameAndZip,
        OrderNumber,
        Cancellation,
        Address,
        Returned,
        Swap,
        Payment,
        UserInput,
    ],
    keeps=[Customer],
    instructions="This is the service desk of a shop. An order's number is like #W12.",
)

records = Records(**json.loads((Path(__file__).parent / "data/shop.json").read_text("utf-8")))
provides = {Records: lambda caller: records}
