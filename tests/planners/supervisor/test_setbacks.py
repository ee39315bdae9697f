"""A poor brief, and a model that can't exist."""

import pytest

from goalward import Agent, Platform, Subagent, UserInput
from goalward.testing import ScriptedModel
from goalward_supervisor import Assignment, Choice, Supervisor
from tests.core.kit import aim, models

Note, Out = models("Note Out")
SEARCH = Agent(
    "search",
    [aim("find", [UserInput], Note | None, lambda text: Note() if text.content == "ok" else None)],
)


def desk(planner):
    return Agent(
        "desk", [aim("end", [Note], Out)], planner=planner, subagents=[Subagent(SEARCH, max_runs=2)]
    )


@pytest.mark.parametrize(
    ("briefs", "status"), [(["bad", "ok"], "COMPLETED"), (["bad", "worse", "ok"], "STUCK")]
)
async def test_a_worker_gets_another_brief_while_it_has_runs_left(briefs, status):
    replies = [Choice(steps=[Assignment(name="search", brief=brief)]) for brief in briefs]
    async with Platform(
        models={"default": ScriptedModel(*replies, Choice(steps=[Assignment(name="end")]))}
    ) as platform:
        run = await platform.run(desk("supervisor"))
    assert (run.status, len(run.children)) == (status, 2)


@pytest.mark.parametrize(
    ("model", "says"), [("nope:x", "no provider named nope"), ("smrt", 'role "smrt"')]
)
def test_check_reports_a_model_that_is_not_there(model, says):
    assert says in Platform().check(desk(Supervisor(model=model)))[0].message
