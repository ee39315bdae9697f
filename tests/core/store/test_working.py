"""`goalward worker` on SQLite, in real processes."""

import asyncio
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from goalward import Platform, Status
from tests.conftest import REPOSITORY
from tests.core.store import sleepers
from tests.core.store.processes import until

WORKER = [sys.executable, "-m", "goalward", "worker", sleepers.__file__, "--store"]


@contextmanager
def worker(folder):
    command = [*WORKER, folder / "runs.db"]
    with subprocess.Popen(command, cwd=REPOSITORY, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline().startswith("Working for")
            yield process
        finally:
            process.kill()


def notes(folder):
    return sorted((folder / "notes").read_text().split()) if (folder / "notes").exists() else []


async def test_several_workers_fire_each_timer_once(tmp_path):
    async with Platform(store=tmp_path / "runs.db") as platform:
        with ExitStack() as stack:
            for _ in range(3):
                stack.enter_context(worker(tmp_path))
            jobs = [sleepers.Job(folder=str(tmp_path), name=f"{n:02}") for n in range(40)]
            runs = await asyncio.gather(*(platform.run(sleepers.Nap, job) for job in jobs))
            await until(lambda: len(notes(tmp_path)) >= len(jobs))
            runs = [await platform.wait(run.id) for run in runs]
    assert notes(tmp_path) == [job.name for job in jobs]
    assert {sum(e.kind == "deadline_passed" for e in run.events) for run in runs} == {1}


async def test_a_run_that_kills_its_worker_is_stopped_and_says_so(tmp_path):
    async with Platform(store=tmp_path / "runs.db") as platform:
        run = await platform.run(sleepers.Bomb, sleepers.Job(folder=str(tmp_path), name="boom"))
        for _ in range(5):
            with worker(tmp_path) as process:
                assert await asyncio.to_thread(process.wait, 60) == 9
        with worker(tmp_path):
            while (run := await platform.get(run.id)).status is Status.RUNNING:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    assert (run.status, notes(tmp_path)) == (Status.FAILED, ["boom"] * 5)
    assert "Its process died 5 times" in run.explain()
