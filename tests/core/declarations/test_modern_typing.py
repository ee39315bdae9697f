"""Aliases, generic agents and lazy annotations. What needs newer syntax is in strings."""

import sys
import textwrap
from dataclasses import dataclass
from types import ModuleType
from typing import Annotated, Generic, TypeVar

import pytest
from pydantic import BaseModel, JsonValue
from typing_extensions import TypeAliasType

from goalward import (
    Agent,
    All,
    DefinitionError,
    Named,
    Platform,
    Provided,
    RunSubagent,
    Some,
    WaitFor,
    action,
    agent,
    goal,
)
from tests.core.kit import aim, models, step

T, U = TypeVar("T"), TypeVar("U")
Order, Invoice, Denied = models("Order Invoice Denied")

Sale = TypeAliasType("Sale", Order)
Outcome = TypeAliasType("Outcome", T | Denied, type_params=(T,))
Many = TypeAliasType("Many", list[T], type_params=(T,))
Nest = TypeAliasType("Nest", "int | list[Nest]")


class Page(BaseModel, Generic[T]):
    items: list[T]


@pytest.mark.parametrize(
    ("made", "taken", "value", "got"),
    [
        (Outcome[Order], Order, Order(n=1), Order(n=1)),
        (Outcome[Sale], Denied, Denied(), Denied()),
        (Order, Outcome[Sale], Order(), Order()),
        (list[Sale], Many[Order], [Order()], [Order()]),
        (Many[Outcome[Sale]], list[Denied | Order], [Denied()], [Denied()]),
        (Order, All[Sale], Order(), [Order()]),
        (Denied, Some[Outcome[Sale]], Denied(), [Denied()]),
        (Page[Order], Page[Sale], Page[Order](items=[]), Page[Order](items=[])),
        (tuple[Outcome[Sale], Invoice], Order, (Order(), Invoice()), Order()),
    ],
)
async def test_an_alias_is_the_type_that_it_stands_for(platform, made, taken, value, got):
    seen = []
    take = aim("take", [taken], bool, lambda given: not seen.append(given))
    await platform.run(Agent("a", [step("make", [], made, lambda: value), take]))
    assert seen == [got]


@pytest.mark.parametrize("form", [Nest, list[Nest], list[JsonValue]])
async def test_an_alias_may_contain_itself(platform, form):
    make = step("make", [], form, lambda: [1, [2]], output="tree")
    run = await platform.run(
        Agent("a", [make, aim("show", {"tree": Annotated[form, Named("tree")]}, str, repr)])
    )
    assert run.result == "[1, [2]]"


async def test_an_alias_works_in_handovers_services_and_requests():
    child = Agent("Child", [aim("sell", [], Order, lambda: Order(n=1))])

    @action
    def delegate() -> RunSubagent[Outcome[Sale]]:
        return RunSubagent(child, Sale)

    @goal
    def ask(order: Order, rate: Provided[TypeAliasType("Rate", int)]) -> WaitFor[Many[Sale]]:
        return WaitFor.form(Many[Sale], f"Split {order.n * rate}?")

    async with Platform(provides={int: lambda caller: 3}) as platform:
        [question] = (await platform.run(Agent("a", [delegate, ask]), goal=Many[Sale])).questions
        assert question.message == "Split 3?"
        assert (await platform.answer(question.id, [{"n": 2}])).result == [Order(n=2)]


@agent(name="Desk")
@dataclass(frozen=True)
class Listing(Generic[T]):
    prefix: str = ""

    @action(cost=lambda item: item.n)
    def page(self, item: T) -> Page[T]:
        return Page(items=[item])

    @goal
    def show(self, page: Page[T]) -> str:
        return self.prefix + type(page).__name__


class Middle(Listing[U], Generic[T, U]):
    @goal(cost=9)
    def other(self, item: T) -> T:
        return item


class Filled(Middle[Invoice, "Order"]): ...


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (lambda: Listing[Order], "Page[Order]"),
        (lambda: Listing[Sale](prefix="a "), "a Page[Order]"),
        (lambda: Middle[Invoice, Order], "Page[Order]"),
        (lambda: Filled, "Page[Order]"),
    ],
)
async def test_a_generic_agent_is_given_its_types(platform, given, shown):
    assert (await platform.run(given(), Order())).result == shown


