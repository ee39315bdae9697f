"""`goalward show`."""

import asyncio
import json
from collections.abc import Iterator
from typing import Any

from goalward._cli import narration, options, stored
from goalward._cli.narration import dollars, in_full, local_time
from goalward._cli.output import command
from goalward._cli.reporting import describe_run
from goalward._declarations.vocabulary import Status
from goalward._execution.snapshot import Run
from goalward._journal.events import Data, event_to_json, payload_of, root_of
from goalward._journal.view.parts import RunView, StepView
from goalward._journal.view.tree import TreeView
from goalward._journal.wording import listed
from goalward._platform.platform import Platform


def show(run_id: stored.RunId, store: stored.Store = None, as_json: options.Json = False) -> None:
    """Tell what a run did, and why. It needs none of the agent's code."""

    async def read() -> tuple[Run[Any], bool]:
        async with stored.open_store(store) as platform:
            id = await stored.find_run(platform, run_id)
            run = await platform.get(root_of(id))
            if id != run.id and id not in TreeView(run.events).questions:
                run = await platform.get(id)
            return run, await was_cut_off(platform, id)

    with command(as_json) as output:
        run, is_cut_off = asyncio.run(read())
        if as_json:
            events = [json.loads(event_to_json(event)) for event in run.events]
            output.result(None, _tree(run) | {"is_cut_off": is_cut_off, "events": events})
        else:
            output.result("\n".join(report_on(run, is_cut_off)), None)


async def was_cut_off(platform: Platform, id: str) -> bool:
    """Whether a run's tree is running, with no process to drive it."""
    going = await platform.summaries(Status.RUNNING, prefix=root_of(id))
    return any(each.is_cut_off and each.id == root_of(id) for each in going)


def _tree(run: Run[Any]) -> Data:
    return describe_run(run) | {"children": list(map(_tree, run.children))}


def report_on(run: Run[Any], is_cut_off: bool) -> Iterator[str]:
    """A run's story, in lines."""
    events, usage, tree, outline = run.events, run.usage, TreeView(), _Section()
    for event in events:
        part, lines = tree.add(event), in_full(event)
        if lines or event.kind in ("run_started", "step_started"):
            outline.of(part).entries += lines
        if event.kind == "run_resumed":
            outline.of(part).inner.clear()  # What goes on gets a new section, below that line.
    calls = [payload[1] for payload in map(payload_of, events) if payload[0] == "model_called"]
    unpriced = listed(call["model"] for call in calls if call["usd"] is None and call["tokens"])
    yield f"Run {run.id}: {run.status}{' (cut off)' * is_cut_off}"
    yield f"Started {local_time(events[0].at)}, updated {local_time(events[-1].at)}"
    yield (
        f"Actions: {usage.actions}, model calls: {len(calls)}, tokens: {usage.tokens}, "
        f"cost: {dollars(usage.usd)}" + f" (no price is known for {unpriced})" * bool(unpriced)
    )
    yield from ("", *outline.lines(), "")
    if run.status is Status.COMPLETED:
        yield f"Result: {narration.as_json(run.result_json)}"
    elif run.status is Status.RUNNING or not tree.root.stop:
        yield f"{run.agent} is running."
    else:
        yield tree.root.stop["explanation"].strip()


class _Section:
    """Lines in order, with a section of its own for each step or child among them."""

    def __init__(self) -> None:
        self.entries: list[str | _Section] = []
        self.inner: dict[RunView | StepView, _Section] = {}

    def of(self, part: RunView | StepView) -> "_Section":
        above = self.of(part.parent) if part.parent else self
        if isinstance(part, StepView) and part is part.parent.planning:
            return above
        if part not in above.inner:
            above.inner[part] = _Section()
            heading = part.name if isinstance(part, StepView) else f"{part.agent} ({part.planner})"
            above.entries += heading, above.inner[part]
        return above.inner[part]

    def lines(self, indent: str = "") -> Iterator[str]:
        for entry in self.entries:
            if isinstance(entry, str):
                yield indent + " ".join(entry.splitlines())
            else:
                yield from entry.lines(f"{indent}  ")
