"""Workers that share nothing but the server keep to one budget."""

import pytest

from goalward import Budget, Status
from tests.core.engine.test_reservations import MANY, Metered, on
from tests.plugins.temporal.stores import platforms_on_a_new_queue

pytestmark = pytest.mark.temporal


async def test_two_workers_overshoot_by_one_call_at_most():
    new_platform, models = platforms_on_a_new_queue(slots=3), [Metered(), Metered()]
    async with on(new_platform, models[0]) as platform, on(new_platform, models[1]):
        # The server shares out the jobs, and in some runs one worker gets them all.
        runs = [await platform.run(MANY, budget=Budget(usd=6.5)) for _ in range(3)]
    assert [(run.status, run.usage.usd) for run in runs] == [(Status.OVER_BUDGET, 7)] * 3
    assert sum(len(model.prompts) for model in models) == 21
