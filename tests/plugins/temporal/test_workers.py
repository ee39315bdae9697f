"""Real worker processes, which are killed, frozen and stopped."""

import asyncio
import signal
from collections import Counter

import pytest

from goalward import Agent, GoalwardError, Status
from tests.core.kit import aim
from tests.core.store.processes import until
from tests.plugins.temporal.orders import Flaky, Order, Poison, Receipt, Shop, Till

pytestmark = pytest.mark.temporal


async def test_fifty_runs_outlive_one_of_two_workers(cluster):
    cluster.temporal["heartbeat_timeout"] = 6
    workers = cluster.workers(2)
    async with cluster.platform() as platform:
        runs = [await platform.start(Shop, Order(number)) for number in range(50)]
        waiting = await asyncio.gather(*(platform.wait(run.id) for run in runs[::3]))
        assert {run.status for run in waiting} == {Status.WAITING}
        await until(lambda: len({n for _, n, name in cluster.log() if name == "pack"}) == 33)
        held = Counter(pid for pid, _, name in cluster.log() if name == "pack")
        doomed = max(workers, key=lambda worker: held[worker.pid])
        doomed.kill()
        cluster.release()
        answers = (platform.answer(run.questions[0].id, True) for run in waiting)
        await asyncio.gather(*answers)
        ended = await asyncio.gather(*(platform.wait(run.id) for run in runs))
    assert [run.result for run in ended] == [Receipt(number) for number in range(50)]
    assert {tuple(run.actions) for run in ended} == {("reserve", "Warehouse", "send")}
    counts = Counter((number, name) for _, number, name in cluster.log())
    assert [counts[n, name] for n in range(50) for name in ("reserve", "label", "send")] == [
        1
    ] * 150
    assert sum(counts[n, "pack"] > 1 for n in range(50)) >= held[doomed.pid] > 0


async def test_a_frozen_worker_is_shut_out_and_its_payment_is_not_repeated(cluster):
    [frozen] = cluster.workers(1)
    async with cluster.platform() as platform:
        run = await platform.start(Till, Order(1))
        await until(cluster.log)
        cluster.workers(1)
        frozen.send_signal(signal.SIGSTOP)
        [doubt] = (await platform.wait(run.id)).questions
        assert (doubt.kind, len(cluster.log())) == ("doubt", 1)
        cluster.release()
        frozen.send_signal(signal.SIGCONT)
        run = await platform.answer(doubt.id, False)
    assert (run.status, run.actions, len(cluster.log())) == (Status.DECLINED, [], 1)


async def test_a_step_that_kills_its_worker_gets_only_so_many_attempts(cluster):
    cluster.temporal["attempts"] = 2
    cluster.workers(3)
    async with cluster.platform() as platform:
        run = await platform.run(Poison, Order(1))
    assert (run.status, len(cluster.log())) == (Status.FAILED, 2)
    assert "No worker got through it in 2 attempts. In the last, its worker died" in run.explain()


async def test_another_worker_goes_on_with_the_tries_that_are_left(cluster):
    [first] = cluster.workers(1)
    async with cluster.platform() as platform:
        run = await platform.start(Flaky, Order(1))
        await until(lambda: len(cluster.log()) == 2)
        cluster.workers(1)
        first.kill()
        run = await platform.wait(run.id)
    # One try failed and one was cut off, so two were left.
    assert (run.status, len(cluster.log())) == (Status.FAILED, 4)


async def test_a_worker_that_is_told_to_stop_lets_its_steps_end(cluster):
    cluster.temporal["grace"] = 60
    [worker] = cluster.workers(1)
    async with cluster.platform() as platform:
        run = await platform.start(Till, Order(1))
        await until(cluster.log)
        cluster.workers(1)
        worker.terminate()
        assert "Letting the steps under way end" in worker.stderr.readline()
        cluster.release()
        assert (await platform.wait(run.id)).result == Receipt(1)
    assert (worker.wait(60), len(cluster.log())) == (0, 1)


async def test_so_does_the_last_worker_and_their_results_are_kept(cluster):
    cluster.temporal["grace"] = 60
    [worker] = cluster.workers(1)
    async with cluster.platform() as platform:
        run = await platform.start(Till, Order(1))
        await until(cluster.log)
        worker.terminate()
        assert "Letting the steps under way end" in worker.stderr.readline()
        await asyncio.sleep(1)  # It has stopped asking for work.
        cluster.release()
        assert await asyncio.to_thread(worker.wait, 90) == 0
        cluster.workers(1)
        assert (await platform.wait(run.id)).result == Receipt(1)
    assert len(cluster.log()) == 1


async def test_a_worker_without_the_agent_says_so(cluster):
    cluster.temporal["attempts"] = 2
    cluster.workers(1)
    async with cluster.platform() as platform:
        run = await platform.run(Agent("Stranger", [aim("end", [Order], Receipt)]), Order(1))
    assert run.status is Status.FAILED
    assert "no agent named Stranger" in run.explain()


async def test_with_no_worker_nothing_is_started(cluster):
    cluster.temporal["patience"] = 0.5
    async with cluster.platform() as platform:
        with pytest.raises(GoalwardError, match="Start one with `goalward worker TARGET`"):
            await platform.run(Till, Order(1))
        assert await platform.runs() == []
