"""A support desk that uses a model only when plain code can't do the job.

goalward run examples/support_desk.py "Where is order A-1002?"
goalward run examples/support_desk.py "Any news on order 1003?" --model ollama:qwen3
"""

import re
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from goalward import Ai, Context, RunSubagent, UserInput, action, agent, goal, tool

ORDERS = Path(__file__).parent / "data" / "orders.json"
DAYS_TO_SHIP = 14

OrderStatus = Literal["pending", "shipped", "cancelled"]


class OrderId(BaseModel):
    """The four digits that identify an order."""

    number: int


class OrderInfo(BaseModel):
    id: str
    item: str
    total: Decimal
    status: OrderStatus
    date: date

    @tool
    def get_status(self) -> OrderStatus:
        """Whether the order is pending, shipped or cancelled."""
        return self.status


class UnknownOrder(BaseModel):
    id: str


class Reply(BaseModel):
    text: str

    def __str__(self) -> str:
        return self.text


@agent(read_only=True)
class Shipping:
    """Say when a pending order will ship."""

    @goal
    def estimate(self, order: OrderInfo, ctx: Context) -> Reply:
        """Work out the shipping date."""
        due = order.date + timedelta(days=DAYS_TO_SHIP)
        return Reply(
            text=f"Order {order.id} ({order.item}) is being prepared, and is due to ship by {due}. "
            f"Your reference is {ctx.get('task_id')}."
        )


@agent(read_only=True)
class Refund:
    """Say what is refunded for a cancelled order."""

    @goal
    def explain_refund(self, order: OrderInfo, ctx: Context) -> Reply:
        """State the amount."""
        return Reply(
            text=f"Order {order.id} ({order.item}) was cancelled, and ${order.total} is due back "
            f"to you. Your reference is {ctx.get('task_id')}."
        )


@agent(read_only=True)
class SupportDesk:
    """Answer a customer's question about an order."""

    @action(cost=0.1)
    def match_order_id(self, message: UserInput) -> OrderId | None:
        """Look for an id that is written the usual way."""
        found = re.search(r"\bA-(\d{4})\b", message.content, re.IGNORECASE)
        return OrderId(number=int(found[1])) if found else None

    @action(cost=1)
    async def extract_order_id(self, message: UserInput, ai: Ai) -> OrderId:
        """Have the model find the id."""
        return await ai.create(OrderId, f"Extract the order number from: {message.content}")

    @action
    def look_up(self, order_id: OrderId) -> OrderInfo | UnknownOrder:
        """Find the order in the order file."""
        wanted = f"A-{order_id.number:04}"
        orders = TypeAdapter(list[OrderInfo]).validate_json(ORDERS.read_bytes())
        return next((order for order in orders if order.id == wanted), UnknownOrder(id=wanted))

    @goal
    def answer(self, order: OrderInfo, ctx: Context) -> Reply | RunSubagent[Reply]:
        """Answer, or hand over to whoever deals with orders in this state."""
        ctx.bind("task_id", f"T-{order.id[2:]}")
        match order.get_status():
            case "pending":
                return RunSubagent(Shipping, Reply)
            case "cancelled":
                return RunSubagent(Refund, Reply)
            case "shipped":
                return Reply(text=f"Order {order.id} ({order.item}) has shipped.")

    @goal
    def apologise(self, unknown: UnknownOrder) -> Reply:
        """Say that there is no such order."""
        return Reply(text=f"Sorry, there is no order {unknown.id}. Please check the number.")
