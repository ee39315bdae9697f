"""Sends the spans that events end, and makes them current around the work that they stand for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from opentelemetry.context import attach, detach
from opentelemetry.sdk.trace import Tracer
from opentelemetry.trace import NonRecordingSpan, set_span_in_context

from goalward import Event, hookimpl
from goalward_otel._identity import CARRIER, captured
from goalward_otel._outline import Outline
from goalward_otel._outlines import Outlines
from goalward_otel._sending import send
from goalward_otel._settings import wants_content
from goalward_otel._spans import Span


class Tracing:
    """A listener and a carrier. It keeps only outlines, which any process can make again."""

    name = CARRIER

    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._with_content = tracer, wants_content()
        # Work is under way before the events that led to it are stored and heard.
        self._heard, self._worked_on = Outlines(tracer), Outlines(tracer)

    @hookimpl
    def goalward_event(self, event: Event, earlier: Sequence[Event]) -> None:
        outline = self._heard.of(earlier, event)
        for span in outline.advance(event):
            self._send(outline, span)

    def capture(self, opening: dict[str, Any]) -> dict[str, Any] | None:
        """The caller's span and, for a root, its trace."""
        return captured(self._tracer, opening) or None

    @contextmanager
    def restore(
        self, events: Sequence[Event], run_id: str, scope: str, call: dict[str, Any] | None
    ) -> Iterator[None]:
        """Make the span of some work current, though it is sent only once that has ended."""
        outline = self._worked_on.of(events)
        parent = outline.span_of(run_id, scope)
        id = outline.span_of_call(run_id, scope, call) if call else parent
        token = attach(set_span_in_context(NonRecordingSpan(outline.trace.context(id))))
        try:
            yield
        except BaseException:
            if call:
                # No event will end this span, and those within it need their parent.
                times = datetime.fromisoformat(call["began"]), datetime.now(UTC)
                opening = outline.tree.runs[run_id].events[0]._replace(data=call)
                self._send(outline, Span("tool", id, parent, *times, opening, status="cut_off"))
            raise
        finally:
            detach(token)

    def _send(self, outline: Outline, span: Span) -> None:
        if outline.trace.flags.sampled:
            send(self._tracer, outline.trace, span, with_content=self._with_content)
