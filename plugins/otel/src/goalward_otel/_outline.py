"""Folds a journal into spans. Each is given once, by the event that ends it.

When a tree stops, or is taken over after a crash, every span that is open ends. What goes on
afterwards gets a new span, which continues the last.
"""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from goalward import Event
from goalward_otel._conventions import NOTES
from goalward_otel._identity import Trace, caller_of, carried
from goalward_otel._spans import Span, Subject

_RUN, _PLANNER = "", "planner"
_PAUSED = ("WAITING", "OVER_BUDGET")
_MOST_NOTES = 128


@dataclass(eq=False)
class _Part:
    """A run, its planner or an attempt: what has one span after another."""

    subject: Subject
    key: tuple[str, str]
    opening: Event
    above: "_Part | None"
    since: datetime
    spans: int = 0
    began: datetime | None = None
    parent: int | None = None
    is_over: bool = False
    pause: Event | None = None
    notes: deque[Event] = field(default_factory=lambda: deque(maxlen=_MOST_NOTES))


class Outline:
    """What must be remembered of one tree's events, up to the one with this `seq` and `at`."""

    def __init__(self, trace: Trace, first: Event) -> None:
        self.trace, self.seq, self.at = trace, 0, first.at
        self._root = first.run_id
        self._parts: dict[tuple[str, str], _Part] = {}
        self._open: dict[_Part, None] = {}
        self._going_since: datetime | None = None

    def span_of(self, run_id: str, scope: str) -> int:
        """The id of the span that an attempt or a planner has, or is about to have."""
        return self._id(self._parts[run_id, scope])

    def span_of_call(self, run_id: str, scope: str, call: dict[str, Any]) -> int:
        """The id of a tool call's span. A retry has the same key, but not the same time."""
        return self.trace.span_id(run_id, scope, call["call"], call["began"])

    def opening_of(self, run_id: str) -> Event:
        """The event with which a run started."""
        return self._parts[run_id, _RUN].opening

    def advance(self, event: Event) -> list[Span]:
        """Take in the next event, and give the spans that it ends."""
        is_takeover = event.kind == "run_resumed" and event.run_id == self._root
        lost = self._interrupt() if is_takeover and self._going_since else []
        self._going_since = self._going_since or event.at
        ended = self._apply(event)
        self.seq, self.at = event.seq, event.at
        return lost + ended

    def _apply(self, event: Event) -> list[Span]:
        run_id, data = event.run_id, event.data
        match event.kind:
            case "run_started":
                parent = data.get("parent")
                above = self._parts[parent["run"], parent["scope"]] if parent else None
                run = self._start("run", _RUN, event, above)
                key = run_id, _PLANNER
                self._parts[key] = _Part("plan", key, event, run, event.at, is_over=True)
                self._ask_planner(event)
            case "run_resumed":
                self._start("run", _RUN, event, None)
            case "run_stopped":
                return self._stop(event)
            case "step_started":
                self._start("step", data["attempt"], event, self._parts[run_id, _RUN])
            case "step_finished" | "step_failed":
                self._ask_planner(event)
                return [self._finish(self._parts[run_id, data["attempt"]], event)]
            case "decided" | "planner_failed":
                return [self._finish(self._parts[run_id, _PLANNER], event)]
            case "model_called" | "tool_called":
                return [self._call(event)]
            case kind if kind in NOTES:
                if kind == "step_dropped":
                    self._ask_planner(event)
                self._enter(self._parts[run_id, data.get("scope", _RUN)]).notes.append(event)
        return []

    def _start(self, subject: Subject, scope: str, event: Event, above: _Part | None) -> _Part:
        key = event.run_id, scope
        if key not in self._parts:
            self._parts[key] = _Part(subject, key, event, above, event.at)
        self._parts[key].since = event.at
        return self._enter(self._parts[key])

    def _ask_planner(self, event: Event) -> None:
        """No event starts a decision, so it is timed from the first that calls for one."""
        planner = self._parts[event.run_id, _PLANNER]
        if planner.is_over:
            # A step that the planner itself has stopped calls for none.
            planner.since, planner.is_over = event.at, event.data.get("status") == "cancelled"

    def _enter(self, part: _Part) -> _Part:
        """See that a part has an open span, as have those above it that aren't over."""
        part.is_over = False
        if part.began is None:
            part.began = max(part.since, self._going_since or part.since)
            if above := part.above:
                if not above.is_over:
                    self._enter(above)
                part.began = max(part.began, above.began or part.began)
                part.parent = self._id(above, -1 if above.is_over else 0)
            elif part.spans and carried(part.opening):
                part.parent = self._id(part, -part.spans)  # So that a trace has one root.
            self._open[part] = None
        return part

    def _call(self, event: Event) -> Span:
        data = event.data
        part = self._enter(self._parts[event.run_id, data["scope"]])
        subject: Subject = "model" if event.kind == "model_called" else "tool"
        if subject == "tool" and "began" in data:
            began = datetime.fromisoformat(data["began"])
            id = self.span_of_call(event.run_id, data["scope"], data)
        else:
            began = event.at - timedelta(seconds=data.get("seconds", 0))
            id = self.trace.span_id(event.seq)
        began = max(began, part.began or began)
        return Span(subject, id, self._id(part), began, event.at, event, event)

    def _stop(self, event: Event) -> list[Span]:
        run, status = self._enter(self._parts[event.run_id, _RUN]), event.data["status"]
        ended = []
        if status in _PAUSED:
            run.pause = event
        else:
            planner = self._parts[event.run_id, _PLANNER]
            if planner.began:
                ended.append(self._close(planner, event.at, status="cancelled"))
            planner.is_over = True
            ended.append(self._finish(run, event))
        if run.above is None:
            ended += [
                self._close(part, event.at, part.pause, status.lower())
                for part in reversed(list(self._open))
            ]
            self._going_since = None
        return ended

    def _interrupt(self) -> list[Span]:
        """End, at its last event, what a process left unfinished. Some has left no event yet."""
        for part in [part for part in self._parts.values() if not part.is_over]:
            self._enter(part)
        lost = []
        for part in reversed(list(self._open)):
            span = self._close(part, self.at, status="interrupted")
            # A child's caller may be a tool call, or a user's span, that died unsent.
            lost.append(span._replace(parent=part.parent) if part.above else span)
        self._going_since = None
        return lost

    def _finish(self, part: _Part, event: Event) -> Span:
        span = self._close(self._enter(part), event.at, event)
        part.is_over = True
        return span

    def _close(
        self, part: _Part, at: datetime, ending: Event | None = None, status: str | None = None
    ) -> Span:
        is_invocation = part.subject == "run" and not part.spans
        span = Span(
            part.subject,
            self._id(part),
            (is_invocation and caller_of(part.opening, self.trace)) or part.parent,
            part.began or at,
            at,
            part.opening,
            ending,
            status,
            tuple(part.notes),
            self._id(part, -1) if part.spans and part.subject != "plan" else None,
        )
        del self._open[part]
        part.notes.clear()
        part.spans, part.since, part.began, part.pause = part.spans + 1, at, None, None
        return span

    def _id(self, part: _Part, offset: int = 0) -> int:
        return self.trace.span_id(*part.key, part.spans + offset)
