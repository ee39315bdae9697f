"""What a turn of a conversation costs on SQLite, with no model: beside LangGraph, and as it grows.

Every second turn asks for a payment and is asked to confirm it. The next says yes, and it is made.
"""

import gc
import time
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import TypedDict

from pydantic import BaseModel

from goalward import Agent, Platform, goal
from goalward_chat import Assistant, Conversation, Pursue
from tests.benchmarks.timing import Comparison, duration, seconds_a_step

GROWTH_HEADING = "| A turn | Turn 10 | Turn 1,000 | Ratio | Target |\n|---|--:|--:|--:|---|"
TURNS_TIMED = 20


class Payment(BaseModel):
    cents: int


@goal(confirm="Pay {payment.cents}?")
async def pay(payment: Payment) -> str:
    return "paid"


DESK = Assistant("Desk", [Agent("Till", [pay])], asks=[Payment])


async def exchange(conversation_of, keys=None):
    """Two turns."""
    request = Pursue(goal="pay", values={"Payment": {"cents": 5}})
    asked = await conversation_of().send(request, key=keys and str(next(keys)))
    paid = await conversation_of().send("yes", key=keys and str(next(keys)))
    assert (len(asked.questions), paid.text) == (1, "paid")
    return 2


@asynccontextmanager
async def goalward(path, keys=None):
    async with Platform(agents=[DESK], store=path) as platform:
        conversation = Conversation(platform, DESK)
        yield lambda: exchange(lambda: conversation, keys)


class State(TypedDict):
    cents: int
    text: str


@asynccontextmanager
async def langgraph(path):
    """The least that does the same: one node, and no list of messages."""
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import Command, interrupt

    async def confirm_and_pay(state):
        return {"text": "paid" if interrupt(f"Pay {state['cents']}?") else "not paid"}

    builder = StateGraph(State).add_node("pay", confirm_and_pay).add_edge(START, "pay")
    async with AsyncSqliteSaver.from_conn_string(str(path)) as saver:
        graph, thread = builder.compile(checkpointer=saver), {"configurable": {"thread_id": "1"}}

        async def once():
            asked = await graph.ainvoke({"cents": 5, "text": ""}, thread, durability="sync")
            paid = await graph.ainvoke(Command(resume=True), thread, durability="sync")
            assert (len(asked["__interrupt__"]), paid["text"]) == (1, "paid")
            return 2

        yield once


async def beside_langgraph():
    with TemporaryDirectory() as folder:
        contenders = {
            "ours": goalward(Path(folder, "ours.db")),
            "keyed": goalward(Path(folder, "keyed.db"), count()),
            "theirs": langgraph(Path(folder, "theirs.db")),
        }
        seconds = await seconds_a_step(contenders, steps=40)
    peer = "LangGraph, SQLite, `interrupt`"
    return [
        Comparison("A turn", peer, seconds["ours"], seconds["theirs"], 1),
        Comparison("A turn with a `key`", peer, seconds["keyed"], seconds["theirs"], 1),
    ]


async def as_it_grows():
    """Turns about the 1,000th, in turn with the 9th and 10th of new conversations, by CPU time.

    Each has a key, and a new `Conversation`, as a web server's turns do.
    """
    with TemporaryDirectory() as folder:
        store, keys = Path(folder, "runs.db"), count()
        async with Platform(agents=[DESK], store=store) as platform:

            async def seconds(id):
                began = time.process_time()
                await exchange(lambda: Conversation(platform, DESK, id), keys)
                return (time.process_time() - began) / 2

            for _ in range(500 - TURNS_TIMED // 2):
                await seconds("long")
            early, late = [], []
            for number in range(TURNS_TIMED):
                gc.collect()
                early.append([await seconds(f"short {number}") for _ in range(5)][-1])
                late.append(await seconds("long"))
    first, second = median(early), median(late)
    verdict = "met" if second <= 2 * first else "missed"
    times = f"{duration(first)} | {duration(second)} | {second / first:.2f}"
    return f"| CPU time | {times} | 2, {verdict} |"
