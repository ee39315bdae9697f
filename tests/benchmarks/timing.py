"""Times contenders in turn, so that a busy spell on the machine falls on all of them."""

import gc
import time
from contextlib import AsyncExitStack
from statistics import median
from typing import NamedTuple

ROUNDS = 11


class Comparison(NamedTuple):
    """Seconds for Goalward and for a peer, and the speed-up that is aimed for."""

    what: str
    peer: str
    ours: float
    theirs: float
    target: float

    @property
    def ratio(self):
        return self.theirs / self.ours

    def __str__(self):
        verdict = "met" if self.ratio >= self.target else "missed"
        times = f"{duration(self.ours)} | {self.peer} | {duration(self.theirs)}"
        return f"| {self.what} | {times} | {self.ratio:.1f} | {self.target:g}, {verdict} |"


HEADING = "| | Goalward | Peer | Its time | Times as fast | Target |\n|---|--:|---|--:|--:|---|"


def duration(seconds):
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.2f} s"


async def medians(contenders, work, rounds=ROUNDS):
    """For each contender, the median seconds of `work(once)`, after one round to warm up."""
    async with AsyncExitStack() as stack:
        ready = {name: await stack.enter_async_context(each) for name, each in contenders.items()}
        times = {name: [] for name in ready}
        for _ in range(rounds + 1):
            for name, once in ready.items():
                gc.collect()
                began = time.perf_counter()
                await work(once)
                times[name].append(time.perf_counter() - began)
    return {name: median(taken[1:]) for name, taken in times.items()}


async def seconds_a_step(contenders, steps=2000, rounds=ROUNDS):
    """Runs each chain, one run after another, for as many steps in all."""

    async def work(once):
        taken = 0
        while taken < steps:
            taken += await once()
        assert taken == steps

    return {
        name: total / steps for name, total in (await medians(contenders, work, rounds)).items()
    }
