"""Callers and workers that are apart, on an engine that needs no server."""

import asyncio
import logging

import pytest

from goalward import Agent, GoalwardError, Platform, Status
from goalward.engines import Worker
from tests.core.engine.kept import DictEngine, kept_platform
from tests.core.kit import aim, models

In, Out = models("In Out")
ECHO = Agent("echo", [aim("end", [In], Out, lambda given: Out(n=given.n))])


async def test_a_worker_does_not_take_a_run_for_the_pruned_one_whose_id_it_has(monkeypatch):
    # With a log to write, the worker would see the first run to its end.
    monkeypatch.setattr(logging.root, "handlers", [])
    engine = DictEngine({})
    options = {"agents": [ECHO], "store": "dict://", "plugins": [engine]}
    async with Platform(**options) as working, Platform(**options) as caller:
        engine.worker = Worker(working)
        assert (await caller.run(ECHO, id="again")).status is Status.STUCK
        await engine.delete("again")
        assert (await caller.run(ECHO, In(n=5), id="again")).result == Out(n=5)


async def test_a_caller_that_loses_sight_of_a_new_run_is_told_its_id(monkeypatch):
    async def unanswered(*_):
        raise GoalwardError("No worker has answered.")

    async with kept_platform(keepers := {}) as platform:
        monkeypatch.setattr(DictEngine, "read", unanswered)
        monkeypatch.setattr(DictEngine, "_do", lambda *_: asyncio.sleep(0))
        with pytest.raises(GoalwardError) as failure:
            await platform.start(ECHO, In())
    [id] = keepers
    assert str(failure.value) == f"The run {id} has been started. No worker has answered."
