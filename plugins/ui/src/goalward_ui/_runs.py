"""Reads runs and their questions. Nothing here changes a run, or takes one over."""

from dataclasses import asdict
from typing import Any

from pydantic import Field

from goalward import Platform, Status
from goalward.views import TreeView
from goalward_ui._agents import Agents, not_loaded
from goalward_ui._sketch import causes_in, sketch
from goalward_ui._wire import Asked, for_form, in_order

_PAGE = 50


class Id(Asked):
    id: str = Field(min_length=1)


class Filter(Asked):
    status: Status | None = None
    agent: str | None = None
    prefix: str = ""
    page: int = Field(1, ge=1, le=10**9)


class Inbox(Asked):
    run: str | None = None
    limit: int = Field(20, ge=1, le=1000)


class Runs:
    """The lists, and what a run's page needs besides the view."""

    def __init__(self, platform: Platform, agents: Agents) -> None:
        self._platform, self._agents = platform, agents

    async def page(self, asked: Filter) -> dict[str, Any]:
        """One page of the root runs, newest first."""
        found = await self._platform.summaries(
            asked.status,
            agent=asked.agent,
            prefix=asked.prefix,
            offset=(asked.page - 1) * _PAGE,
            limit=_PAGE + 1,
        )
        return {"runs": [run._asdict() for run in found[:_PAGE]], "has_more": len(found) > _PAGE}

    async def picture(self, asked: Id) -> dict[str, Any]:
        """A run's graph, and the causes of its dead end if it has come to one."""
        tree = TreeView((await self._platform.get(asked.id)).events)
        graph, is_whole = sketch(run := tree.root), False
        if run.agent in self._agents.charts:
            whole = self._agents.described(run.agent)
            # The code may have changed since the run.
            used = {node["id"] for node in graph["nodes"] if node["kind"] != "value"}
            if is_whole := bool(whole["nodes"]) and used <= {n["id"] for n in whole["nodes"]}:
                graph = {"nodes": whole["nodes"], "edges": whole["edges"]}
        return {
            "graph": await self._agents.layouts.placed(graph),
            "causes": causes_in(run),
            "is_whole": is_whole,
            **self._prospects(tree),
        }

    async def questions(self, asked: Inbox) -> dict[str, Any]:
        """The open questions of one run, or of all, each with where it comes from."""
        if asked.run:
            found = (await self._platform.get(asked.run)).questions
        else:
            found = await self._platform.questions(limit=asked.limit + 1)
        trees: dict[str, TreeView] = {}
        shown = []
        for question in found[: asked.limit]:
            if (root := question.run_id.partition("~")[0]) not in trees:
                trees[root] = TreeView((await self._platform.get(root)).events)
            call = trees[root].questions[question.id]
            shown.append(
                asdict(question)
                | {"schema": for_form(question.schema), "values": in_order(question.values)}
                | {"root": root, "path": call.event.path, "at": call.event.at}
                | {"step": call.parent.parent.name, **self._prospects(trees[root])}
            )
        return {"questions": shown, "has_more": len(found) > asked.limit}

    def _prospects(self, tree: TreeView) -> dict[str, str | None]:
        """What keeps a run from going on in this process, or would make it go differently."""
        if tree.root.agent not in self._agents.charts:
            return {"obstacle": not_loaded(tree.root.agent), "warning": None}
        had = tree.models
        names = {run.agent for run in tree.runs.values()} & self._agents.charts.keys()
        nodes = (node for name in sorted(names) for node in self._agents.described(name)["nodes"])
        lost = [node["label"] for node in nodes if node.get("left_out") and node["model"] in had]
        warning = (
            f"The run had a model for {', '.join(lost)}. Here it would go on without, "
            "unless you start the page with --model."
        )
        return {"obstacle": None, "warning": warning if lost else None}
