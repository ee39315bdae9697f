"""Types and helpers that the tests of the patterns share."""

import asyncio

from goalward import Agent, Platform
from tests.core.kit import data_of, models

Topic, Draft, Review, Vote, Note, Report = models("Topic Draft Review Vote Note Report")


def under(planner, *steps, subagents=()):
    return Agent("Team", steps, planner=planner, subagents=subagents, read_only=True)


def errors(agent):
    return [finding.message for finding in Platform().check(agent) if finding.level == "error"]


def reasons(run):
    own = (e.data for e in run.events if e.kind == "decided" and e.run_id == run.id)
    return [data["reason"] for data in own if data["decision"] == "start"]


def started(run):
    return [data["step"] for data in data_of(run, "step_started")]


def meeting(size, body):
    """A body that returns only once `size` calls of it are under way together."""
    barrier = asyncio.Barrier(size)

    async def meet(*inputs):
        async with asyncio.timeout(20):
            await barrier.wait()
        return body(*inputs)

    return meet


def flaky(body, failures=1):
    left = [failures]

    def call(*inputs):
        left[0] -= 1
        if left[0] >= 0:
            raise OSError("not now")
        return body(*inputs)

    return call


async def never(*_):
    await asyncio.Event().wait()
