import socket

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel

from goalward import Agent, Ai, All, Status, ToolGroup, goal, tool
from tests.core.ai.asking import Watched, ask, calls, run_with


class Order(BaseModel):
    id: int

    @tool
    def status(self, loud: bool = False) -> str:
        """Where the order is."""
        return f"order {self.id} shipped" + "!" * loud

    def cancel(self) -> None:
        raise AssertionError("not a tool")


class Account(BaseModel):
    @tool
    def balance(self) -> int:
        return 1


class Calendar:
    @tool
    async def today(self) -> str:
        return "Monday"


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@langchain_tool
def shout(text: str) -> str:
    """Say it loudly."""
    return text.upper()


async def test_the_model_sees_only_the_tools_of_the_actions_own_inputs_and_groups():
    @goal(tool_groups=["sums"])
    async def reply(order: Order, ai: Ai) -> str:
        return await ai.text("go")

    model = Watched(calls(("status", {"loud": True})), "ok")
    groups = [ToolGroup("sums", [add]), ToolGroup("dates", [Calendar()])]
    await run_with(model, Agent("Desk", [reply]), Order(id=7), Account(), tool_groups=groups)
    assert model.tool_names() == ["add", "status"]
    assert model.offers[0][0]["function"]["description"] == "Where the order is."
    assert [result.content for result in model.tool_results()] == ["order 7 shipped!"]


async def test_tools_of_one_name_are_told_apart():
    @goal
    async def reply(orders: All[Order], ai: Ai) -> str:
        return await ai.text("go")

    model = Watched(calls("orders_1_status", "orders_status"), "ok")
    await run_with(model, Agent("Desk", [reply]), Order(id=1), Order(id=2))
    assert [r.content for r in model.tool_results()] == ["order 2 shipped", "order 1 shipped"]


async def test_functions_objects_and_langchain_tools_can_be_passed():
    model = Watched(calls(("add", {"a": 1, "b": "2"}), "today", ("shout", {"text": "a"})), "ok")
    await ask(model, lambda ai: ai.text("go", tools=[add, Calendar(), shout]))
    assert [result.content for result in model.tool_results()] == ["3", "Monday", "A"]


async def test_a_tool_that_only_leaves_out_is_neither_shown_nor_callable():
    model = Watched(calls("today"), "ok")
    await ask(model, lambda ai: ai.text("go", tools=[add, Calendar()], only=["add"]))
    assert model.tool_names() == ["add"]
    assert "no tool today" in model.tool_results()[0].content


def connect(to: socket.socket) -> None: ...


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"tools": [add], "only": ["ad"]}, "Did you mean add?"),
        ({"tools": [object()]}, "is not a tool"),
        ({"tools": [lambda *numbers: 0]}, "called by keyword"),
        ({"tools": [connect]}, "The tool connect has a parameter that JSON can't fill"),
    ],
)
async def test_a_mistake_in_the_tools_fails_before_any_request(options, complaint):
    model = Watched("ok")
    run, _ = await ask(model, lambda ai: ai.text("go", **options))
    assert complaint in run.error
    assert model.prompts == []


async def test_each_call_gets_exactly_one_result():
    def broken() -> str:
        raise KeyError("gone")

    reply = calls(("add", {"a": 1, "b": 2}), "unknown", ("add", {"a": "x", "b": 1}), "broken")
    garbled = [{"name": "add", "args": "{oops", "id": "c4", "error": None}]
    model = Watched(AIMessage("", tool_calls=reply.tool_calls, invalid_tool_calls=garbled), "ok")
    _, got = await ask(model, lambda ai: ai.text("go", tools=[add, broken]))
    results = model.tool_results()
    assert got == ["ok"]
    assert [result.tool_call_id for result in results] == ["c0", "c1", "c2", "c3", "c4"]
    assert [result.status for result in results] == ["success", *["error"] * 4]
    assert results[3].content == "KeyError: 'gone'"


@pytest.mark.parametrize("result", [b"\xff", "\ud800", object(), float("inf")])
async def test_a_tool_that_ran_is_not_reported_as_failed_for_its_result(result):
    model = Watched(calls("odd"), "ok")

    def odd():
        return result

    await ask(model, lambda ai: ai.text("go", tools=[odd]))
    assert [result.status for result in model.tool_results()] == ["success"]


async def test_tools_come_first_and_the_schema_afterwards():
    model = Watched(calls(("add", {"a": 3, "b": 4})), "It is order seven.", Order(id=7))
    _, got = await ask(model, lambda ai: ai.create(Order, "go", tools=[add]))
    assert got == [Order(id=7)]
    assert len(model.offers) == 2
    assert [[schema["title"] for schema in forced] for forced in model.forced] == [["Order"]]


async def test_the_loop_is_bounded():
    model = Watched(*[calls("today")] * 100)
    run, _ = await ask(model, lambda ai: ai.text("go", tools=[Calendar()]))
    assert run.status is Status.FAILED
    assert "still calling tools after 20 turns" in run.error
    assert len(model.prompts) == 20
