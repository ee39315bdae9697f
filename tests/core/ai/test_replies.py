from dataclasses import dataclass
from enum import Enum
from typing import Literal

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from pydantic import BaseModel

from goalward import Status
from goalward.testing import ScriptedModel
from tests.core.ai.asking import Watched, ask


class Person(BaseModel):
    name: str


@dataclass
class Point:
    x: int
    y: int


class Mood(Enum):
    GLAD = "glad"
    SAD = "sad"


class Node(BaseModel):
    value: int
    children: list["Node"] = []


class Basket(BaseModel):
    items: list[Person]
    note: str


class Filter(BaseModel):
    limit: int = 10


ADA = Person(name="Ada")
TREE = Node(value=1, children=[Node(value=2)])


@pytest.mark.parametrize(
    ("form", "reply", "value"),
    [
        (Person, ADA, ADA),
        (Point, Point(1, 2), Point(1, 2)),
        (list[Person], [ADA], [ADA]),
        (list[Person], {"value": [ADA]}, [ADA]),
        (list[Person], {"value": '[{"name": "Ada"}]'}, [ADA]),
        (list[Person], [], []),
        (Mood, Mood.SAD, Mood.SAD),
        (Mood, {"value": "glad"}, Mood.GLAD),
        (Literal["yes", "no"], {"value": "no"}, "no"),
        (Person | None, None, None),
        (Person | None, {"value": None}, None),
        (Person | None, ADA, ADA),
        (Person | Point, {"value": {"x": 1, "y": 2}}, Point(1, 2)),
        (Node, TREE, TREE),
        (Node, {"value": TREE}, TREE),
        (Node, {"value": 3}, Node(value=3)),
        (dict[str, int], {"value": 3}, {"value": 3}),
        (bool, False, False),
        (int, {"value": 0}, 0),
        (str, "plain words", "plain words"),
        (str, "42", "42"),
        (str, {"value": "wrapped"}, "wrapped"),
        (Person, '```json\n{"name": "Ada"}\n```', ADA),
        (Person, '<think>{"name": "Decoy"}</think>\n```json\n{"name": "Ada"}\n```', ADA),
        (Person, '<think>```json\n{"name": "Decoy"}\n```</think>{"name": "Ada"}', ADA),
        (Person, 'maybe {"name": "Decoy"}</think>{"name": "Ada"}', ADA),
        (Person, '{"name": "<think>a</think> ```b```"}', Person(name="<think>a</think> ```b```")),
        (
            Basket,
            {"items": '[{"name": "Ada"}]', "note": '["stays", "text"]'},
            Basket(items=[ADA], note='["stays", "text"]'),
        ),
    ],
)
async def test_a_reply_becomes_a_value_in_one_request(form, reply, value):
    model = ScriptedModel(reply)
    _, got = await ask(model, lambda ai: ai.create(form, "go"))
    assert got == [value]
    assert model.prompts == ["go"]


@pytest.mark.parametrize("form", [Person, list[Person], Mood, Person | None, Node, int])
async def test_the_schema_that_is_forced_is_always_an_object(form):
    model = Watched()
    await ask(model, lambda ai: ai.create(form, "go"))
    assert model.forced[0][0]["type"] == "object"


async def test_a_bad_reply_is_asked_for_again_with_its_errors():
    model = ScriptedModel("no idea", {"nom": "Ada"}, ADA)
    _, got = await ask(model, lambda ai: ai.create(Person, "go"))
    assert got == [ADA]
    assert "not JSON" in model.prompts[1]
    assert "name: Field required" in model.prompts[2]


async def test_a_bad_value_is_not_mistaken_for_one_of_all_defaults():
    model = ScriptedModel({"value": {"limit": "many"}}, {"value": {"limit": 3}})
    _, got = await ask(model, lambda ai: ai.create(Filter | None, "go"))
    assert got == [Filter(limit=3)]


@pytest.mark.parametrize("second", ["second", ConnectionError("reset")])
async def test_after_three_requests_the_action_fails_with_the_raw_reply(second):
    model = ScriptedModel("first", second, "the last words", ADA)
    run, _ = await ask(model, lambda ai: ai.create(Person, "go"))
    assert run.status is Status.FAILED
    assert "the last words" in run.error
    assert len(model.prompts) == 3


@pytest.mark.parametrize("content", ['{"name": "Ad', '{"name": "Ada"}'])
@pytest.mark.parametrize("reason", [{"finish_reason": "length"}, {"stop_reason": "max_tokens"}])
async def test_a_reply_that_was_cut_off_is_never_used(content, reason):
    model = ScriptedModel(AIMessage(content, response_metadata=reason), ADA)
    run, got = await ask(model, lambda ai: ai.create(Person, "go"))
    assert got == []
    assert "cut off" in run.error
    assert len(model.prompts) == 1


async def test_the_prompt_is_sent_unchanged():
    prompt = '  {name} {{x}} $y %s\n"quoted"\n'
    model = Watched(ADA)
    await ask(model, lambda ai: ai.create(Person, prompt, system="Be {brief}."))
    assert model.requests == [[SystemMessage("Be {brief}."), HumanMessage(prompt)]]


async def test_messages_are_sent_as_they_are():
    messages = [HumanMessage("a"), AIMessage("b"), HumanMessage("c")]
    model = Watched("<think>hm</think>\nd")
    _, got = await ask(model, lambda ai: ai.text(messages))
    assert got == ["d"]
    assert model.requests == [messages]


async def test_a_script_that_runs_out_says_so():
    model = ScriptedModel()
    run, _ = await ask(model, lambda ai: ai.text("go"))
    assert "no reply left for request 1" in run.error
    assert model.prompts == ["go"]
