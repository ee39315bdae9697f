"""An agent as a graph, plans under suppositions, and the causes of dead ends."""

import pytest
from pydantic import BaseModel

from goalward import (
    Agent,
    Ai,
    GoalwardError,
    NoPlan,
    NotFound,
    Platform,
    Some,
    UserInput,
    action,
    agent,
    condition,
    goal,
)
from goalward.commands import Chart


class Order(BaseModel):
    size: int


class Quote(BaseModel):
    price: int


class Bargain(Quote):
    pass


class Card(BaseModel):
    number: str


def forbidden(*_):
    raise AssertionError("The user's code ran.")


def varying() -> float:
    forbidden()


@agent
class Untouchable:
    __init__ = forbidden

    @action(cost=1)
    def haggle(self, order: Order) -> Bargain | None:
        forbidden()

    @action(cost=3)
    def look_up(self, order: Order) -> Quote:
        forbidden()

    @condition
    def is_open(self) -> bool:
        forbidden()

    @condition
    def is_signed(self, order: Order) -> bool:
        forbidden()

    @action(post="is_signed", cost=varying)
    def sign(self, order: Order) -> None:
        forbidden()

    @action(output="greeting")
    def greet(self, name: str) -> str:
        forbidden()

    @goal(pre=["is_open", "is_signed"])
    def buy(self, quotes: Some[Quote]) -> int:
        forbidden()


@action
async def guess(order: Order, ai: Ai) -> Quote:
    return await ai.create(Quote, "Guess")


