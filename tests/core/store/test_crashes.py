"""Kills at random moments, and cuts at every write. CRASH_KILLS=200 gives the full test."""

import asyncio
import os
import random
import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing

from goalward import Agent, Platform, Status
from tests.core.kit import aim, models, step
from tests.core.store.refunds import RESULT, Log, see_through

KILLS = int(os.environ.get("CRASH_KILLS", "20"))


async def journal(store, copy):
    """Read from a copy, so that the next process finds the files as the kill left them."""
    shutil.rmtree(copy, ignore_errors=True)
    if not store.exists():
        return []
    shutil.copytree(store.parent, copy)
    async with Platform(store=copy / store.name) as platform:
        return [event for run in await platform.runs() for event in run.events]


def recorded(events):
    """The log's line for each thing that these events say is over and done with."""
    lines = []
    for event in events:
        data = event.data
        if event.kind == "step_finished":
            lines.append(f"step {data['step']}")
        elif event.kind == "model_called":
            lines.append(f"model {data['messages'][-1]['content']}")
        elif event.kind == "tool_called":
            lines.append(f"tool {data['tool']}")
        elif event.kind == "once_called":
            lines.append(f"once {data['name']}")
        elif event.kind == "question_answered":
            lines.append(f"asked {data['question']}")
    return lines


def handed_over(events):
    """Steps that have returned a question or a child, and whose code is therefore over too."""
    steps = {e.data["attempt"]: e.data["step"] for e in events if e.kind == "step_started"}
    forms = [e.data["scope"] for e in events if e.data.get("kind") == "form"]
    over = [f"step {steps[scope]}" for scope in forms]
    return over + ["step hand_over"] * any(e.path[-1] == "Billing" for e in events)


def check(cuts, events, lines):
    """Each cut is the journal and the log as a crash left them."""
    for stored, logged in cuts:
        assert events[: len(stored)] == stored
        assert set(recorded(stored) + handed_over(stored)).isdisjoint(lines[len(logged) :])
        for line in logged:
            assert not line.startswith("answered") or f"asked {line[9:]}" in recorded(stored)
    done = Counter(recorded(events))
    asked = [event.data for event in events if event.kind == "question_asked"]
    doubts = sum(question["kind"] == "doubt" for question in asked)
    assert (set(done.values()), len(done) - len(asked), len(asked) - doubts) == ({1}, 15, 3)
    assert set(done) <= set(lines)
    return doubts


async def test_a_run_survives_kills_at_random_moments(tmp_path, processes):
    def start(name):
        process = processes.start(
            see_through, tmp_path / name / "runs.db", tmp_path / f"{name}.log"
        )
        assert process.hear() == "ready"
        return process

    whole = start("whole")
    began = time.perf_counter()
    assert whole.hear() == RESULT
    lines_in_all = len(Log(tmp_path / "whole.log").lines)
    seconds_a_line = (time.perf_counter() - began) / lines_in_all

    dice, kills, runs, doubts, places = random.Random(5), 0, 0, 0, set()
    while kills < KILLS:
        runs += 1
        store, log, cuts = tmp_path / f"{runs}" / "runs.db", Log(tmp_path / f"{runs}.log"), []
        # A moment is some progress and then a delay, so a busy machine doesn't bunch them up.
        for progress in sorted(dice.randrange(lines_in_all) for _ in range(min(3, KILLS - kills))):
            process, delay = start(f"{runs}"), dice.uniform(0, 2 * seconds_a_line)
            while len(log.lines) < progress and not process.speaks_within(0.0005):
                pass
            process.speaks_within(delay)
            process.kill()
            stored = await journal(store, tmp_path / "copy")
            cuts.append((stored, log.lines))
            if "step close" in recorded(stored):
                break
            kills += 1
            places.add(len(stored))
        assert start(f"{runs}").hear() == RESULT
        asked = check(cuts, await journal(store, tmp_path / "copy"), log.lines)
        assert 1 <= log.lines.count("step pay") <= 1 + asked
        doubts += asked
        processes.end()
    print(f"{kills} kills in {runs} runs, at {len(places)} journal lengths; {doubts} doubts")
    assert len(places) >= min(KILLS // 4, 20)


async def test_a_cut_at_each_write_repeats_nothing_that_was_finished(tmp_path, monkeypatch):
    cuts, connect = [], sqlite3.connect
    whole = tmp_path / "whole" / "runs.db"

    def keep_a_copy(statement):
        if statement == "BEGIN IMMEDIATE":
            cuts.append(tmp_path / f"{len(cuts)}" / "runs.db")
            cuts[-1].parent.mkdir()
            with closing(connect(whole)) as source, closing(connect(cuts[-1])) as copy:
                source.backup(copy)

    def watched(path, **options):
        database = connect(path, **options)
        if path == whole:
            database.set_trace_callback(keep_a_copy)
        return database

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert await see_through(None, whole, tmp_path / "whole.log") == RESULT
    assert len(cuts) > 15

    async def go_on(store):
        log, copy = Log(f"{store.parent}.log"), store.parent.with_suffix(".copy")
        stored = await journal(store, copy)
        assert await see_through(None, store, f"{store.parent}.log") == RESULT
        # The log starts afresh, so what was done before the cut is put in front of it.
        before = recorded(stored) + handed_over(stored)
        doubts = check([(stored, before)], await journal(store, copy), before + log.lines)
        begun = {e.data["scope"].removesuffix("#1") for e in stored if e.kind == "step_entered"}
        unended = {step for step in begun if f"step {step}" not in before}
        is_within_once = stored[-1:] and stored[-1].kind == "call_entered"
        assert doubts == len(unended) + bool(is_within_once)
        return doubts

    assert any(await asyncio.gather(*map(go_on, cuts)))


async def test_cancelling_a_run_that_was_cut_off_within_its_payment_undoes_nothing(restart):
    Booking, Receipt = models("Booking Receipt")
    released, paying = [], asyncio.Event()

    async def pay(_):
        paying.set()
        await asyncio.Event().wait()

    def release(booking: Booking) -> None:
        released.append(booking)

    book = step("book", [], Booking, undo=release)
    agent = Agent("Trip", [book, aim("pay", [Booking], Receipt, pay, at_most_once=True)])
    async with restart(agent) as platform:
        await platform.start(agent, id="r")
        await paying.wait()

    async with restart(agent) as platform:
        run = await platform.cancel("r")
        assert (run.status, released) == (Status.CANCELLED, [])
        assert "Held, as pay may have taken effect" in run.explain()

        await platform.cancel("r")
        assert len(released) == 1
