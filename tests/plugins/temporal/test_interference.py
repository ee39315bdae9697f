"""What Temporal's own controls and mishaps, at a bad moment, do to a run."""

import asyncio
import logging

import pytest
from temporalio.client import WorkflowHandle, WorkflowUpdateFailedError
from temporalio.exceptions import ApplicationError

from goalward import Agent, NotFound, Status
from tests.core.kit import aim, models
from tests.core.store.processes import until
from tests.plugins.temporal.stores import platforms_on_a_new_queue

pytestmark = pytest.mark.temporal

In, Out = models("In Out")


class Held:
    """An agent whose one step waits for the test."""

    def __init__(self):
        self.began, self.ended, self.released = [], [], asyncio.Event()
        self.agent = Agent("held", [aim("end", [In], Out, self._wait)])

    async def _wait(self, _):
        self.began.append(1)
        try:
            await self.released.wait()
        finally:
            self.ended.append(1)
        return Out()

    async def start(self, platform, client):
        """Its run, the tree's workflow, and the workflow that has the step."""
        run = await platform.start(self.agent, In())
        await until(lambda: self.began)
        tree = client.get_workflow_handle(f"{platform.queue}/{run.id}")
        [child] = (await tree.describe()).raw_description.pending_children
        return run, tree, client.get_workflow_handle(child.workflow_id)


async def test_a_terminated_tree_is_gone_and_nobody_waits_for_it(client):
    async with platforms_on_a_new_queue()() as platform, asyncio.timeout(60):
        run, tree, _ = await (held := Held()).start(platform, client)
        waiting = asyncio.create_task(platform.wait(run.id))
        await tree.terminate()
        for call in (waiting, platform.cancel(run.id)):
            with pytest.raises(NotFound):
                await call
        with pytest.raises(NotFound, match="was terminated or pruned"):
            await platform.start(held.agent, In(), id=run.id)


@pytest.mark.parametrize("has_continued", [False, True])
async def test_terminating_a_tree_closes_its_child_and_stops_its_action(client, has_continued):
    async with platforms_on_a_new_queue(history_events=50)() as platform, asyncio.timeout(60):
        _, tree, child = await (held := Held()).start(platform, client)
        first = (await tree.describe()).run_id
        while has_continued and (await tree.describe()).run_id == first:
            await tree.signal("lose", args=[0, ""])
        await tree.terminate()
        await child.result()
        await until(lambda: held.ended)


async def test_cancelling_a_runs_workflow_leaves_its_step_alone(client):
    async with platforms_on_a_new_queue()() as platform, asyncio.timeout(60):
        run, _, child = await (held := Held()).start(platform, client)
        await child.cancel()
        held.released.set()
        assert (await platform.wait(run.id)).result == Out()
        await child.result()
    assert held.began == [1]


async def test_terminating_a_runs_workflow_fails_its_step_and_the_run_can_be_resumed(client):
    async with platforms_on_a_new_queue()() as platform, asyncio.timeout(60):
        run, _, child = await (held := Held()).start(platform, client)
        await child.terminate()
        run = await platform.wait(run.id)
        assert run.status is Status.FAILED
        assert "Its workflow was terminated" in run.explain()
        held.released.set()
        assert (await platform.resume(run.id)).result == Out()


async def test_a_step_that_outlives_its_workflow_logs_no_failure(client, caplog, monkeypatch):
    # With a log of runs to write, the worker would learn of the end before its heartbeat did.
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("temporalio.activity"), "handlers", [caplog.handler])
    caplog.set_level("DEBUG", "temporalio.activity")
    async with platforms_on_a_new_queue()() as platform, asyncio.timeout(60):
        _, tree, child = await Held().start(platform, client)
        await tree.terminate()
        await child.terminate()
        await until(lambda: "Completing" in caplog.text)
    assert {record.levelname for record in caplog.records} == {"DEBUG"}


async def test_a_record_that_a_worker_passed_over_is_sent_again(monkeypatch):
    execute = WorkflowHandle.execute_update

    async def pass_over(*_, **__):
        monkeypatch.setattr(WorkflowHandle, "execute_update", execute)
        raise WorkflowUpdateFailedError(ApplicationError("Not done.", type="UnprocessedUpdate"))

    monkeypatch.setattr(WorkflowHandle, "execute_update", pass_over)
    (held := Held()).released.set()
    async with platforms_on_a_new_queue()() as platform, asyncio.timeout(60):
        assert (await platform.run(held.agent, In())).result == Out()
    assert (held.began, WorkflowHandle.execute_update) == ([1], execute)