async def test_each_filling_of_a_generic_agent_is_an_agent_of_its_own():
    async with Platform(agents=[Listing[Order], Listing[Invoice]]) as platform:
        assert (await platform.run("Desk[Invoice]", Invoice())).result == "Page[Invoice]"
        assert (await platform.run(Filled, Invoice(n=4))).result == Invoice(n=4)


async def test_naming_a_generic_agent_to_fill_it_in_is_no_mistake(platform):
    @goal
    def delegate(order: Order) -> RunSubagent[str]:
        return RunSubagent(Listing[Order], "show")

    parent = Agent("Parent", [delegate])
    assert [f for f in platform.check(parent) if f.level != "info"] == []
    assert (await platform.run(parent, Order())).result == "Page[Order]"


class Forgetful(Listing): ...


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (Listing, r"Desk.page: the parameter item has the type variable T.*Desk\[SomeType\]"),
        (Forgetful, "A base class needs its types too"),
        (Listing[U], "can only be a base class"),
        (Agent("a", [aim("make", [], list[T])]), "the return type has the type variable T"),
        (Agent("a", [aim("make", [], Outcome)]), "type variable T"),
    ],
)
async def test_a_type_variable_that_nothing_fills_is_refused(platform, given, says):
    with pytest.raises(DefinitionError, match=says):
        await platform.run(given)


HEADER = """
from dataclasses import dataclass
from typing import TYPE_CHECKING
from goalward import *
if TYPE_CHECKING:
    from nowhere import Client

@dataclass
class Order:
    n: int

@dataclass
class Denied: ...
"""

NEW_SYNTAX = """
type Outcome[T] = T | Denied
type Pair[*Ts] = tuple[*Ts]
type Tree = Order | list[Tree]

def build():
    @dataclass
    class Local: ...

    @agent
    class Flow[T]:
        @action
        def check[B: Order](self, order: B) -> Pair[Outcome[T], Local]:
            return self.convert(order), Local()

        @goal(tool_groups=["kit"])
        async def finish(self, items: All[T], local: Local, ctx: Context) -> Tree:
            return [await ctx.tools("kit").call("double", item={"n": len(items[0])})]

    class Listed[V](Flow[list[V]]):
        def convert(self, order):
            return [order] * order.n

    return Listed[Order]

class Doubler[T]:
    @tool
    def double(self, item: T) -> Outcome[T]:
        return Order(item.n * 2)

AGENT, TOOLS = build(), [Doubler[Order]()]
"""

CONSTRUCTOR = """
@agent
class Shop:
    def __init__(self, client: Client | None = None):
        self.client = client

    @goal
    def finish(self, order: Order) -> list[Later]:
        return [Order(order.n * 2)]

Later = Order
AGENT, TOOLS = Shop, []
"""

POSTPONED = "from __future__ import annotations\n"


def since(*version):
    reason = f"needs Python {'.'.join(map(str, version))}"
    return pytest.mark.skipif(sys.version_info < version, reason=reason)


@pytest.fixture
def load(monkeypatch):
    def load(source):
        module = ModuleType("written")
        monkeypatch.setitem(sys.modules, "written", module)
        exec(compile(textwrap.dedent(source), "written.py", "exec"), vars(module))
        return module

    return load


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(HEADER + NEW_SYNTAX, marks=since(3, 12), id="new syntax"),
        pytest.param(POSTPONED + HEADER + NEW_SYNTAX, marks=since(3, 12), id="new, postponed"),
        pytest.param(HEADER + CONSTRUCTOR, marks=since(3, 14), id="lazy"),
        pytest.param(POSTPONED + HEADER + CONSTRUCTOR, id="postponed"),
    ],
)
async def test_a_program_in_a_newer_style_runs(load, source):
    module = load(source)
    async with Platform(tool_groups=[module.ToolGroup("kit", module.TOOLS)]) as platform:
        assert (await platform.run(module.AGENT, module.Order(3))).result == [module.Order(6)]


@pytest.mark.parametrize("start", [POSTPONED, pytest.param("", marks=since(3, 14))])
async def test_a_step_may_not_name_what_only_a_type_checker_imports(load, platform, start):
    module = load(start + HEADER + "@goal\ndef use(clients: list[Client]) -> Order: ...")
    with pytest.raises(DefinitionError, match="Import Client outside `if TYPE_CHECKING:`"):
        await platform.run(Agent("a", [module.use]))
