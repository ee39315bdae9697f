import os
import subprocess
import sys
from pathlib import Path

import pytest
from temporalio.client import Client

from goalward import Platform
from tests.plugins.temporal import orders
from tests.plugins.temporal.stores import SERVER, STORE, on_a_new_queue

REPOSITORY = Path(__file__).parents[3]


class Cluster:
    """`goalward` processes on a task queue of their own, and the log that their actions write."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.temporal = on_a_new_queue(heartbeat_timeout=3)

    @property
    def environment(self):
        own = {f"GOALWARD_TEMPORAL__{k.upper()}": str(v) for k, v in self.temporal.items()}
        places = {"ORDERS_FOLDER": str(self.folder), "PYTHONPATH": str(REPOSITORY)}
        return os.environ | own | places | {"GOALWARD_STORE": STORE}

    def start(self, *arguments):
        command = [sys.executable, "-m", "goalward", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        self.processes.append(
            subprocess.Popen(command, env=self.environment, cwd=self.folder, text=True, **pipes)
        )
        return self.processes[-1]

    def run(self, *arguments):
        process = self.start(*arguments)
        output, errors = process.communicate(timeout=120)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def workers(self, count, target=orders.__file__):
        started = [self.start("worker", target) for _ in range(count)]
        for worker in started:
            assert (line := worker.stderr.readline()).startswith("Working for"), line
        return started

    def platform(self):
        return Platform(agents=orders.AGENTS, store=STORE, settings={"temporal": self.temporal})

    def log(self):
        """The process, the order's number and the name of each action that has begun."""
        path = self.folder / "log"
        lines = map(str.split, path.read_text().splitlines()) if path.exists() else ()
        return [(int(pid), int(number), name) for pid, number, name in lines]

    def release(self):
        (self.folder / "released").touch()


@pytest.fixture
def cluster(tmp_path):
    yield (made := Cluster(tmp_path))
    for process in made.processes:
        process.kill()
        process.communicate()


@pytest.fixture
async def client():
    return await Client.connect(SERVER)
