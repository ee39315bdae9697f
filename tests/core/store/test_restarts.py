"""Runs that go on under a new platform, perhaps with new code."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from functools import reduce
from typing import Generic, TypeVar

import pytest
from langchain_core.messages import AIMessage
from pydantic import BaseModel, create_model, model_validator

from goalward import (
    Agent,
    Ai,
    Budget,
    Context,
    GoalwardError,
    InvalidAnswer,
    QuestionClosed,
    RunSubagent,
    Status,
    ToolGroup,
    WaitFor,
    hookimpl,
    tool,
)
from goalward.testing import ScriptedModel
from tests.core.kit import aim, data_of, step
from tests.core.store.refunds import Log
from tests.core.store.workers import A, In, Out, nested

T = TypeVar("T")


class Item(BaseModel):
    name: str


class Gift(Item):
    wrapped: bool


class Page(BaseModel, Generic[T]):
    items: list[T]


@dataclass
class Parcel:
    class Size(Enum):
        SMALL = "s"

    size: Size
    price: Decimal
    label: bytes
    sent: datetime
    content: Item


GIFT = Gift(name="pen", wrapped=True)
SENT = datetime(2030, 1, 2, tzinfo=timezone(timedelta(hours=2)))
PARCEL = Parcel(Parcel.Size.SMALL, Decimal("1.10"), b"\xff\0", SENT, Item(name="ink"))


@pytest.mark.parametrize(
    ("form", "value"),
    [
        (Page[Item], Page[Item](items=[Item(name="ink")])),
        (Page[Item], Page[Item](items=[GIFT])),
        (list[Item], []),
        (Item, GIFT),
        (Parcel, PARCEL),
        (Parcel, replace(PARCEL, content=GIFT)),
    ],
)
async def test_values_come_back_equal_and_of_the_same_types(restart, form, value):
    seen = []

    def agent():
        make = step("make", [In], form, lambda _: value)
        return Agent(
            "a", [make, aim("use", [form], Out, lambda v: seen.append(v) or Out(), confirm="?")]
        )

    async with restart() as platform:
        [question] = (await platform.run(agent(), In())).questions
    async with restart(agent()) as platform:
        run = await platform.answer(question.id, True)
    assert (seen, run.get(form)) == ([value], value)
    assert type(seen[0]) is type(value)
    assert getattr(seen[0], "sent", SENT).utcoffset() == SENT.utcoffset()


def shop(base, field, held):
    Order = create_model("Order", __base__=base, **{field: int})

    def make(_, ctx):
        order = Order(**{field: 5})
        if held == "bound":
            ctx.bind("order", order, type=Order)
        return {"value": order, "proposal": WaitFor.confirm(order, "?"), "bound": A()}[held]

    def ship(given, ctx):
        return getattr(ctx.get("order", given, type=Order), field)

    made = {"value": Order, "proposal": WaitFor[Order], "bound": A | Order}[held]
    options = {} if held == "proposal" else {"confirm": "?"}
    steps = [step("make", [In, Context], made, make)]
    return Agent("shop", [*steps, aim("ship", [A | Order, Context], int, ship, **options)])


class Converting(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def from_total(cls, data):
        return {"amount": data["total"]} if "total" in data else data


@pytest.mark.parametrize("held", ["value", "proposal", "bound"])
async def test_a_changed_class_converts_its_old_values_or_the_run_stays_intact(restart, held):
    async with restart() as platform:
        waiting = await platform.run(shop(BaseModel, "total", held), In())
    [question] = waiting.questions
    async with restart(shop(BaseModel, "amount", held)) as platform:
        for going in (platform.answer(question.id, True), platform.resume(waiting.id)):
            with pytest.raises(GoalwardError, match="stored Order no longer fits.*amount"):
                await going
        assert (await platform.get(waiting.id)).events == waiting.events
    async with restart(shop(Converting, "amount", held)) as platform:
        assert (await platform.answer(question.id, True)).result == 5


async def test_a_missing_agent_step_or_type_is_refused_and_the_run_stays_intact(restart):
    async with restart() as platform:
        waiting = await platform.run(Agent("a", [aim("pay", [In], Out, confirm="?")]), In())
    renamed = Agent("a", [aim("settle", [In], Out)])
    retyped = Agent("a", [aim("pay", [A], Out, confirm="?")])
    for agents, cause in [
        ((), "no agent named a"),
        ([renamed], "in the middle of pay"),
        ([retyped], "No type named In"),
    ]:
        async with restart(*agents) as platform:
            with pytest.raises(GoalwardError, match=cause):
                await platform.answer(waiting.questions[0].id, True)
            assert (await platform.get(waiting.id)).events == waiting.events


async def test_a_subagent_that_could_not_be_found_again_is_reported_at_once(restart):
    ran = []

    def hand(_):
        return RunSubagent(Agent("stray", [aim("go", [In], Out, ran.append)]), Out)

    async with restart() as platform:
        run = await platform.run(Agent("a", [aim("hand", [In], RunSubagent[Out], hand)]), In())
    assert (run.status, run.children, ran) == (Status.FAILED, [], [])
    assert "stray could not be found again" in run.explain()


async def close_midway(restart, budget=None):
    """Gives the agent of a run `r` that was cut off in its second step, and what it has done."""
    done, entered = [], asyncio.Event()

    async def second(_, ctx):
        done.append(ctx.key)
        if not entered.is_set():
            entered.set()
            await asyncio.Event().wait()
        return In()

    first = step("first", [], A, lambda: done.append("first") or A())
    agent = Agent("a", [first, step("second", [A, Context], In, second), aim("end", [In], Out)])
    async with restart() as platform:
        waiter = asyncio.create_task(platform.run(agent, id="r", budget=budget))
        await entered.wait()
    with pytest.raises(GoalwardError, match="closed"):
        await waiter
    return agent, done


@pytest.mark.parametrize("how", ["run", "resume"])
async def test_closing_leaves_a_run_resumable(restart, how):
    agent, done = await close_midway(restart)
    async with restart(agent) as platform:
        assert (await platform.get("r")).status is Status.RUNNING
        run = await (platform.run(agent, id="r") if how == "run" else platform.resume("r"))
        assert (await platform.run(agent, id="r")).events == run.events
    assert (run.result, run.usage.actions, done) == (Out(), 3, ["first", done[1], done[1]])


async def test_time_while_dead_is_not_charged(restart, store):
    agent, _ = await close_midway(restart, Budget(seconds=3600))
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute("UPDATE events SET event = json_set(event, '$.at', '2020-01-01T00:00Z')")
    async with restart(agent) as platform:
        run = await platform.resume("r")
    assert (run.status, run.events[0].at.year) == (Status.COMPLETED, 2020)


async def test_gated_calls_are_answered_across_restarts(restart):
    paid = []

    @tool(confirm=True)
    def pay(to: str) -> str:
        paid.append(to)
        return "paid"

    calls = [{"name": "pay", "args": {"to": to}, "id": to} for to in "AB"]
    model = ScriptedModel(AIMessage("", tool_calls=calls), "done")
    agent = Agent("a", [aim("ask", [Ai], str, lambda ai: ai.text("Pay both", tools=[pay]))])
    async with restart(models={"default": model}) as platform:
        to_a, to_b = (await platform.run(agent)).questions
    for question, value in [(to_b, False), (to_a, True)]:
        async with restart(agent, models={"default": model}) as platform:
            run = await platform.answer(question.id, value)
    assert (run.result, paid, len(model.prompts)) == ("done", ["A"], 2)


async def test_every_caller_is_told_the_answer_that_was_stored(restart, tmp_path):
    agents = nested(Log(tmp_path / "log"), 0)
    async with restart(*agents) as one, restart(*agents) as other:
        for _ in range(15):
            waiting = await one.run("level0", In())
            tries = [(one, True), (other, False)] * 2 + [(one, False), (other, True)]
            answers = [each.answer(waiting.questions[0].id, value) for each, value in tries]
            ends = await asyncio.gather(*answers, return_exceptions=True)
            [stored] = data_of(await one.get(waiting.id), "question_answered")
            refused = [isinstance(end, QuestionClosed) for end in ends]
            assert refused == [value != stored["accepted"] for _, value in tries]


async def test_the_loser_of_an_id_does_not_mistake_the_run_for_its_own(restart):
    agents = [Agent(n, [aim("go", [], str, lambda n=n: n, confirm="?")]) for n in "ab"]
    async with restart(*agents) as one, restart(*agents) as other:
        for id in "12345":
            starts = one.run("a", id=id), other.run("b", id=id)
            ends = await asyncio.gather(*starts, return_exceptions=True)
            loser, won = (one, ends[1]) if isinstance(ends[0], Exception) else (other, ends[0])
            assert (await loser.answer(won.questions[0].id, True)).result == won.agent


async def test_nothing_acts_on_an_answer_or_a_result_that_is_not_stored(restart):
    stored, asked, seen = [], asyncio.Event(), []

    class Listener:
        @staticmethod
        @hookimpl
        def goalward_event(event):
            stored.append(event.kind)
            if event.kind == "question_asked":
                asked.set()

    @tool(confirm=True)
    async def pay() -> None:
        seen.append("question_answered" in stored)
        paid.set()

    async def go(ctx):
        await RunSubagent(child, Out)
        seen.append("run_stopped" in stored)
        await asyncio.gather(ctx.once("busy", busy), ctx.tools("bank").call("pay"))
        return Out()

    async def busy():
        await paid.wait()

    paid, child = asyncio.Event(), Agent("child", [aim("go", [], Out)])
    agent = Agent("a", [aim("go", [Context], Out, go, tool_groups="bank")])
    async with restart(
        child, plugins=[Listener], tool_groups=[ToolGroup("bank", [pay])]
    ) as platform:
        await platform.start(agent, id="r")
        await asked.wait()
        assert ((await platform.answer("r~q1", True)).result, seen) == (Out(), [True, True])


@pytest.mark.parametrize("depth", [99, 230])
async def test_a_tool_s_result_cannot_make_the_journal_unreadable(restart, depth):
    @tool
    def nest() -> list:
        return reduce(lambda inner, _: [inner], range(depth), [])

    async def go(ctx):
        return len(await ctx.tools("kit").call("nest"))

    agent = Agent("a", [aim("go", [Context], int, go, tool_groups="kit")])
    async with restart(tool_groups=[ToolGroup("kit", [nest])]) as platform:
        await platform.run(agent, id="r")
    async with restart(agent) as platform:
        run = await platform.get("r")
    assert run.result == 1 if depth == 99 else "can't be read back" in run.explain()


async def test_text_that_json_cannot_hold_does_not_wedge_a_run(restart):
    def go(ctx):
        ctx.progress("caf\udce9")
        return WaitFor.confirm(Out(), "caf\udce9?")

    async with restart() as platform:
        [question] = (
            await platform.run(Agent("a", [aim("go", [Context], WaitFor[Out], go)]))
        ).questions
        with pytest.raises(InvalidAnswer, match="by="):
            await platform.answer(question.id, True, by=object())
        assert (await platform.answer(question.id, True)).result == Out()
    assert question.message == "caf\\udce9?"
