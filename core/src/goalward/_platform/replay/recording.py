"""A journal, indexed by what happened in each attempt."""

from collections import defaultdict, deque
from pathlib import Path

from pydantic_core import from_json

from goalward._declarations.errors import GoalwardError
from goalward._journal.events import Data, Event, event_from_json
from goalward._kernel.fold import Journal

EXPORT_FORMAT = 1

_CALLS = ("model_called", "tool_called", "once_called")


class Recording:
    """Attempts are known by their run's id and their own."""

    def __init__(self, events: list[Event]) -> None:
        self.events, self.tree = events, Journal(events).state
        self.root = self.tree.top
        self.endings: dict[tuple[str, str], list[Event]] = {}
        self.calls: dict[tuple[str, str], dict[str, deque[Event]]] = defaultdict(dict)
        self.questions: dict[tuple[str, str, str], Data] = {}
        self.undos: dict[tuple[str, str], list[Event]] = {}
        for event in events:
            run_id, data = event.run_id, event.data
            if event.kind == "step_started":
                self.endings.setdefault((run_id, data["attempt"]), [])
            elif (
                event.kind in ("step_finished", "step_failed") and data.get("status") != "cancelled"
            ):
                self.endings[run_id, data["attempt"]].append(event)
            elif event.kind in _CALLS:
                self.calls[run_id, data["scope"]].setdefault(data["call"], deque()).append(event)
            elif event.kind == "undo_started":
                self.undos.setdefault((run_id, data["scope"]), [])
            elif event.kind in ("undo_finished", "undo_failed"):
                self.undos[run_id, data["scope"]].append(event)
            elif event.kind in ("question_asked", "wait_started"):
                self.questions[run_id, data["scope"], data["call"]] = data


def read_export(path: Path) -> list[Event]:
    """The events in a file that `goalward export` wrote."""
    try:
        lines = [line for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
    except UnicodeDecodeError:
        raise GoalwardError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise GoalwardError(f"The file {path} can't be read: {error.strerror}.") from None
    events: list[Event] = []
    try:
        if (version := from_json(lines[0]).get("format", EXPORT_FORMAT)) > EXPORT_FORMAT:
            raise GoalwardError(f"{path} has format {version}. Upgrade Goalward to read it.")
        for line in lines:
            if (event := event_from_json(line)).seq != len(events) + 1:
                raise ValueError(line)
            events.append(event)
        Journal(events)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise GoalwardError(
            f"{path} is not a whole journal: {_fault_after(len(events), lines)}. "
            "Write it again with `goalward export RUN`."
        ) from None
    return events


def _fault_after(count: int, lines: list[str]) -> str:
    if count == len(lines):
        return "its events don't fit together" if lines else "it is empty"
    line = lines[count].strip()
    if line == "{" or line.startswith("["):
        return "it has been reformatted, and no longer has one event on each line"
    if count and line.startswith('{"format"'):
        return f"a second journal starts after event {count}"
    return f"event {count + 1} is missing or can't be read"
