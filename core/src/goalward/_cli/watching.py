"""Shows a run as it goes: a live tree on a terminal, plain lines in a pipe."""

import os
import sys
from collections.abc import AsyncIterator
from threading import Lock
from typing import TYPE_CHECKING

from goalward._cli.batch_progress import BatchLines, item_of, tally
from goalward._cli.output import harmless, logs_json, say
from goalward._cli.streams import Passage, StreamedLines
from goalward._journal.events import Event, payload_of
from goalward._journal.view.parts import RunView, StepView
from goalward._journal.view.tree import TreeView
from goalward._journal.wording import narrate, results, setback_line

if TYPE_CHECKING:
    from rich.table import Table
    from rich.tree import Tree

_MARKS = {
    "RUNNING": ("●", "cyan"),
    "WAITING": ("?", "yellow"),
    "OVER_BUDGET": ("?", "yellow"),
    "COMPLETED": ("✓", "green"),
    "RETURNED_NONE": ("✓", "green"),
    "UNDONE": ("↶", "dim"),
}
_TOLD_OF_AN_ITEM = ("question_asked", "question_answered", "step_failed", "undo_failed")
_BAR_WIDTH = 30


async def watch(events: AsyncIterator[Event], seen: int = 0) -> None:
    """Show events on stderr until there are no more. A fault in this never costs the result.

    Those up to the `seq` of `seen` are part of the tree, but get no line.
    """
    try:
        can_redraw = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
        if can_redraw:
            await _show_tree(events, seen)
        elif not logs_json():
            await _show_lines(events, seen)
    except Exception as error:
        say(f"The run's progress can't be shown: {type(error).__name__}: {error}")


async def _show_lines(events: AsyncIterator[Event], seen: int) -> None:
    tree, streamed, batches = TreeView(), StreamedLines(), BatchLines()
    async for event in events:
        part = tree.add(event)
        if event.seq <= seen:
            continue
        lines = [*streamed.after(tree), (event.path, narrate(event))]
        if item := item_of(part):
            lines = lines[-1:] if event.kind in _TOLD_OF_AN_ITEM else []
            if part is item and event.kind == "run_stopped" and (batch := item.parent):
                lines.append((event.path[:-1], batches.after_stop(batch)))
        for path, line in lines:
            if line:
                say(_one_line(f"[{' > '.join(path)}] {line}"))


def _one_line(text: str) -> str:
    return " ".join(harmless(text).splitlines())


async def _show_tree(events: AsyncIterator[Event], seen: int) -> None:
    from rich.console import Console
    from rich.live import Live

    picture = _Picture()
    async for event in events:  # The past is taken in first, or it would be played again.
        picture.add(event)
        if event.seq >= seen:
            break
    # What actions print passes through this console, and must stay as they wrote it.
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Live(picture, console=console, refresh_per_second=10):
        async for event in events:
            picture.add(event)
        sys.stdout.flush()
        sys.stderr.flush()


class _Picture:
    """A view that Rich can draw, which it does from a thread of its own."""

    def __init__(self) -> None:
        self._tree, self._lock = TreeView(), Lock()

    def add(self, event: Event) -> None:
        with self._lock:
            self._tree.add(event)

    def __rich__(self) -> "Tree":
        from rich.tree import Tree

        top = Tree("", hide_root=True)
        with self._lock:
            if self._tree.runs:
                _draw(self._tree.root, top)
        return top


def _draw(run: RunView, parent: "Tree") -> None:
    from rich.text import Text

    node = parent.add(Text(harmless(f"{run.agent} ({run.planner})"), "bold"), guide_style="dim")

    def row(mark: str, style: str, name: str, note: str = "") -> "Tree":
        parts = (f"{mark} {harmless(name)}", style), (f" {_one_line(note)}", "dim")
        return node.add(Text.assemble(*parts, no_wrap=True, overflow="ellipsis"))

    for step in run.steps.values():
        mark = _MARKS.get("UNDONE" if step.is_undone else step.status, ("✗", "red"))
        below = row(*mark, step.name, "" if step.items else _note(step))
        if step.items:
            below.add(_progress_bar(step))
            continue
        _draw_replies(step, below)
        for child in step.children:
            _draw(child, below)
    for name in run.planned:
        row("○", "dim", name)
    _draw_replies(run.planning, node)


def _progress_bar(batch: StepView) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    (ended, words), line = tally(batch), Table.grid(padding=(0, 1))
    line.add_row(ProgressBar(batch.items, ended, _BAR_WIDTH), words)
    return line


def _note(step: StepView) -> str:
    """The latest that there is to say of a step."""
    for event in reversed(step.events):
        match payload_of(event):
            case "step_finished", done:
                return f"→ {results(done)}"
            case "step_failed", failed if step.is_over:
                return setback_line(failed["status"], failed["error"])
            case "progress", progress:
                return progress["text"]
            case "step_started" | "step_failed" | "question_answered" | "undo_finished", _:
                break
        if line := narrate(event):
            return line
    return ""


def _draw_replies(step: StepView, node: "Tree") -> None:
    """A reply stays in view until the next one begins, or its step returns or is retried."""
    if step.status not in ("COMPLETED", "RETURNED_NONE"):
        replies = [call for call in step.tries[-1].calls if call.pieces]
        for reply in replies:
            if reply.ended is None or reply is replies[-1]:
                node.add(Passage("".join(reply.pieces)))