@action
def reckon(order: Order) -> Quote:
    return Quote(price=100 // order.size)


@condition
def is_cheap(quote: Quote) -> bool:
    return quote.price < 50


@goal(pre="is_cheap", confirm="Pay?")
def pay(quote: Quote, card: Card) -> int:
    return quote.price


@goal
def chat(text: UserInput, card: Card) -> str:
    return text.content


TILL = Agent("Till", [guess, reckon, is_cheap, pay, chat], read_only=True)
CARD = Card(number="1")


def chart_of(agent, **options):
    return next(iter(Chart.of(Platform(agents=[agent], **options)).values()))


def roots(causes):
    return [node for cause in causes if cause["is_root"] for node in cause["about"]]


def recorded_roots(run):
    found = (cause for cause in run.events[-1].data["causes"] if cause["is_root"])
    return [(cause["step"], cause.get("condition") or cause.get("needs")) for cause in found]


def test_the_graph_has_each_kind_of_link():
    graph = chart_of(Untouchable).to_dict()
    nodes = {node["id"]: node for node in graph["nodes"]}

    assert {tuple(edge.values()) for edge in graph["edges"]} == {
        ("value:Order", "step:haggle", "needs"),
        ("step:haggle", "value:Bargain", "may_make"),
        ("value:Bargain", "value:Quote", "is"),
        ("value:Order", "step:look_up", "needs"),
        ("step:look_up", "value:Quote", "makes"),
        ("value:Order", "step:sign", "needs"),
        ("step:sign", "condition:is_signed", "sets"),
        ("value:Order", "condition:is_signed", "needs"),
        ("value:name:name", "step:greet", "needs"),
        ("step:greet", "value:name:greeting", "makes"),
        ("value:Quote", "step:buy", "gathers"),
        ("condition:is_open", "step:buy", "if"),
        ("condition:is_signed", "step:buy", "if"),
        ("step:buy", "value:int", "makes"),
    }
    assert {edge[end] for edge in graph["edges"] for end in ("from", "to")} == nodes.keys()
    assert (nodes["step:look_up"]["cost"], nodes["step:sign"]["cost"]) == (3, None)
    assert graph["goals"] == {"buy": ["value:Order"]}


def test_findings_say_what_they_are_about():
    findings = chart_of(Untouchable).to_dict()["findings"]

    assert {(f["level"], *f["about"]) for f in findings} == {
        ("info", "value:Order"),
        ("warning", "step:greet"),
    }


def test_subagents_have_charts_too():
    parent = Agent("Parent", [chat], subagents=[Agent("Child", [reckon, is_cheap, pay])])

    assert list(Chart.of(Platform(agents=[parent]))) == ["Parent", "Child"]


async def test_what_if_runs_no_code():
    chart = chart_of(Untouchable)

    found = await chart.what_if(["value:Order", "value:name:name"], ["step:haggle"])
    signed = await chart.what_if(["value:Order"], ["step:haggle"], verdicts={"is_signed": True})

    assert (sorted(found["plan"]["actions"]), found["plan"]["cost"]) == (
        ["buy", "look_up", "sign"],
        3,
    )
    assert found["assumed"] == {"is_open": True, "is_signed": False}
    assert signed["plan"]["actions"] == ["look_up", "buy"]


async def test_what_if_agrees_with_a_real_plan():
    async with Platform(agents=[TILL]) as platform:
        real = await platform.plan(TILL, Order(size=5), CARD, goal="pay")
        supposed = await Chart.of(platform)["Till"].what_if(
            ["value:Order", "value:Card"], ["step:guess"], goal="pay"
        )

    assert supposed["plan"] == real.to_dict()


@pytest.mark.parametrize(
    ("known", "failing", "blamed"),
    [
        (["value:Order"], [], ["value:Card"]),
        (["value:Order", "value:Card"], ["step:guess", "step:reckon"], None),
    ],
)
async def test_what_if_says_why_there_is_no_plan(known, failing, blamed):
    found = await chart_of(TILL).what_if(known, failing, goal="pay")

    assert found["plan"] is None
    assert roots(found["causes"]) == (blamed or failing)
    assert all(cause["text"] in found["explanation"] for cause in found["causes"])


async def test_what_if_refuses_what_it_cannot_plan():
    with pytest.raises(NotFound, match="Did you mean value:Order"):
        await chart_of(TILL).what_if(["value:Ordre"])
    with pytest.raises(NoPlan, match="has no goal"):
        await chart_of(Agent("Aimless", [reckon], planner="utility")).what_if([])


@pytest.mark.parametrize(
    ("inputs", "blamed", "cure"),
    [
        ([Order(size=5)], [("pay", ["Card"])], ["Card"]),
        ([Order(size=0), CARD], [("guess", None), ("reckon", None)], []),
        ([Order(size=1), CARD], [("pay", "is_cheap"), ("guess", None)], []),
    ],
)
async def test_the_causes_of_a_run_are_those_that_it_had(inputs, blamed, cure):
    async with Platform() as platform:
        run = await platform.run(TILL, *inputs, goal="pay")

    causes = run.events[-1].data["causes"]

    assert recorded_roots(run) == blamed
    assert [cause["cure"] for cause in causes if "cure" in cause] == cure
    assert all(cause["text"] in run.explain() for cause in causes)


async def test_a_refusal_is_a_cause_and_a_wait_is_none():
    async with Platform() as platform:
        waiting = await platform.run(TILL, Order(size=5), CARD, goal="pay")
        declined = await platform.answer(waiting.questions[0].id, False)

    assert waiting.events[-1].data["causes"] == []
    assert recorded_roots(declined) == [("pay", None)]


@pytest.mark.parametrize(
    ("subject", "required", "optional"),
    [
        ("pay", {"order", "card"}, set()),
        (None, {"card"}, {"order", "content"}),
        ("value:Quote", {"quote"}, set()),
    ],
)
def test_input_schemas(subject, required, optional):
    schema = chart_of(TILL).input_schema(subject)

    assert (set(schema["required"]), set(schema["properties"])) == (required, required | optional)


async def test_checked_inputs_start_a_run():
    chart, filled = chart_of(TILL), {"content": "hi", "card": {"number": "1"}}

    async with Platform() as platform:
        assert (await platform.run(TILL, *chart.inputs(None, filled))).result == "hi"
    with pytest.raises(GoalwardError, match="card"):
        chart.inputs("chat", {"content": "hi"})
