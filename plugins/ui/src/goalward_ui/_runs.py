"""Reads runs. Nothing here changes a run, or takes one over."""

from time import monotonic
from typing import Any, Literal

from pydantic import Field

from goalward import NotFound, Platform, Status
from goalward_ui._agents import Agents
from goalward_ui._resuming import refused_steps, spending
from goalward_ui._sketch import causes_in, sketch
from goalward_ui._trees import Trees
from goalward_ui._wire import Asked, Id

_PAGE = 50
_SECONDS_NAMES_ARE_KEPT = 60


class Filter(Asked):
    status: Status | Literal["CUT_OFF"] | None = None
    agent: str = ""
    prefix: str = ""
    page: int = Field(1, ge=1, le=10**9)


class Picture(Id):
    """With `only_used`, the graph has just what the run has done and planned."""

    only_used: bool = False


class Runs:
    """The list, and what a run's page needs besides the view."""

    def __init__(self, platform: Platform, agents: Agents, trees: Trees) -> None:
        self._platform, self._agents, self._trees = platform, agents, trees
        self._names, self._names_until = set(agents.charts), 0.0

    async def page(self, asked: Filter) -> dict[str, Any]:
        """One page of the root runs, newest first, and the names of the `agents` that have any."""
        await self._learn_names()
        agent, prefix = self._name_for(asked.agent.strip()), asked.prefix.strip()
        first = (asked.page - 1) * _PAGE
        if asked.status == "CUT_OFF":
            running = await self._platform.summaries(Status.RUNNING, agent=agent, prefix=prefix)
            found = [run for run in running if run.is_cut_off][first:]
        else:
            found = await self._platform.summaries(
                asked.status, agent=agent, prefix=prefix, offset=first, limit=_PAGE + 1
            )
        return {
            "runs": [run._asdict() for run in found[:_PAGE]],
            "has_more": len(found) > _PAGE,
            "agents": sorted(self._names, key=str.casefold),
        }

    async def picture(self, asked: Picture) -> dict[str, Any]:
        """A run's graph, and what has stopped it."""
        tree = await self._trees.of(asked.id)
        if (run := tree.runs.get(asked.id)) is None:
            raise NotFound(f"There is no run {asked.id}.")
        graph, is_whole = sketch(run), False
        if run.agent in self._agents.charts and not asked.only_used:
            whole = self._agents.described(run.agent)
            # The code may have changed since the run.
            used = {node["id"] for node in graph["nodes"] if node["kind"] != "value"}
            if is_whole := bool(whole["nodes"]) and used <= {n["id"] for n in whole["nodes"]}:
                graph = {"nodes": whole["nodes"], "edges": whole["edges"]}
        picture = {"causes": causes_in(run), "refused": refused_steps(run), "is_whole": is_whole}
        if run.status == "OVER_BUDGET":
            picture["spending"] = spending(tree, await self._platform.get(tree.root.id))
        placed = await self._agents.layouts.placed(graph)
        return picture | {"graph": placed, **self._agents.prospects(tree)}

    async def _learn_names(self) -> None:
        """The newest runs are listed each time, and all of them now and then."""
        if is_due := monotonic() >= self._names_until:
            self._names_until = monotonic() + _SECONDS_NAMES_ARE_KEPT
        listed = await self._platform.summaries(limit=None if is_due else _PAGE)
        self._names.update(run.agent for run in listed)

    def _name_for(self, typed: str) -> str | None:
        alike = sorted(name for name in self._names if name.casefold() == typed.casefold())
        return typed or None if typed in alike or not alike else alike[0]
