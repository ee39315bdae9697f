"""How Goalward's own costs grow with an agent's size, a chain's length, and the number of runs."""

import asyncio
import gc
import gzip
import json
import sys
import time

from goalward import Agent, Platform
from tests.benchmarks import chains
from tests.benchmarks.timing import duration, seconds_a_step
from tests.benchmarks.typed import typed_agent
from tests.core.kit import aim, models, step

HEADING = "| | First | Second | Ratio | Target |\n|---|--:|--:|--:|---|"


def row(what, first, second, target, show=duration):
    verdict = "met" if second / first <= target else "missed"
    figures = f"{show(first)} | {show(second)} | {second / first:.2f}"
    return f"| {what} | {figures} | {target:g}, {verdict} |"


async def longer_chain():
    seconds = await seconds_a_step({n: chains.goalward(n) for n in (20, 200)})
    return row("A step of 20, and of 200", seconds[20], seconds[200], 1.5)


def irrelevant(count):
    """Half of these could run on the chain's inputs, if anything wanted what they make."""
    kinds = models(" ".join(f"Aside{n}" for n in range(count)))
    return [step(f"aside{n}", kinds[n - n % 2 : n], kinds[n]) for n in range(count)]


async def more_actions():
    extra = {count: irrelevant(count) for count in (800, 8000)}
    first, chain = chains.chain_functions(20)
    compiling = {count: [] for count in extra}
    for _ in range(3):
        for count, steps in extra.items():
            gc.collect()
            began = time.perf_counter()
            await Platform().plan(Agent("chain", [*steps, *chain]), first(n=0))
            compiling[count].append(time.perf_counter() - began)
    seconds = await seconds_a_step({n: chains.goalward(20, steps) for n, steps in extra.items()})
    return [
        row("Compiling with 800 irrelevant actions, and 8,000", *map(min, compiling.values()), 12),
        row("A step with 800 irrelevant actions, and 8,000", *seconds.values(), 1.1),
    ]


async def parallel_steps():
    async def look_up(kind):
        await asyncio.sleep(0.1)
        return kind()

    seconds, [done] = [], models("Done")
    async with Platform() as platform:
        for count in (1, 8):
            kinds = models(" ".join(f"Part{n}" for n in range(count)))
            steps = [
                step(kind.__name__, [], kind, lambda kind=kind: look_up(kind)) for kind in kinds
            ]
            agent = Agent("join", [*steps, aim("join", kinds, done)])
            await platform.run(agent)
            began = time.perf_counter()
            assert (await platform.run(agent)).result == done()
            seconds.append(time.perf_counter() - began)
    return row("One 100 ms look-up and a join, and eight", *seconds, 1.1)


async def memory():
    blocks = []
    async with chains.goalward(2) as once:
        for runs in (10_000, 90_000):
            for _ in range(runs):
                await once()
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    return row("Allocated blocks after 10,000 runs, and 100,000", *blocks, 1.05, "{:,}".format)


async def typed_catalogue(path):
    task = json.loads(gzip.decompress(path.read_bytes()))
    agent, inputs = typed_agent(task)
    began = time.perf_counter()
    plan = await Platform().plan(agent, *inputs)
    taken = duration(time.perf_counter() - began)
    assert (plan.cost, plan.optimal) == (task["optimal_cost"], True)
    return (
        f"`{path.name.partition('.')[0]}` as {len(task['operators']):,} typed actions: compiled, "
        f"and the {len(plan.actions) - 1}-step plan proved cheapest, in {taken}."
    )


async def measure():
    return [await longer_chain(), await parallel_steps(), await memory(), *await more_actions()]
