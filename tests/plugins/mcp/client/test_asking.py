"""Tools with a schema of their own, and tools and actions that ask a person."""

import asyncio
import io
import json
import re
import subprocess
import sys

import pytest

from goalward import Agent, Context, InvalidAnswer, Platform, Status, ToolGroup, goal, tool
from goalward._cli.forms import Form
from goalward.testing import assert_replays

FORM = {
    "type": "object",
    "properties": {
        "seats": {"type": "integer", "minimum": 1},
        "day": {"type": "string", "format": "date"},
        "mail": {"type": "string", "format": "email"},
        "deck": {"type": "string", "oneOf": [{"const": "up", "title": "Upper"}]},
        "meals": {"type": "array", "items": {"enum": ["fish", "soup"]}, "maxItems": 1},
    },
    "required": ["seats"],
}


@pytest.fixture
def held():
    return []


def book_with(held):
    @tool(name="book", description="Book.", schema={"type": "object", "required": ["ctx"]})
    async def book(ctx: Context, /, **arguments):
        await ctx.once("hold", lambda: held.append(arguments["ctx"]))
        return await ctx.ask("Seats?", FORM)

    return book


@pytest.fixture
async def platform(held):
    async with Platform(tool_groups=[ToolGroup("desk", [book_with(held)])]) as platform:
        yield platform


def booking(*trips):
    @goal(tool_groups=["desk"])
    async def travel(ctx: Context) -> list[dict | None]:
        return await asyncio.gather(*(ctx.tools("desk").call("book", ctx=each) for each in trips))

    return Agent("Travel", [travel])


async def test_calls_wait_together_and_each_keeps_its_own_records(platform, held, tmp_path):
    agent = booking("out", "out", "back")
    run = await platform.run(agent)
    full = {"seats": 2, "day": "2026-01-31", "mail": "a@b", "deck": "up", "meals": ["fish"]}

    for question, answer in zip(run.questions, [full, False, {"seats": 3}], strict=True):
        assert question.schema == FORM
        run = await platform.answer(question.id, answer)

    assert sorted(run.result, key=str) == [None, full, {"seats": 3}]
    assert sorted(held) == ["back", "out", "out"]
    journal = tmp_path / "run.jsonl"
    journal.write_text("\n".join(json.dumps(e._asdict(), default=str) for e in run.events))
    assert_replays(journal, agent, tool_groups=[ToolGroup("desk", [book_with(held)])])
    assert len(held) == 3


@pytest.mark.parametrize(
    "wrong",
    [
        {"seats": 0},
        {"seats": "2"},
        {"seats": True},
        {"day": "31/01/2026"},
        {"mail": "nobody"},
        {"deck": "down"},
        {"meals": ["fish", "soup"]},
        {"other": 1},
    ],
)
async def test_an_answer_must_fit_the_schema(platform, wrong):
    run = await platform.run(booking("out"))

    with pytest.raises(InvalidAnswer, match=next(iter(wrong))):
        await platform.answer(run.questions[0].id, {"seats": 1} | wrong)
    assert (await platform.get(run.id)).status is Status.WAITING


def asking(fields):
    @goal
    async def ask(ctx: Context) -> str:
        return repr(await ctx.ask("Go?", {"type": "object", "properties": fields}))

    return Agent("Asker", [ask])


async def test_a_form_with_no_fields_is_a_yes_or_a_no(platform):
    [question] = (await platform.run(asking({}))).questions

    assert question.kind == "confirm"
    assert (await platform.answer(question.id, True)).result == "{}"


async def test_a_nested_form_is_refused_before_anyone_is_asked(platform):
    run = await platform.run(asking({"address": {"type": "object"}}))

    assert run.status is Status.FAILED
    assert "The field address of a question is not text" in run.explain()


def test_a_terminal_checks_each_field_against_the_schema(monkeypatch):
    typed = io.TextIOWrapper(io.BytesIO(b"0\n2\nsoon\n\n\nup\nno\n"), "utf-8")
    monkeypatch.setattr(sys, "stdin", typed)

    assert Form(FORM, dict).fill() == {"seats": 2, "deck": "up"}


def test_the_command_line_answers_in_a_new_process(tmp_path):
    (tmp_path / "seats.py").write_text(f"""
from goalward import Agent, Context, goal
@goal
async def count(ctx: Context) -> int:
    return (await ctx.ask("Seats?", {FORM}))["seats"]
seats = Agent("Seats", [count])
""")

    def goalward(*arguments):
        line = [sys.executable, "-m", "goalward", *arguments]
        return subprocess.run(line, capture_output=True, text=True, check=False).stdout

    [question] = set(re.findall(r"\w+~q1", goalward("run", "seats.py", "--json")))

    assert goalward("answer", question, '{"seats": 4}', "-t", "seats.py") == "4\n"
