"""What arrives just as a tree continues as new, against a stand-in for the SDK's event loop."""

import asyncio
import zlib
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from pydantic_core import to_json

from goalward import Agent, Status
from goalward.engines import Keeper
from goalward_temporal import _contract, _tree
from tests.core.engine.kept import kept_platform
from tests.core.kit import aim, models

In, Out = models("In Out")


class Continued(Exception):
    pass


class Workflow:
    """Its history grows too long at once. Like the SDK's, a wait always lets other tasks run."""

    reason = None

    def __init__(self):
        self.lengths = iter([0])

    def info(self):
        return SimpleNamespace(
            workflow_id="queue/run",
            workflow_start_time=self.now(),
            get_current_history_length=lambda: next(self.lengths, 10_000),
            get_current_history_size=lambda: 0,
            is_continue_as_new_suggested=lambda: False,
        )

    def patched(self, _):
        return True

    def now(self):
        return datetime.now(UTC)

    def cancellation_reason(self):
        return self.reason

    def upsert_search_attributes(self, _):
        pass

    async def wait_condition(self, holds):
        await asyncio.sleep(0)
        await asyncio.wait_for(self._poll(holds), 30)

    async def _poll(self, holds):
        while not holds():  # noqa: ASYNC110
            await asyncio.sleep(0)

    def continue_as_new(self, args):
        _, state, _, page = args
        keeper = Keeper(_contract.LARGEST_EVENT, _contract.LARGEST_JOURNAL)
        keeper.restore(zlib.decompress(state))
        keeper.load(zlib.decompress(page))
        raise Continued(keeper.summary.status)


@pytest.fixture
async def tree(monkeypatch):
    """A new tree's workflow, whose first job is to ask the planner."""
    async with kept_platform({}) as platform:
        first = (await platform.run(Agent("a", [aim("end", [In], Out)]), In())).events[0]
    arguments = (
        _contract.Policy(10, 5, 50),
        to_json({"change": [first.run_id, first.kind, first.data], "after": 0}),
        None,
        b"",
    )
    monkeypatch.setattr(_tree, "workflow", sdk := Workflow())
    workflow = _tree.TreeWorkflow(*arguments)
    return SimpleNamespace(sdk=sdk, lose=workflow.lose, run=lambda: workflow.run(*arguments))


async def test_a_signal_that_a_job_is_lost_is_carried_over(tree):
    tree.lose(1, "Its worker died.")
    with pytest.raises(Continued) as continued:
        await tree.run()
    assert continued.value.args == (Status.FAILED,)


async def test_a_cancellation_ends_the_run_instead(tree):
    tree.sdk.reason = ""
    assert await tree.run() == "CANCELLED"
