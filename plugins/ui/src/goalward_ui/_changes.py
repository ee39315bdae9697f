"""What a person can do to runs from the page. Each returns once the change is recorded."""

import getpass
from math import inf
from typing import Any

from goalward import Budget, NotFound, Platform, Run
from goalward_ui._agents import Agents
from goalward_ui._runs import Id
from goalward_ui._wire import Asked


class Start(Asked):
    agent: str
    goal: str | None = None
    arguments: dict[str, Any]


class Answer(Id):
    value: Any = None
    decline: bool = False


class Limits(Asked):
    actions: int | None = None
    tokens: int | None = None
    usd: float | None = None
    seconds: float | None = None
    depth: int = Budget().depth


class Resume(Id):
    inputs: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    budget: Limits | None = None


class Changes:
    """A run that is started, answered or resumed here goes on in this process."""

    def __init__(self, platform: Platform, agents: Agents) -> None:
        self._platform, self._agents = platform, agents

    async def start(self, asked: Start) -> dict[str, str]:
        """Start a run from a filled form."""
        inputs = self._agents.chart(asked.agent).inputs(asked.goal, asked.arguments)
        return _brief(await self._platform.start(asked.agent, *inputs, goal=asked.goal))

    async def answer(self, asked: Answer) -> dict[str, str]:
        """Answer a question, in the name of the user who started the page."""
        run = await self._platform.get(asked.id.partition("~")[0])
        by = _login_name()
        try:
            if asked.decline:
                run = await self._platform.decline(asked.id, by=by, wait=False)
            else:
                run = await self._platform.answer(asked.id, asked.value, by=by, wait=False)
        except NotFound:
            # If it is the code that is missing, this says what to do.
            self._agents.chart(run.agent)
            raise
        return _brief(run)

    async def resume(self, asked: Resume) -> dict[str, str]:
        """Resume a run, with a filled form for each value node in `inputs`."""
        chart = self._agents.chart((await self._platform.get(asked.id)).agent)
        inputs = [i for node, filled in asked.inputs.items() for i in chart.inputs(node, filled)]
        limits = asked.budget.model_dump() if asked.budget else {}
        totals: dict[str, Any] = {name: inf if n is None else n for name, n in limits.items()}
        budget = Budget(**totals) if totals else None
        return _brief(await self._platform.resume(asked.id, *inputs, budget=budget, wait=False))

    async def cancel(self, asked: Id) -> dict[str, str]:
        """Cancel a run. That needs none of its code."""
        return _brief(await self._platform.cancel(asked.id))


def _brief(run: Run[Any]) -> dict[str, str]:
    return {"id": run.id, "status": run.status}


def _login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None
