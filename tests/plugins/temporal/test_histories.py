"""Today's workflows and kernel take up what each release recorded. This needs no server."""

import json
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from goalward import Status
from goalward.engines import Keeper
from goalward_temporal import _tree
from goalward_temporal._worker import WORKFLOWS
from tests.core.engine.kept import kept_platform
from tests.core.store.format_2 import write as banquets
from tests.plugins.temporal.histories.record import Claims, Policy

HISTORIES = sorted(Path(__file__).parent.glob("histories/*/*.json"))
STATUSES = {
    "waiting": "WAITING",
    "continued": "WAITING",
    "stuck": "STUCK",
    "completed": "COMPLETED",
}


async def replay(recorded):
    history = WorkflowHistory.from_json(recorded.pop("id"), recorded)
    replayer = Replayer(workflows=WORKFLOWS, workflow_runner=UnsandboxedWorkflowRunner())
    await replayer.replay_workflow(history)


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: f"{path.parent.name}-{path.stem}")
async def test_it_replays_and_its_run_goes_on(path, monkeypatch):
    keepers = []
    monkeypatch.setattr(_tree, "Keeper", lambda *a: keepers.append(Keeper(*a)) or keepers[-1])
    await replay(json.loads(path.read_text()))
    if path.stem == "steps":
        assert keepers == []
        return
    id = keepers[0].summary.id
    async with kept_platform({id: keepers[0]}, agents=[Claims, banquets.Banquet]) as platform:
        if id in banquets.IDS:
            await banquets.finish(platform, id)
            return
        run = await platform.get(id)
        assert run.status == STATUSES[path.stem]
        if run.status is Status.STUCK:
            run = await platform.resume(id, Policy(9))
        for question in run.questions:
            run = await platform.answer(question.id, True)
    assert (run.result, run.actions) == ("paid 5", ["look_up", "ask", "Payments", "close"])


async def test_a_workflow_that_departs_from_a_history_is_caught(monkeypatch):
    monkeypatch.setattr(Keeper, "take_jobs", lambda _: ([], []))
    with pytest.raises(Exception, match="Nondeterminism"):
        await replay(json.loads(HISTORIES[0].read_text()))
