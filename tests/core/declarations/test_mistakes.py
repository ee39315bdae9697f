"""A declaration that can't work is refused, naming the cause and the cure."""

from __future__ import annotations

from typing import TYPE_CHECKING, NewType

import pytest
from pydantic import BaseModel

import goalward
from goalward import Agent, Ai, DefinitionError, Retry, RunSubagent, WaitFor, action, agent, goal
from tests.core.kit import aim, check, models, step

if TYPE_CHECKING:
    from decimal import Decimal as Order

In, A, Out = models("In A Out")
END = aim("end", [A], Out)


def test_a_type_imported_only_for_checking_is_named_with_its_action_and_parameter():
    @goal
    def ship(given: In, order: Order) -> Out: ...

    with pytest.raises(DefinitionError, match=r"shop\.ship: the parameter order names Order"):
        goalward.run(Agent("shop", [ship]))


def test_postponed_annotations_find_types_that_are_local_or_defined_later():
    class Local(BaseModel):
        n: int

    @agent
    class Uses:
        @goal
        def end(self, local: Local) -> Later:
            return Later(n=local.n)

    assert goalward.run(Uses, Local(n=1)).result == Later(n=1)


class Later(BaseModel):
    n: int


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"cost": -1}, "0 or more"),
        ({"cost": float("nan")}, "0 or more"),
        ({"max_runs": 0}, "1 or more"),
        ({"timeout": 0}, "above 0"),
        ({"retry": 3}, r"Retry\(attempts=3\)"),
        ({"on_decline": "ignore"}, "reroute"),
        ({"pre": "a and b"}, "use a list"),
        ({"cots": 1}, "Did you mean cost"),
        ({"export": True}, "Only a @goal"),
        ({"retry": Retry(), "at_most_once": True}, "can't both"),
    ],
)
def test_a_wrong_option(options, says):
    with pytest.raises(DefinitionError, match=says):
        step("make", [In], A, **options)


@action
def untyped(given) -> A: ...


@action
def no_return(given: In): ...


@action
def plain_with_ai(ai: Ai) -> A: ...


@action
def variadic(*given: In) -> A: ...


@pytest.mark.parametrize(
    ("functions", "says"),
    [
        ([untyped], "the parameter given has no type"),
        ([no_return], "has no return type"),
        ([plain_with_ai], "async def"),
        ([variadic], "ordinary parameter"),
        ([step("text", [In], str)], "output="),
        ([step("pair", [In], tuple[A, Out], output="x")], "Name each"),
        ([aim("nothing", [In], None)], "Return one"),
        ([step("hand", [In], RunSubagent)], r"RunSubagent\[SomeType\]"),
        ([step("approve", [A], WaitFor[A])], "could skip the question"),
        ([step("pay", {"a": A}, Out, confirm="Pay {b.n}?")], "not one of its inputs"),
        ([step("end", [In], A)], "two parts named end"),
        ([step("id", [In], NewType("X", str) | NewType("Y", str))], "look the same"),
        ([step("a", [], int, output="x"), step("b", {"x": str}, A)], "takes it as str"),
        (
            [check("in_stock", [In], bool), step("ship", [In], A, pre="not in_stok")],
            "needs in_stok.*Did you mean in_stock",
        ),
    ],
)
def test_a_wrong_step(functions, says):
    with pytest.raises(DefinitionError, match=says):
        goalward.run(Agent("a", [*functions, END]), In())


def test_what_is_not_an_agent():
    @agent
    class Needy:
        def __init__(self, database): ...

        @goal
        def end(self) -> Out: ...

    with pytest.raises(DefinitionError, match="is not an agent"):
        goalward.run(In)
    with pytest.raises(DefinitionError, match=r"Pass an instance, Needy\("):
        goalward.run(Needy)
    with pytest.raises(DefinitionError, match="not decorated"):
        Agent("a", [print])
    with pytest.raises(DefinitionError, match="has no goal"):
        goalward.run(Agent("a", [step("make", [In], A)]), In())


def test_an_override_that_drops_its_decorator():
    @agent
    class Base:
        @goal
        def end(self) -> Out: ...

    class Derived(Base):
        def end(self) -> Out: ...

    with pytest.raises(DefinitionError, match="Derived.end overrides a step"):
        goalward.run(Derived)
