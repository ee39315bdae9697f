"""The view of a run as the page gets it: after each event, only the fields that have changed."""

from typing import Any, TypeAlias

from goalward import Event
from goalward.views import CallView, DecisionView, RunView, StepView, TreeView, TryView, ValueView
from goalward_ui._wire import in_order

Part: TypeAlias = RunView | StepView | TryView | CallView | DecisionView | ValueView


class Updates:
    """One connection's view. Parts are numbered as they appear, so each connection agrees."""

    def __init__(self) -> None:
        self._tree = TreeView()
        self._keys: dict[Part | None, int] = {None: 0}
        self._sent: dict[Part | None, dict[str, Any]] = {}
        self._streamed: dict[CallView, tuple[list[str], int]] = {}

    def add(self, event: Event) -> None:
        """Take in the next event."""
        self._tree.add(event)
        for part in self._tree.changed:
            self._keys.setdefault(part, len(self._keys))

    def latest(self) -> dict[str, Any]:
        """What the last event changed. A part that this connection has not sent is sent whole."""
        tree, parts = self._tree, []
        for part in tree.changed:
            fields = self._unsent(part, {"parent": self._keys[part.parent], **_fields(part)})
            if fields := fields | (self._text(part) if isinstance(part, CallView) else {}):
                parts.append({"key": self._keys[part], **fields})
        own = {"seq": tree.last.seq, "at": tree.last.at, "clock": tree.clock, "budget": tree.budget}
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
            return own("children", "id agent planner status is_over stop", at=part.events[0].at)
        case StepView():
            place = "planners" if part is part.parent.planning else "steps"
            ending = part.tries[-1].ending
            return own(place, "id name status inputs made", until=ending and ending.seq)
        case TryView():
            return own("tries", "began ended status error")
        case CallView():
            return own("calls", "kind began ended status answer summary", data=part.event.data)
        case DecisionView():
            return own("decisions", "began expected after", data=part.event.data)
    return own("values", "kind id record since until fate", by=part.step and part.step.name)
