"""Several real processes on one store."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from goalward import Status
from tests.core.kit import data_of
from tests.core.store import workers
from tests.core.store.processes import PATIENCE, until
from tests.core.store.refunds import Log
from tests.core.store.workers import In, Out, held, nested


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "log")


@pytest.fixture
def drive(processes, store, tmp_path):
    def start(**options):
        driver = processes.start(workers.drive_held, store, tmp_path / "log", options)
        assert driver.hear() == "going"
        return driver

    return start


def quick(log, **options):
    return held(log, lambda: asyncio.sleep(0), **options)


@pytest.mark.parametrize("depth", [0, 1, 2])
async def test_a_wait_outlives_its_process(processes, restart, store, tmp_path, log, depth):
    first = processes.start(workers.run_nested, store, tmp_path / "log", depth)
    assert first.hear() is Status.WAITING
    async with restart(*nested(log, depth)) as platform:
        [question] = await platform.questions()
        assert (await platform.get("r")).questions == [question]
        run = await platform.answer(question.id, True)
    assert (run.result, log.lines) == (Out(n=1), ["reserve", "pay"])
    assert [stop["status"] for stop in data_of(run, "run_stopped")[depth + 1 :]] == [
        "COMPLETED"
    ] * (depth + 1)


async def test_a_run_that_another_drives_is_answered_watched_and_left_to_it(drive, restart, log):
    driver, own = drive(), []

    async def watch():
        return [event async for event in platform.events("r")]

    async with restart(held(log, lambda: own.append("drove"))) as platform:
        watching, waiting = asyncio.create_task(watch()), asyncio.create_task(platform.wait("r"))
        assert (await platform.start("held", In(), id="r")).status is Status.RUNNING
        [question] = (await platform.resume("r", wait=False)).questions
        assert (await platform.answer(question.id, True, wait=False)).questions == []
        assert not waiting.done()
        driver.tell()
        run = await waiting
        assert (run.result, await watching, driver.hear()) == (Out(), run.events, run.status)
    assert (log.lines, own, data_of(run, "run_resumed")) == (["slow", "approved"], [], [])


async def test_an_answer_is_posted_again_if_it_was_taken_and_lost(drive, restart, store):
    drive()
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.executescript(
            """CREATE TABLE lost (request);
               CREATE TRIGGER lose_one AFTER INSERT ON requests
               WHEN NOT EXISTS (SELECT * FROM lost)
               BEGIN INSERT INTO lost VALUES (new.request); DELETE FROM requests; END"""
        )
        async with restart() as platform, asyncio.timeout(PATIENCE):
            assert (await platform.answer("r~q1", True, wait=False)).questions == []
        assert database.execute("SELECT count(*) FROM lost").fetchone() == (1,)


@pytest.mark.parametrize("is_alive", [True, False])
async def test_cancelling_needs_neither_the_code_nor_the_driver(drive, restart, is_alive):
    driver = drive()
    if not is_alive:
        driver.kill()
    async with restart() as platform:
        assert (await platform.cancel("r")).status is Status.CANCELLED
        assert await platform.questions() == []
    assert not is_alive or driver.hear() is Status.CANCELLED


@pytest.mark.parametrize("how", ["run", "resume", "answer"])
async def test_a_dead_process_is_taken_over_at_once(drive, restart, log, how):
    drive().kill()
    async with restart(quick(log)) as platform:
        [question] = await platform.questions()
        if how != "answer":
            going = platform.run("held", In(), id="r") if how == "run" else platform.resume("r")
            assert (await going).questions == [question]
        assert (await platform.answer(question.id, True)).result == Out()
    assert sorted(log.lines) == ["approved", "slow", "slow"]


async def test_a_waiter_takes_over_if_it_has_the_agent(drive, restart, log):
    driver = drive()
    async with restart(quick(log)) as platform, restart() as onlooker:
        await platform.start("held", In(), id="r")
        driver.kill()
        assert (await onlooker.wait("r")).status is Status.RUNNING
        assert (await platform.wait("r")).status is Status.WAITING


async def test_a_killed_at_most_once_action_asks(drive, restart, log):
    drive(at_most_once=True).kill()
    async with restart(quick(log, at_most_once=True)) as platform:
        [doubt] = [q for q in (await platform.resume("r")).questions if q.kind == "doubt"]
        run = await platform.answer(doubt.id, False)
    assert ("slow was cut off" in doubt.message, run.status) == (True, Status.DECLINED)
    assert log.lines == ["slow"]


def race(rivals, question):
    for rival in rivals:
        rival.tell(question)
    ends = [rival.hear() for rival in rivals]
    assert sorted(ends) == ["lost", "won"]
    return ends[0] == "won"


async def test_of_two_that_answer_together_exactly_one_wins(
    processes, drive, restart, store, tmp_path, log
):
    rivals = [
        processes.start(workers.answer_on_cue, store, tmp_path / "log", value)
        for value in (True, False)
    ]
    assert [rival.hear() for rival in rivals] == ["ready"] * 2
    async with restart(*nested(log, 0)) as platform:
        approvals = 0
        for _ in range(10):
            waiting = await platform.run("level0", In())
            approvals += (approved := race(rivals, waiting.questions[0].id))
            [answer] = data_of(await platform.get(waiting.id), "question_answered")
            assert (answer["accepted"], answer["by"]) == (approved, str(approved))
        assert log.lines.count("pay") == approvals

        drive()
        approved = race(rivals, "r~q1")
        [answer] = data_of(await platform.get("r"), "question_answered")
        assert answer["accepted"] is approved


async def test_many_create_one_store_and_start_one_run_together(
    processes, restart, store, tmp_path, log
):
    many = [
        processes.start(workers.start_on_cue, store, tmp_path / "log", f"{n}") for n in range(8)
    ]
    assert {each.hear() for each in many} == {"ready"}
    for each in many:
        each.tell()
    assert [each.hear() for each in many] == [[Status.WAITING] * 2] * 8
    async with restart() as platform:
        assert len(await platform.runs()) == log.lines.count("reserve") == 9


async def test_a_waiting_run_has_no_task_or_thread(restart, log):
    async with restart(*nested(log, 1)) as platform:
        tasks = asyncio.all_tasks()
        await platform.run("level1", In())
        threads = threading.active_count()
        await asyncio.gather(*(platform.run("level1", In()) for _ in range(30)))
        await until(lambda: asyncio.all_tasks() == tasks)
        assert threading.active_count() <= threads
        assert len(await platform.questions()) == 31
