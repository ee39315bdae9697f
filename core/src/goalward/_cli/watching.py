"""Shows a run as it goes: a live tree on a terminal, plain lines in a pipe."""

import os
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from goalward._cli.narration import narrate, results, setback
from goalward._cli.output import harmless, logs_json, say
from goalward._cli.streams import Passage, StreamedLines
from goalward._journal.events import Event
from goalward._kernel.attempts import BUDGET

if TYPE_CHECKING:
    from rich.tree import Tree

_MARKS = {
    "planned": ("○", "dim"),
    "running": ("●", "cyan"),
    "waiting": ("?", "yellow"),
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
}


async def watch(events: AsyncIterator[Event], seen: int = 0) -> None:
    """Show events on stderr until there are no more. A fault in this never costs the result.

    Those up to the `seq` of `seen` are part of the tree, but get no line.
    """
    try:
        can_redraw = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
        if can_redraw:
            await _show_tree(events)
        elif not logs_json():
            await _show_lines(events, seen)
    except Exception as error:
        say(f"The run's progress can't be shown: {type(error).__name__}: {error}")


async def _show_lines(events: AsyncIterator[Event], seen: int) -> None:
    streamed = StreamedLines()
    async for event in events:
        if event.seq > seen:
            for path, line in [*streamed.after(event), (event.path, narrate(event))]:
                if line:
                    say(_one_line(f"[{' > '.join(path)}] {line}"))


def _one_line(text: str) -> str:
    return " ".join(harmless(text).splitlines())


async def _show_tree(events: AsyncIterator[Event]) -> None:
    from rich.console import Console
    from rich.live import Live

    picture = _Picture()
    # What actions print passes through this console, and must stay as they wrote it.
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Live(picture, console=console, refresh_per_second=10):
        async for event in events:
            picture.add(event)
        sys.stdout.flush()
        sys.stderr.flush()


@dataclass
class _Row:
    step: str
    state: str = "running"
    note: str = ""
    children: list["_Branch"] = field(default_factory=list)
    waits_on: list[str] = field(default_factory=list)
    passages: dict[str, Passage] = field(default_factory=dict)


@dataclass
class _Branch:
    title: str
    rows: dict[str, _Row] = field(default_factory=dict)
    planned: list[str] = field(default_factory=list)
    passages: dict[str, Passage] = field(default_factory=dict)


class _Picture:
    def __init__(self) -> None:
        self._branches: dict[str, _Branch] = {}

    def add(self, event: Event) -> None:
        data = event.data
        if event.kind == "run_started":
            self._branches[event.run_id] = child = _Branch(f"{data['agent']} ({data['planner']})")
            if parent := data.get("parent"):
                self._branches[parent["run"]].rows[parent["scope"]].children.append(child)
        branch = self._branches[event.run_id]
        row = branch.rows.get(data.get("attempt") or data.get("scope", ""))
        _follow_text((row or branch).passages, event)
        if "plan" in data:
            branch.planned = list(data["plan"]["actions"])
            for step in (r.step for r in branch.rows.values() if r.state in ("running", "waiting")):
                _tick_off(branch, step)
        elif event.kind == "step_started":
            branch.rows[data["attempt"]] = _Row(data["step"], children=row.children if row else [])
            _tick_off(branch, data["step"])
        elif event.kind == "run_stopped" and data["status"] not in ("WAITING", "OVER_BUDGET"):
            branch.planned = []
        elif event.kind == "question_answered":
            self._wake(data["question"])
        elif event.kind == "run_resumed":
            self._wake(BUDGET)
        elif row:
            _update(row, event)

    def _wake(self, subject: str) -> None:
        """Show the steps that waited for something as running, and those that waited for them."""
        for run_id, branch in self._branches.items():
            for row in branch.rows.values():
                if row.state == "waiting" and subject in row.waits_on:
                    row.state, row.note = "running", ""
                    self._wake(run_id)

    def __rich__(self) -> "Tree":
        from rich.tree import Tree

        top = Tree("", hide_root=True)
        for root in list(self._branches.values())[:1]:
            _draw(root, top)
        return top


def _tick_off(branch: _Branch, step: str) -> None:
    if step in branch.planned:
        branch.planned.remove(step)


def _follow_text(passages: dict[str, Passage], event: Event) -> None:
    """A reply stays in view until the next one begins, or its step ends."""
    data = event.data
    if event.kind == "text_streamed":
        for call in [call for call, passage in passages.items() if passage.has_ended]:
            del passages[call]
        passage = passages.setdefault(data["call"], Passage())
        passage.text = data["text"] if data.get("restart") else passage.text + data["text"]
    elif event.kind == "model_called" and data["call"] in passages:
        passages[data["call"]].has_ended = True
    elif event.kind in ("step_finished", "step_retried", "decided", "run_stopped"):
        passages.clear()


def _update(row: _Row, event: Event) -> None:
    match event.kind:
        case "step_finished":
            row.state, row.note = "done", f"→ {results(event.data)}"
        case "step_failed":
            row.state, row.note = "failed", setback(event.data)
        case "suspended":
            row.state, row.waits_on = "waiting", event.data["on"]
        case "progress":
            row.note = event.data["text"]
        case _:
            row.note = narrate(event) or row.note


def _draw(branch: _Branch, parent: "Tree") -> None:
    from rich.text import Text

    node = parent.add(Text(harmless(branch.title), "bold"), guide_style="dim")
    # Rich draws from a thread of its own, so it works on copies.
    for row in [
        *list(branch.rows.values()),
        *(_Row(step, "planned") for step in branch.planned[:]),
    ]:
        mark, style = _MARKS[row.state]
        note = (f" {_one_line(row.note)}", "dim")
        line = Text.assemble(
            (f"{mark} {harmless(row.step)}", style), note, no_wrap=True, overflow="ellipsis"
        )
        below = node.add(line)
        for passage in list(row.passages.values()):
            below.add(passage)
        for child in row.children[:]:
            _draw(child, below)
    for passage in list(branch.passages.values()):
        node.add(passage)
