"""Parameters are preconditions, and return types are effects."""

import threading
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Generic, NewType, TypeVar

import pytest
from pydantic import BaseModel, Field

import goalward
from goalward import Agent, All, GoalwardError, Named, NotFound, Status, action, agent, goal
from tests.core.kit import aim, models, step

In, A, B, Out = models("In A B Out")
[SubA] = models("SubA", A)
T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]


def test_a_class_its_instance_and_its_functions_are_all_agents():
    @agent(name="doubler")
    class Doubler:
        def __init__(self, factor=2):
            self.factor = factor

        @goal
        def scale(self, given: In) -> Out:
            return Out(n=given.n * self.factor)

    assert goalward.run(Doubler, In(n=3)).result == Out(n=6)
    assert goalward.run(Doubler(5), In(n=3)).result == Out(n=15)
    assert goalward.run(Agent("bound", [Doubler(7).scale]), In(n=3)).result == Out(n=21)
    assert Doubler().scale(In(n=1)) == Out(n=2)


def test_plain_actions_run_in_threads():
    @goal
    def where(given: In) -> bool:
        return threading.current_thread() is threading.main_thread()

    assert goalward.run(Agent("a", [where]), In()).result is False


async def test_a_subclass_stands_for_its_base(platform):
    steps = [step("make", [In], SubA), aim("use", [A], str, lambda a: type(a).__name__)]
    assert (await platform.run(Agent("a", steps), In())).result == "SubA"


async def test_a_base_is_not_planned_to_be_a_subclass_but_may_turn_out_one(platform):
    make = step("make", [In], A, lambda _: SubA())
    special = aim("special", [SubA], Out)
    assert (await platform.run(Agent("a", [make, special]), In())).status is Status.STUCK
    run = await platform.run(Agent("a", [make, special, aim("usual", [A], Out, cost=1)]), In())
    assert run.actions == ["make", "special"]


async def test_type_arguments_count_as_the_producer_declared_them(platform):
    steps = [
        step("bs", [In], list[B], lambda _: [B()]),
        step("none", [In], list[A], lambda _: []),
        step("page", [list[A]], Page[A], lambda items: Page(items=items)),
        step("other_page", [In], Page[B], lambda _: Page[B](items=[])),
        aim("count", [Page[A]], int, lambda page: len(page.items)),
    ]
    run = await platform.run(Agent("a", steps), In())
    assert (run.actions, run.result) == (["none", "page", "count"], 0)
    assert type(run.get(Page[A])) is Page[A]


async def test_dataclasses_enums_and_new_types_go_by_type(platform):
    @dataclass
    class Box:
        size: int

    class Colour(Enum):
        RED = "red"

    Sku = NewType("Sku", str)
    steps = [
        step("box", [Sku], Box, lambda sku: Box(len(sku))),
        step("colour", [Box], Colour, lambda _: Colour.RED),
        aim("label", [Sku, Box, Colour], str, lambda *parts: repr(parts[:1]) + parts[2].value),
    ]
    run = await platform.run(Agent("a", steps), {Sku: "abc"})
    assert (run.result, run.get(Box)) == ("('abc',)red", Box(3))


async def test_standard_types_and_named_values_go_by_name(platform):
    steps = [
        step("shout", {"topic": str}, str, str.upper, output="title"),
        step("final", {"title": str}, A, lambda title: A(n=len(title)), output="final"),
        step("newer", [Annotated[A, Named("final")]], tuple[A, B], lambda _: (A(n=-1), B())),
        aim("end", [Annotated[A, Named("final")], B], int, lambda a, _: a.n),
    ]
    run = await platform.run(Agent("a", steps), {"topic": "bees"})
    assert (run.get("title"), run.get("missing")) == ("BEES", None)
    assert run.result == 4


async def test_a_union_takes_the_newest_of_either(platform):
    agent = Agent("a", [aim("use", [A | B], str, lambda value: type(value).__name__)])
    assert (await platform.run(agent, A(), B())).result == "B"
    assert (await platform.run(agent, B(), A())).result == "A"


async def test_an_optional_input_is_given_if_present_and_never_planned_for(platform):
    @goal
    def use(given: In, a: A | None, limit: int = 7) -> str:
        return f"{a} {limit}"

    agent = Agent("a", [step("make", [In], A), use])
    assert (await platform.run(agent, In())).result == "None 7"
    assert (await platform.run(agent, In(), A(), {"limit": 2})).result == "n=0 2"


async def test_all_gets_every_value_oldest_first(platform):
    makers = [step(f"make{n}", [In], A, lambda _, n=n: A(n=n), cost=n) for n in (3, 1, 2)]
    gather = aim("gather", [All[A]], list[int], lambda found: [a.n for a in found])
    assert (await platform.run(Agent("a", [*makers, gather]), In(), A(n=9))).result == [9, 3, 1, 2]


