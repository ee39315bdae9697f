import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from goalward import Agent, Context, goal

FORKS = """
import os, signal, goalward
from tests.core.kit import aim, models, step

@goalward.action(output="n")
def plain() -> int:
    return 1

def result(width):
    parts = models(" ".join(f"P{n}" for n in range(width)))
    needs = {"n": int} | {part.__name__: part for part in parts}
    end = aim("end", needs, int, lambda n, *_: n)
    steps = [plain, *(step(p.__name__, [], p) for p in parts), end]
    return goalward.run(goalward.Agent("a", steps)).result

result(20)
if os.fork() == 0:
    signal.alarm(30)
    os._exit(6 + result(21))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_runs_plain_actions_and_searches():
    done = subprocess.run([sys.executable, "-c", FORKS], capture_output=True, text=True, check=True)
    assert done.stdout == "7\n"


async def test_nothing_is_lost_of_an_action_that_ends_before_it_is_awaited(platform, monkeypatch):
    submit = ThreadPoolExecutor.submit
    monkeypatch.setattr(ThreadPoolExecutor, "submit", lambda *a: wait([submit(*a)]).done.pop())

    @goal
    def quick(ctx: Context) -> int:
        ctx.bind("seen", 1)
        ctx.progress("done")
        return 1

    kinds = [event.kind for event in (await platform.run(Agent("a", [quick]))).events]
    assert kinds[3:6] == ["bound", "progress", "step_finished"]


async def test_actions_that_timed_out_leave_threads_for_other_runs(platform):
    release = threading.Event()

    @goal(timeout=0.01)
    def hang() -> bool:
        return release.wait()

    @goal
    def quick() -> int:
        return 1

    try:
        for _ in range(3):
            await asyncio.gather(*(platform.run(Agent("a", [hang])) for _ in range(100)))
        async with asyncio.timeout(30):
            assert (await platform.run(Agent("b", [quick]))).result == 1
    finally:
        release.set()
