"""`check --reach`, and the lock file."""

import json
from pathlib import Path

import pytest

from tests.plugins.mcp.http.servers import BANK

SHOP = '''
from contextlib import asynccontextmanager
from pydantic import BaseModel
from goalward import *

class Order(BaseModel):
    id: int

    @tool
    def total(self) -> int: ...

class RushOrder(Order):
    @tool(confirm=True)
    def expedite(self, days: int) -> str: ...

class Note(BaseModel): ...
class Label(BaseModel): ...
class Stamp(BaseModel): ...
class Done(BaseModel): ...

@tool
def find(name: str) -> str:
    """Find an item."""

@tool
def weigh(grams: int) -> str: ...

@tool
def discard(name: str) -> str: ...

@asynccontextmanager
async def stock():
    yield [find]

STOCK = ToolGroup("stock", stock)

@agent
class Stamper:
    @goal(tool_groups="stock")
    def stamp(self, order: Order) -> Stamp: ...

@agent
class Printer:
    @goal
    async def print_label(self, order: Order) -> Label:
        await RunSubagent(Stamper)

@agent
class Writer:
    @goal
    def write(self, order: Order) -> Note: ...

@agent(subagents=[Printer], planner="goap")
class Shop:
    @action
    async def annotate(self, orders: All[Order], ai: Ai) -> Note:
        return await self.ask(ai)

    async def ask(self, ai):
        return await ai.create(Note, "Annotate", tools=[Writer, weigh])

    @action(output="unrelated")
    def tidy(self) -> str: ...

    @goal(export=True, confirm="Ship it?")
    def ship(self, note: Note, label: Label) -> Done: ...
'''
DOWN = "raise OSError('no route')\n    yield [find]"


def write_shop(old="", new=""):
    assert old in SHOP
    Path("shop.py").write_text(SHOP.replace(old, new) if old else SHOP)


def parts(goalward):
    [found] = json.loads(goalward("check", "shop.py", "--reach", "--json").stdout)["reach"]
    return found["parts"]


def test_the_reach_follows_routes_subagents_groups_and_inputs(goalward):
    write_shop()

    assert set(parts(goalward)) == {
        "goal Shop.ship",
        *(f"action Shop.{name}" for name in ("annotate", "ship", "Printer")),
        *(f"subagent {name}" for name in ("Printer", "Stamper", "Writer")),
        *("action Printer.print_label", "action Stamper.stamp", "action Writer.write"),
        *("tool group stock", "tool stock/find", "tool weigh"),
        *("tool Order.total", "tool RushOrder.total", "tool RushOrder.expedite"),
    }


def test_a_planner_that_may_leave_the_routes_reaches_every_action(goalward):
    write_shop('planner="goap"', 'planner="utility"')

    assert "action Shop.tidy" in parts(goalward)


def test_each_goal_has_its_own_list_and_the_blind_spots_are_stated(goalward):
    balance, transfer, caveat = goalward("check", BANK, "--reach").stdout.split("\n\n")

    assert "tool ledger/get_balances" in balance
    assert "Bank.transfer" not in balance
    assert "action Bank.transfer (needs approval)" in transfer
    assert "ledger" not in transfer
    assert caveat.startswith("This can't see")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("yield [find]", "yield [find, discard]", "ship: tool stock/discard is new"),
        ("find(name: str)", "find(name: str, key: str)", "tool stock/find has changed (schema)"),
        ("Find an item.", "Find anything.", "tool stock/find has changed (description)"),
        (', confirm="Ship it?"', "", "action Shop.ship has changed (confirm)"),
        ("label: Label)", "label: Label, unrelated: str)", "ship: action Shop.tidy is new"),
        ('@action(output="unrelated")', "@goal(export=True)", "tidy is newly exported"),
        ("yield [find]", DOWN, "the tool group stock is unavailable: OSError: no route"),
    ],
)
def test_more_than_the_lock_pins_is_refused_by_name(goalward, old, new, named):
    write_shop()
    assert goalward("check", "shop.py", "--lock").exit_code == 0
    write_shop(old, new)

    for command in ("check", "serve"):
        refused = goalward(command, "shop.py", "--locked")
        assert refused.exit_code == 2
        assert named in refused.stderr
        assert "Published" not in refused.stderr


def test_less_is_allowed_and_targets_share_a_lock_file(goalward):
    write_shop()
    for target in ("shop.py", BANK):
        goalward("check", target, "--lock", "--lock-file", "both.lock")
    write_shop("[Writer, weigh]", "[]")

    for target in ("shop.py", BANK):
        assert goalward("check", target, "--locked", "--lock-file", "both.lock").exit_code == 0


def test_a_group_that_is_down_is_reported_and_cannot_be_pinned(goalward):
    write_shop("yield [find]", DOWN)

    assert "not seen: the tool group stock" in goalward("check", "shop.py", "--reach").stdout
    assert "can't be pinned" in goalward("check", "shop.py", "--lock").stderr
    assert not Path("goalward.lock").exists()


def test_a_missing_or_broken_lock_file_is_a_mistake(goalward):
    assert "goalward.lock can't be read" in goalward("serve", BANK, "--locked").stderr
    Path("goalward.lock").write_text("[]")
    assert "is not a lock file" in goalward("serve", BANK, "--locked").stderr


def test_an_agent_that_is_only_imported_or_not_named_exports_nothing(goalward):
    write_shop()
    Path("front.py").write_text(
        "from goalward import agent, goal\nfrom shop import Shop\n"
        "@agent\nclass A:\n    @goal(export=True)\n    def a(self) -> str: ...\n"
        "@agent\nclass B:\n    @goal(export=True)\n    def b(self) -> str: ...\n"
    )

    for target, names in {"front.py": ["a", "b"], "front.py:B": ["b"]}.items():
        found = json.loads(goalward("check", target, "--reach", "--json").stdout)["reach"]
        assert [each["name"] for each in found] == names