async def test_all_needs_one_unless_it_has_a_default(platform):
    @goal
    def count(found: All[A] = ()) -> int:
        return len(found)

    assert (await platform.run(Agent("a", [count]))).result == 0
    assert (await platform.run(Agent("a", [aim("g", [All[A]], Out)]))).status is Status.STUCK


async def test_a_tuple_gives_both_and_a_union_never_does(platform):
    both = aim("both", [A, B], Out)
    pair = step("pair", [In], tuple[A, B], lambda _: (A(), B()))
    either = step("either", [In], A | B, lambda _: A())
    assert (await platform.run(Agent("a", [pair, both]), In())).actions == ["pair", "both"]
    run = await platform.run(Agent("a", [either, both]), In())
    assert (run.status, run.actions) == (Status.STUCK, [])


async def test_a_goal_may_return_a_tuple(platform):
    pair = aim("pair", [In], tuple[A, B | None], lambda _: (A(n=1), None))
    assert (await platform.run(Agent("a", [pair]), In())).result == (A(n=1), None)


async def test_after_none_another_route_is_taken(platform):
    steps = [step("guess", [In], A | None, lambda _: None), step("ask", [In], A, cost=1)]
    run = await platform.run(Agent("a", [*steps, aim("end", [A], Out)]), In())
    assert run.actions == ["guess", "ask", "end"]


@pytest.mark.parametrize(
    ("returns", "value", "says"),
    [
        (A, B(), "returned a B, but is declared to return A"),
        (A, None, "returned None"),
        (A, {"n": 1}, "returned a dict"),
        (A, A.model_construct(n="one"), "not a valid A"),
        (int, "5", "returned a str"),
        (list[A], [B()], "list[A]"),
        (list[int], ["1"], "list[int]"),
        (tuple[A, B], (A(),), "tuple[A, B]"),
        (Annotated[int, Field(gt=0)], 0, "greater than 0"),
    ],
)
async def test_a_value_that_contradicts_its_annotation_fails_the_action(
    platform, returns, value, says
):
    run = await platform.run(Agent("a", [aim("make", [In], returns, lambda _: value)]), In())
    assert run.status is Status.FAILED
    assert says in run.error


async def test_mutating_an_input_changes_nothing_for_anyone_else(platform):
    def spoil(page):
        page.items.clear()
        return B()

    given = Page[A](items=[A()])
    steps = [
        step("spoil", [Page[A]], B, spoil),
        aim("end", [Page[A], B], int, lambda p, _: len(p.items)),
    ]
    run = await platform.run(Agent("a", steps), given)
    run.events[0].data["inputs"][0]["data"]["items"].clear()
    assert (run.result, run.get(Page[A]), len(given.items)) == (1, given, 1)


async def test_every_reader_of_a_result_gets_a_copy_of_its_own(platform):
    made, seen = A(n=1), []

    def spoil(*copies):
        one, [other] = copies[:2]
        seen.extend([one, other])
        assert (one.n, other.n) == (1, 1)
        one.n = other.n = made.n = 9

    steps = [
        step("make", [In], A, lambda _: made),
        step("first", [A, All[A]], B, lambda *a: spoil(*a) or B()),
        aim("second", [A, All[A], B], Out, lambda *a: spoil(*a) or Out()),
    ]
    run = await platform.run(Agent("a", steps), In())
    assert (run.result, run.get(A)) == (Out(), A(n=1))
    assert len({id(each) for each in (made, *seen)}) == 5


async def test_two_classes_of_one_name_are_two_types(platform):
    [Twin] = models("A")
    steps = [step("twin", [A], Twin, lambda _: Twin(n=2)), aim("end", [Twin], int, lambda t: t.n)]
    assert (await platform.run(Agent("a", steps), A(n=1))).result == 2


async def test_inputs_are_text_or_dicts_by_name_or_type(platform):
    needs = {"text": goalward.UserInput, "count": int, "a": A, "bs": list[B]}
    agent = Agent(
        "a", [aim("end", needs, str, lambda t, c, a, bs: f"{t.content}{c}{a.n}{len(bs)}")]
    )
    assert (await platform.run(agent, "x", {"count": 1, A: {"n": 2}}, [B()])).result == "x121"
    with pytest.raises(NotFound, match="no input named cuont. Did you mean count"):
        await platform.run(agent, {"cuont": 1})
    with pytest.raises(GoalwardError, match="The input count is not valid"):
        await platform.run(agent, {"count": "many"})
    with pytest.raises(GoalwardError, match="Pass it in a dict"):
        await platform.run(agent, 3)


async def test_a_subclass_of_an_agent_adds_and_overrides_steps(platform):
    @agent
    class Base:
        @action
        def make(self, given: In) -> A:
            return A(n=1)

        @goal
        def end(self, a: A) -> int:
            return a.n

    class Derived(Base):
        @action
        def make(self, given: In) -> A:
            return A(n=2)

    assert (await platform.run(Base, In())).result == 1
    assert (await platform.run(Derived, In())).result == 2
