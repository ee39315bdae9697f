"""Cuts the runs and steps of a view into spans. Each is given once, by the event that ends it.

When a tree stops, or is taken over after a crash, every span that is open ends. What goes on
afterwards gets a new span, which continues the last.
"""

from collections import Counter, deque
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

from goalward import Event
from goalward.views import RunView, StepView, TreeView
from goalward_otel._conventions import NOTES
from goalward_otel._identity import Trace, caller_of, carried
from goalward_otel._spans import Span, Subject

_Part: TypeAlias = RunView | StepView
_MOST_NOTES = 128


class _OpenSpan(NamedTuple):
    began: datetime
    parent: int | None
    notes: deque[Event]


class Outline:
    """The view of one tree up to the event with this `seq` and `at`, and its spans so far."""

    def __init__(self, trace: Trace, first: Event) -> None:
        self.trace, self.tree, self.seq, self.at = trace, TreeView(), 0, first.at
        self._open: dict[_Part, _OpenSpan] = {}
        self._sent: Counter[_Part] = Counter()
        self._going_since: datetime | None = None

    def span_of(self, run_id: str, scope: str) -> int:
        """The id of the span that an attempt or a planner has, or is about to have."""
        run = self.tree.runs[run_id]
        return self._id(run.steps.get(scope, run.planning))

    def span_of_call(self, run_id: str, scope: str, call: dict[str, Any]) -> int:
        """The id of a tool call's span. A retry has the same key, but not the same time."""
        return self.trace.span_id(run_id, scope, call["call"], call["began"])

    def advance(self, event: Event) -> list[Span]:
        """Take in the next event, and give the spans that it ends."""
        is_resume = event.kind == "run_resumed" and event.run_id == self.tree.root.id
        spans = self._interrupt() if is_resume and self._going_since else []
        self._going_since = self._going_since or event.at
        self.seq, self.at = event.seq, event.at
        part = self.tree.add(event)
        opened = self._enter(part)
        if event.kind in NOTES:
            opened.notes.append(event)
        elif event.kind in ("model_called", "tool_called"):
            spans.append(self._call(part, event))
        if part.is_over:
            if isinstance(part, RunView) and part.planning in self._open:
                spans.append(self._close(part.planning, status="cancelled"))
            spans.append(self._close(part, event))
        if part is self.tree.root and part.stop:
            for paused in reversed(list(self._open)):
                stop = paused.events[-1] if isinstance(paused, RunView) and paused.stop else None
                spans.append(self._close(paused, stop, part.status.lower()))
            self._going_since = None
        return spans

    def _enter(self, part: _Part) -> _OpenSpan:
        """See that a part has an open span, as have those above it that aren't over."""
        if part not in self._open:
            began, parent = max(part.since, self._going_since or part.since), None
            if (above := part.parent) and above.is_over:
                parent = self._id(above, -1)
            elif above:
                began, parent = max(began, self._enter(above).began), self._id(above)
            elif self._sent[part] and carried(part.events[0]):
                parent = self._id(part, -self._sent[part])  # So that a trace has one root.
            self._open[part] = _OpenSpan(began, parent, deque(maxlen=_MOST_NOTES))
        return self._open[part]

    def _call(self, part: _Part, event: Event) -> Span:
        data = event.data
        subject: Subject = "model" if event.kind == "model_called" else "tool"
        if "began" in data:
            began = datetime.fromisoformat(data["began"])
            id = self.span_of_call(event.run_id, part.id, data)
        else:
            began = event.at - timedelta(seconds=data.get("seconds", 0))
            id = self.trace.span_id(event.seq)
        began = max(began, self._open[part].began)
        return Span(subject, id, self._id(part), began, event.at, event, event)

    def _interrupt(self) -> list[Span]:
        """End, at its last event, what a process left unfinished. Some has left no event yet."""
        for run in self.tree.runs.values():
            parts: list[_Part] = [run, run.planning, *run.steps.values()]
            for part in parts:
                if not part.is_over:
                    self._enter(part)
        lost = []
        for part, opened in reversed(list(self._open.items())):
            span = self._close(part, status="interrupted")
            # A child's caller may be a tool call, or a user's span, that died unsent.
            lost.append(span._replace(parent=opened.parent) if part.parent else span)
        self._going_since = None
        return lost

    def _close(self, part: _Part, ending: Event | None = None, status: str | None = None) -> Span:
        (began, parent, notes), id = self._open.pop(part), self._id(part)
        subject: Subject = "run" if isinstance(part, RunView) else "step"
        continues = self._id(part, -1) if self._sent[part] else None
        if isinstance(part, StepView) and part is part.parent.planning:
            subject, opening, continues = "plan", part.parent.events[0], None
        else:
            opening = part.events[0]
        if subject == "run" and not continues:
            parent = caller_of(opening, self.trace) or parent
        self._sent[part] += 1
        return Span(subject, id, parent, began, self.at, opening, ending, status, notes, continues)

    def _id(self, part: _Part, offset: int = 0) -> int:
        key = (part.parent.id, part.id) if isinstance(part, StepView) else (part.id, "")
        return self.trace.span_id(*key, self._sent[part] + offset)
