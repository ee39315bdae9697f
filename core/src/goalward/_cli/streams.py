"""Streamed text, as lines for a pipe and as a passage for the live tree."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goalward._cli.output import harmless
from goalward._journal.events import Event

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions
    from rich.text import Text

_LONGEST_LINE = 160
_MOST_LINES = 12


class StreamedLines:
    """Gives whole lines, each with its step, so that replies which overlap stay apart."""

    def __init__(self) -> None:
        self._unfinished: dict[tuple[str, str, str], tuple[tuple[str, ...], str]] = {}

    def after(self, event: Event) -> Iterator[tuple[tuple[str, ...], str]]:
        """The lines that an event completes, each with the path of its run."""
        data = event.data
        scope = data.get("scope") or data.get("attempt", "")
        key = event.run_id, scope, data.get("call", "")
        if event.kind == "text_streamed":
            if data.get("restart"):
                self._unfinished.pop(key, None)
                yield event.path, f"{_step(scope)} starts its reply again"
            *lines, rest = _broken(self._unfinished.get(key, ((), ""))[1] + data["text"])
            self._unfinished[key] = event.path, rest
            yield from ((event.path, f"{_step(scope)} | {line}".rstrip()) for line in lines)
        elif event.kind in ("model_called", "step_failed", "run_stopped"):
            width = {"model_called": 3, "step_failed": 2, "run_stopped": 1}[event.kind]
            for ended in [each for each in self._unfinished if each[:width] == key[:width]]:
                path, rest = self._unfinished.pop(ended)
                if rest:
                    yield path, f"{_step(ended[1])} | {rest}"


class Passage:
    """The last lines of a reply, wrapped to the room that there is."""

    def __init__(self) -> None:
        self.text = ""
        self.has_ended = False

    def __rich_console__(self, console: "Console", options: "ConsoleOptions") -> Iterator["Text"]:
        from rich.text import Text

        most = max(min(_MOST_LINES, console.height // 3), 1)
        # Whole paragraphs are kept where they can be, so that lines don't shift as text is added.
        paragraphs = self.text.strip().rsplit("\n", most)[-most:]
        text = harmless("\n".join(paragraph[-20_000:] for paragraph in paragraphs))
        yield from Text(text).wrap(console, options.max_width)[-most:]


def _step(scope: str) -> str:
    return scope.partition("#")[0] or "planner"


def _broken(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        start = 0
        while len(line) - start > _LONGEST_LINE:
            end = line.rfind(" ", start, start + _LONGEST_LINE) + 1 or start + _LONGEST_LINE
            yield line[start:end]
            start = end
        yield line[start:].removesuffix("\r")
