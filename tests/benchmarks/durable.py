"""What a stored step costs beside LangGraph, and what waiting runs and long journals cost."""

import asyncio
import sqlite3
import time
from contextlib import AsyncExitStack, asynccontextmanager, closing
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from goalward import Agent, Platform, Status, UserInput, goal
from tests.benchmarks import chains
from tests.benchmarks.timing import Comparison, duration, seconds_a_step

CROWDS = (100, 10_000)
IDLE_SECONDS = 5
TRIES = 31


@asynccontextmanager
async def langgraph(length, path):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async with AsyncSqliteSaver.from_conn_string(str(path)) as saver:
        graph, threads = chains.langgraph_chain(length).compile(checkpointer=saver), count()

        async def once():
            options = {"recursion_limit": length + 1, "configurable": {"thread_id": next(threads)}}
            return (await graph.ainvoke({"n": 0}, options, durability="sync"))["n"]

        yield once


async def measure():
    with TemporaryDirectory() as folder:
        contenders = {
            "ours": chains.goalward(20, store=Path(folder, "ours.db")),
            "theirs": langgraph(20, Path(folder, "theirs.db")),
        }
        seconds = await seconds_a_step(contenders, steps=200)
    peer = "LangGraph, SQLite, sync"
    return [Comparison("A durable step", peer, seconds["ours"], seconds["theirs"], 3)]


@goal(confirm="Send it?", expires=86_400)
async def send(text: UserInput) -> str:
    return text.content


SENDER = Agent("sender", [send])


async def crowded(stack, folder, size):
    platform = await stack.enter_async_context(Platform(store=Path(folder, f"{size}.db")))
    for _ in range(size // 100):
        await asyncio.gather(*(platform.run(SENDER, "hello") for _ in range(100)))
    async with platform.working():
        await asyncio.sleep(0.2)
        began = time.process_time()
        await asyncio.sleep(IDLE_SECONDS)
    return platform, (time.process_time() - began) / IDLE_SECONDS


async def timed(call):
    began = time.perf_counter()
    result = await call
    return time.perf_counter() - began, result


async def use(platform):
    """Seconds to list runs, list questions and answer one. A new run keeps the crowd's size."""
    listing, runs = await timed(platform.runs(limit=20))
    asking, questions = await timed(platform.questions(limit=20))
    answering, run = await timed(platform.answer(questions[-1].id, True))
    assert (len(runs), len(questions), run.status) == (20, 20, Status.COMPLETED)
    await platform.run(SENDER, "hello")
    return listing, asking, answering


async def waiting_runs():
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        crowds = [await crowded(stack, folder, size) for size in CROWDS]
        rounds = [[await use(platform) for platform, _ in crowds] for _ in range(TRIES)]
    rows = [
        "| Runs with a deadline | An idle worker's CPU | List 20 | List 20 questions | Answer |",
        "|--:|--:|--:|--:|--:|",
    ]
    for size, (_, idle), tries in zip(CROWDS, crowds, zip(*rounds, strict=True), strict=True):
        times = " | ".join(duration(median(each)) for each in zip(*tries, strict=True))
        rows.append(f"| {size:,} | {idle:.2%} | {times} |")
    return rows


async def journal_sizes():
    rows = ["| Steps | Journal bytes a step |", "|--:|--:|"]
    for length in (20, 200):
        with TemporaryDirectory() as folder:
            async with chains.goalward(length, store=Path(folder, "runs.db")) as once:
                assert await once() == length
            with closing(sqlite3.connect(Path(folder, "runs.db"))) as database:
                query = "SELECT sum(length(CAST(event AS BLOB))) FROM events"
                [size] = database.execute(query).fetchone()
        rows.append(f"| {length} | {size / length:.0f} |")
    return rows
