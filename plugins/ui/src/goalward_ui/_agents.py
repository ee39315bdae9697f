"""What the page knows of the agents whose code is loaded."""

from typing import Any

from goalward import DefinitionError, NotFound, Platform
from goalward.commands import Chart
from goalward_ui._layout import Layouts
from goalward_ui._wire import Asked, for_form


class Name(Asked):
    agent: str


class Subject(Name):
    subject: str | None = None


class WhatIf(Name):
    known: list[str]
    failing: list[str] = []  # noqa: RUF012
    goal: str | None = None
    verdicts: dict[str, bool] = {}  # noqa: RUF012


class Agents:
    """Code doesn't change while it is loaded, so each agent is described once."""

    def __init__(self, platform: Platform) -> None:
        self.charts, self.layouts = Chart.of(platform), Layouts()
        self._described: dict[str, dict[str, Any]] = {}

    def chart(self, name: str) -> Chart:
        """An agent's chart, or an error that says how to load it."""
        if name not in self.charts:
            raise NotFound(not_loaded(name))
        return self.charts[name]

    def described(self, name: str) -> dict[str, Any]:
        """An agent as JSON. One that is wrongly declared has only the finding that says so."""
        if name not in self._described:
            try:
                self._described[name] = self.chart(name).to_dict()
            except DefinitionError as error:
                self._described[name] = {
                    "name": name,
                    "description": "",
                    "planner": "",
                    "goals": {},
                    "nodes": [],
                    "edges": [],
                    "findings": [{"level": "error", "message": str(error), "about": []}],
                }
        return self._described[name]

    async def listing(self, _: Asked) -> list[dict[str, Any]]:
        """Every agent in brief."""
        return [
            {
                **{key: agent[key] for key in ("name", "description", "planner", "goals")},
                "steps": sum(node["kind"] in ("action", "goal") for node in agent["nodes"]),
                "levels": [finding["level"] for finding in agent["findings"]],
            }
            for agent in map(self.described, self.charts)
        ]

    async def drawing(self, asked: Name) -> dict[str, Any]:
        """An agent, laid out."""
        return await self.layouts.placed(self.described(asked.agent))

    async def schema(self, asked: Subject) -> Any:
        """The form for a goal's inputs, or for one value."""
        return for_form(self.chart(asked.agent).input_schema(asked.subject))

    async def what_if(self, asked: WhatIf) -> dict[str, Any]:
        """The cheapest plan under some suppositions."""
        return await self.chart(asked.agent).what_if(
            asked.known, asked.failing, goal=asked.goal, verdicts=asked.verdicts
        )


def not_loaded(agent: str) -> str:
    """What to do about an agent whose code is needed."""
    return f"The code of {agent} is not loaded. Start the page with its file: goalward ui TARGET"
