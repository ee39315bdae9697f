"""A server that forks its workers may have run an agent before it does."""

import os
import subprocess
import sys

import pytest

FORKING = """
import os, signal, goalward

@goalward.goal
async def double(n: int) -> int:
    return 2 * n

agent = goalward.Agent("Doubler", [double], planner="hybrid")
print(goalward.run(agent, {"n": 1}).result, flush=True)
if not os.fork():
    signal.alarm(30)  # So that a child that hangs doesn't outlive the test.
    print(goalward.run(agent, {"n": 2}).result, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_search(tmp_path):
    command = [sys.executable, "-c", FORKING]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    assert ran.stdout == "2\n4\n"
