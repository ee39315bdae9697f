"""The view of a run as the page gets it: only the fields that have changed."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeAlias

from goalward import Event
from goalward.views import CallView, DecisionView, RunView, StepView, TreeView, TryView, ValueView
from goalward_ui._wire import in_order

Part: TypeAlias = RunView | StepView | TryView | CallView | DecisionView | ValueView

_LONGEST_LABEL = 80
_VALUES_IN_A_LABEL = 8


class Updates:
    """One connection's view. Parts are numbered as they appear, so each connection agrees."""

    def __init__(self, after: int) -> None:
        self.tree, self._after = TreeView(), after
        self._keys: dict[Part | None, int] = {None: 0}
        self._changed: dict[Part, None] = {}
        self._sent: dict[Part | None, dict[str, Any]] = {}
        self._streamed: dict[CallView, tuple[list[str], int]] = {}

    def add(self, event: Event) -> None:
        """Take in the next event. The page already has what the first `after` of them changed."""
        self.tree.add(event)
        for part in self.tree.changed:
            self._keys.setdefault(part, len(self._keys))
        if event.seq > self._after:
            self._changed |= dict.fromkeys(self.tree.changed)

    def unsent(self) -> dict[str, Any]:
        """What has changed since it was last called. A part is sent whole the first time."""
        tree, parts = self.tree, []
        for part in self._changed:
            fields = self._unsent(part, {"parent": self._keys[part.parent], **_fields(part)})
            if fields := fields | (self._text(part) if isinstance(part, CallView) else {}):
                parts.append({"key": self._keys[part], **fields})
        self._changed = {}
        own = {"seq": tree.last.seq, "at": tree.last.at, "clock": tree.clock}
        return {**self._unsent(None, own), "parts": parts}

    def _unsent(self, part: Part | None, fields: dict[str, Any]) -> dict[str, Any]:
        sent, self._sent[part] = self._sent.get(part, {}), fields
        return {
            name: in_order(value)
            for name, value in fields.items()
            if name not in sent or (sent[name] is not value and sent[name] != value)
        }

    def _text(self, call: CallView) -> dict[str, str]:
        """`more` is added to the text that the page has. A reply that restarts has a new list."""
        pieces, count = self._streamed.get(call, (None, 0))
        self._streamed[call] = call.pieces, len(call.pieces)
        if pieces is not call.pieces:
            return {"text": "".join(call.pieces)}
        return {"more": "".join(pieces[count:])} if pieces[count:] else {}


def _fields(part: Part) -> dict[str, Any]:
    """`in` names the list of its parent that has the part."""

    def own(place: str, names: str, **others: Any) -> dict[str, Any]:
        return {"in": place, **{name: getattr(part, name) for name in names.split()}, **others}

    match part:
        case RunView():
            start, names = part.events[0], "id agent planner status is_over stop"
            stopped_at = part.events[-1].at if part.stop else None
            return own("children", names, at=start.at, stopped_at=stopped_at, label=_label(start))
        case StepView():
            place = "planners" if part is part.parent.planning else "steps"
            ending = part.tries[-1].ending
            names, undoes = "id name status inputs made items is_undone", part.undoes
            return own(place, names, until=ending and ending.seq, undoes=undoes and undoes.id)
        case TryView():
            return own("tries", "began ended status error")
        case CallView():
            return own("calls", "kind began ended status answer summary", data=_told(part))
        case DecisionView():
            return own("decisions", "began expected after", data=part.event.data)
    return own("values", "kind id record since until fate", by=part.step and part.step.name)


def _told(call: CallView) -> dict[str, Any]:
    """A child's event is its start, which the page has as that run's values."""
    return {} if call.kind == "child" else call.event.data


def _label(start: Event) -> str:
    """What tells a subagent from its siblings: its place in a batch, and what it was given."""
    parent = start.data.get("parent", {})
    given = [record["data"] for record in reversed(start.data["inputs"])]
    words = ", ".join(islice(_plain_values(given), _VALUES_IN_A_LABEL))
    place = f"[{parent['call'].rpartition(':')[2]}] " if "items" in parent else ""
    label = " ".join(f"{place}{words}".split())
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def _plain_values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _plain_values(part)
    elif data not in (None, ""):
        yield str(data)[: _LONGEST_LABEL + 1]
