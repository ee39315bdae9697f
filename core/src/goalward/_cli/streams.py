"""Streamed text, as lines for a pipe and as a passage for the live tree."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goalward._cli.output import harmless
from goalward._journal.events import payload_of
from goalward._journal.view.parts import CallView
from goalward._journal.view.tree import TreeView

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions
    from rich.text import Text

_LONGEST_LINE = 160
_MOST_LINES = 12


class StreamedLines:
    """Gives whole lines, each with its step, so that replies which overlap stay apart."""

    def __init__(self) -> None:
        self._unfinished: dict[CallView, str] = {}

    def after(self, tree: TreeView) -> Iterator[tuple[tuple[str, ...], str]]:
        """The lines that a tree's last event completes, each with the path of its run."""
        for call in (part for part in tree.changed if isinstance(part, CallView) and part.pieces):
            path, step = call.event.path, call.parent.parent.name
            rest = self._unfinished.pop(call, "")
            if call.ended is None:
                payload = payload_of(tree.last)
                if payload[0] == "text_streamed" and payload[1].get("restart"):
                    rest = ""
                    yield path, f"{step} starts its reply again"
                *lines, self._unfinished[call] = _broken(rest + call.pieces[-1])
                yield from ((path, f"{step} | {line}".rstrip()) for line in lines)
            elif rest:
                yield path, f"{step} | {rest}"


class Passage:
    """The last lines of a reply, wrapped to the room that there is."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __rich_console__(self, console: "Console", options: "ConsoleOptions") -> Iterator["Text"]:
        from rich.text import Text

        most = max(min(_MOST_LINES, console.height // 3), 1)
        # Whole paragraphs are kept where they can be, so that lines don't shift as text is added.
        paragraphs = self.text.strip().rsplit("\n", most)[-most:]
        text = harmless("\n".join(paragraph[-20_000:] for paragraph in paragraphs))
        yield from Text(text).wrap(console, options.max_width)[-most:]


def _broken(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        start = 0
        while len(line) - start > _LONGEST_LINE:
            end = line.rfind(" ", start, start + _LONGEST_LINE) + 1 or start + _LONGEST_LINE
            yield line[start:end]
            start = end
        yield line[start:].removesuffix("\r")
