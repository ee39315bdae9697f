"""What a step costs on each engine, beside an activity of a bare Temporal workflow."""

import asyncio
import time
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from goalward import Agent
from tests.benchmarks import chains, tenfold
from tests.benchmarks.timing import duration, medians, seconds_a_step
from tests.plugins.temporal.stores import SERVER, platforms_on_a_new_queue

LENGTH, TOGETHER = 20, 20


@activity.defn
async def count(n: int) -> int:
    return n + 1


@workflow.defn
class Bare:
    @workflow.run
    async def run(self) -> int:
        n = 0
        while n < LENGTH:
            n = await workflow.execute_activity(count, n, start_to_close_timeout=timedelta(hours=1))
        return n


@asynccontextmanager
async def bare_temporal():
    client, queue = await Client.connect(SERVER), uuid4().hex
    parts = {"workflows": [Bare], "activities": [count]}
    async with Worker(
        client, task_queue=queue, workflow_runner=UnsandboxedWorkflowRunner(), **parts
    ):
        yield lambda: client.execute_workflow(Bare.run, id=uuid4().hex, task_queue=queue)


@asynccontextmanager
async def on_temporal(ids):
    first, steps = chains.chain_functions(LENGTH)
    agent = Agent("chain", steps)
    async with platforms_on_a_new_queue()() as platform:

        async def once():
            run = await platform.run(agent, first(n=0))
            ids.append(f"{platform.queue}/{run.id}")
            return run.result.n

        yield once


def contenders(folder, ids):
    local = {
        "Memory": chains.goalward(LENGTH),
        "SQLite": chains.goalward(LENGTH, store=Path(folder, f"{uuid4().hex}.db")),
    }
    remote = {"Temporal": on_temporal(ids), "A bare Temporal activity": bare_temporal()}
    return local | remote if SERVER else local


async def together(once):
    assert await asyncio.gather(*(once() for _ in range(TOGETHER))) == [LENGTH] * TOGETHER


async def footprint(id):
    """The events and bytes that a step adds to the histories of a tree and of its child."""
    client, events = await Client.connect(SERVER), []
    pending = [id]
    while pending:
        own = (await client.get_workflow_handle(pending.pop()).fetch_history()).events
        started = (event.child_workflow_execution_started_event_attributes for event in own)
        pending += filter(None, (each.workflow_execution.workflow_id for each in started))
        events += own
    return len(events) / LENGTH, sum(event.ByteSize() for event in events) / LENGTH


async def crowd(what, agent, *inputs):
    async with platforms_on_a_new_queue()(agents=[agent]) as platform:
        began = time.perf_counter()
        await tenfold.to_its_end(platform, agent, *inputs)
    return f"{what} takes {duration(time.perf_counter() - began)}."


async def measure():
    ids, rows = (
        [],
        ["| Engine | A step of one run | Steps a second, 20 runs at once |", "|---|--:|--:|"],
    )
    with TemporaryDirectory() as folder:
        alone = await seconds_a_step(contenders(folder, ids), steps=LENGTH, rounds=7)
        crowded = await medians(contenders(folder, ids), together, rounds=3)
    for name, seconds in alone.items():
        rows.append(f"| {name} | {duration(seconds)} | {LENGTH * TOGETHER / crowded[name]:,.0f} |")
    if SERVER:
        async with on_temporal(ids) as once:
            await once()
            began = time.process_time()
            await together(once)
            cpu = (time.process_time() - began) / LENGTH / TOGETHER
        events, size = await footprint(ids[0])
        ratio = alone["Temporal"] / alone["A bare Temporal activity"]
        rows.append(
            f"\nOn Temporal a step takes {ratio:.1f} times as long as a bare activity, "
            f"{duration(cpu)} of the worker's CPU, and {events:.0f} events or {size / 1000:.1f} kB "
            "of history."
        )
        rows.append(await crowd("A gather of 2,100 children", *tenfold.children(2100)))
        rows.append(await crowd("A batch of 3,000 items", *tenfold.batch(3000)))
    return rows
