"""What ten times the work costs, in CPU and in memory."""

import asyncio
import gc
import time
import tracemalloc
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from goalward import Agent, All, Batch, Each, Platform, RunSubagent, Status, goal
from goalward_patterns import Parallel
from tests.core.kit import aim, check, models, step

Item, Verdict = models("Item Verdict")
HEADING = "| Work | Sizes | CPU | Times the CPU | Times the memory |\n|---|--:|--:|--:|--:|"


def rounds(count):
    steps = [
        step("review", [Item], Verdict, lambda item: Verdict(n=item.n), max_runs=count + 1),
        check("passed", [Verdict], lambda verdict: verdict.n >= count),
        step(
            "fix",
            [Item, Verdict],
            Item,
            lambda i, _: Item(n=i.n + 1),
            pre="not passed",
            max_runs=count,
        ),
        aim("publish", [Item], int, lambda item: item.n, pre="passed"),
    ]
    return Agent("Rounds", steps), Item()


def children(count, **options):
    child = Agent("Child", [aim("one", [Item], int, lambda item: item.n, **options)])

    @goal
    async def total() -> int:
        return sum(
            await asyncio.gather(*(RunSubagent(child, int, Item(n=n)) for n in range(count)))
        )

    return (Agent("Parent", [total]),)


def gathered(count):
    return Agent("Gather", [aim("count", [All[Item]], int, len)]), *(
        Item(n=n) for n in range(count)
    )


def parallel(count):
    steps = [
        step("review", [Item], Verdict, max_runs=count),
        aim("count", [All[Verdict]], int, len),
    ]
    agent = Agent("Map", steps, planner=Parallel(each="review", over=list[Item]))
    return agent, {list[Item]: [Item(n=n) for n in range(count)]}


def batch(count):
    review = Agent("Review", [aim("review", [Item], Verdict)])
    steps = [aim("count", [Batch[Verdict]], int, lambda batch: len(batch.results))]
    return Agent("Intake", steps, subagents=[Each(review, limit=16)]), [
        Item(n=n) for n in range(count)
    ]


async def to_its_end(platform, agent, *inputs):
    run = await platform.run(agent, *inputs)
    while run.questions:
        run = await platform.answer(run.questions[0].id, True)
    assert run.status is Status.COMPLETED, run.explain()
    return run


@asynccontextmanager
async def running(make, count):
    request = make(count)

    async def work():
        async with Platform() as platform:
            await to_its_end(platform, *request)

    yield work


@asynccontextmanager
async def reloading(count):
    with TemporaryDirectory() as folder:
        agent, *inputs = children(count)
        options = {"agents": [agent], "store": Path(folder, "runs.db")}
        async with Platform(**options) as platform:
            id = (await to_its_end(platform, agent, *inputs)).id

        async def work():
            async with Platform(**options) as platform:
                assert len((await platform.get(id)).children) == count

        yield work


@asynccontextmanager
async def listing(count):
    agent = Agent("Asking", [aim("go", [], Item, confirm="Go?")])
    with TemporaryDirectory() as folder:
        async with Platform(store=Path(folder, "runs.db")) as platform:
            for _ in range(count // 100):
                await asyncio.gather(*(platform.run(agent) for _ in range(100)))

            async def work():
                assert len(await platform.questions()) == count

            yield work


CASES = {
    "Rounds of review and fix": (60, partial(running, rounds)),
    "Gathered children": (400, partial(running, children)),
    "Gathered children that each ask": (15, partial(running, partial(children, confirm="Go?"))),
    "Inputs that `All` gathers": (400, partial(running, gathered)),
    "`Parallel` over a list": (400, partial(running, parallel)),
    "`Each` over a list": (1000, partial(running, batch)),
    "Loading a tree of children": (300, reloading),
    "`questions()` over waiting runs": (1000, listing),
}


async def cost(case):
    """The least CPU seconds of three tries, and the most bytes that a fourth holds at once."""
    async with case as work:
        seconds = []
        gc.freeze()  # Or only the larger job pays for collecting what other parts have left.
        for _ in range(3):
            gc.collect()
            began = time.process_time()
            await work()
            seconds.append(time.process_time() - began)
        tracemalloc.start()
        await work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        gc.unfreeze()
    return min(seconds), peak


async def measure(only=""):
    for name, (size, case) in CASES.items():
        if only.lower() in name.lower():
            (cpu, memory), (more_cpu, more_memory) = (
                await cost(case(size)),
                await cost(case(10 * size)),
            )
            figures = f"{more_cpu:.2f} s | {more_cpu / cpu:.1f} | {more_memory / memory:.1f}"
            yield f"| {name} | {size:,} and {10 * size:,} | {figures} |"


async def report(only=""):
    print(HEADING)
    async for row in measure(only):
        print(row, flush=True)
    print()
