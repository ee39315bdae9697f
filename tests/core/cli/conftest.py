import pytest

from tests.core.registry.site import site

__all__ = ["site"]

SHOP = """
from pydantic import BaseModel
from goalward import *

class Order(BaseModel):
    item: str
    count: int = 1

class Bill(BaseModel):
    text: str

@agent(read_only=True)
class Shop:
    @action(cost=2)
    def read(self, text: UserInput) -> Order:
        print("reading [/x]", end="")
        return Order(item=text.content)

    @goal
    def bill(self, order: Order, ctx: Context) -> Bill:
        ctx.progress(order.item)
        if order.item == "fault":
            raise KeyError("no price")  # line 23
        return Bill(text=f"{order.count} {order.item}")

    @goal(cost=5)
    def label(self, order: Order) -> str:
        return order.item
"""


@pytest.fixture(autouse=True)
def shop(site):
    site.write("shop.py", SHOP)
