"""What the page knows of the agents whose code is loaded."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from goalward import DefinitionError, NotFound, Platform
from goalward.commands import Chart
from goalward.views import TreeView
from goalward_ui._layout import Layouts
from goalward_ui._wire import Asked

_RUNS_MEASURED = 1000


class Name(Asked):
    agent: str


class WhatIf(Name):
    known: list[str]
    failing: list[str] = []  # noqa: RUF012
    goal: str | None = None
    verdicts: dict[str, bool] = {}  # noqa: RUF012


class Agents:
    """Code doesn't change while it is loaded, so each agent is described once."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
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

    def defaults(self, name: str) -> dict[str, str]:
        """For each parameter to which all an agent's steps give one default, that default."""
        found = defaultdict(set)
        for node in self.described(name)["nodes"]:
            for taken in node.get("takes", ()):
                found[taken["name"]].add(taken["default"])
        return {key: each.pop() for key, each in found.items() if len(each) == 1 and all(each)}

    def prospects(self, tree: TreeView) -> dict[str, str | None]:
        """What keeps a run from going on in this process, or would make it go differently."""
        if tree.root.agent not in self.charts:
            return {"obstacle": not_loaded(tree.root.agent), "warning": None}
        had = tree.models
        names = {run.agent for run in tree.runs.values()} & self.charts.keys() if had else ()
        nodes = (node for name in sorted(names) for node in self.described(name)["nodes"])
        lost = [node["label"] for node in nodes if node.get("left_out") and node["model"] in had]
        warning = (
            f"The run had a model for {', '.join(lost)}. Here it would go on without, "
            "unless you start the page with --model."
        )
        return {"obstacle": None, "warning": warning if lost else None}

    async def listing(self, _: Asked) -> list[dict[str, Any]]:
        """Every agent in brief."""
        return [
            {
                **{key: agent[key] for key in ("name", "description", "planner", "goals")},
                "steps": sum(node["kind"] in ("action", "goal") for node in agent["nodes"]),
                "levels": [finding["level"] for finding in agent["findings"]],
            }
            for agent in map(self.described, sorted(self.charts, key=str.casefold))
        ]

    async def drawing(self, asked: Name) -> dict[str, Any]:
        """An agent, laid out."""
        return await self.layouts.placed(self.described(asked.agent))

    async def stats(self, asked: Name) -> dict[str, Any]:
        """What each step has cost, in the store's newest runs."""
        self.chart(asked.agent)
        found = await self._platform.stats(asked.agent, limit=_RUNS_MEASURED)
        steps = [asdict(step) | {"outcomes": [*step.outcomes.items()]} for step in found.values()]
        return {"steps": steps, "limit": _RUNS_MEASURED}

    async def what_if(self, asked: WhatIf) -> dict[str, Any]:
        """The cheapest plan under some suppositions."""
        return await self.chart(asked.agent).what_if(
            asked.known, asked.failing, goal=asked.goal, verdicts=asked.verdicts
        )


def not_loaded(agent: str) -> str:
    """What to do about an agent whose code is needed."""
    return f"The code of {agent} is not loaded. Start the page with its file: goalward ui TARGET"
