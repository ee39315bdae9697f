"""Hands a finished span to the SDK, under the ids and the times that the journal gives it."""

from copy import copy
from datetime import UTC, datetime, timedelta
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace import Tracer
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision, Sampler, SamplingResult
from opentelemetry.trace import Link, NonRecordingSpan, SpanKind, StatusCode, set_span_in_context

from goalward_otel._content import content_of, texts_of
from goalward_otel._conventions import Attributes, describe, describe_note
from goalward_otel._identity import Trace
from goalward_otel._spans import Span

_EPOCH = datetime.fromtimestamp(0, UTC)


def send(tracer: Tracer, trace: Trace, span: Span, *, with_content: bool) -> None:
    """Start and end a span. The provider's processors take it from there."""
    name, attributes = describe(span)
    attributes |= content_of(span) if with_content else {}
    context = Context()
    if span.parent:
        context = set_span_in_context(NonRecordingSpan(trace.context(span.parent)), context)
    # The API has no way to choose an id, and the provider's own tracer is not ours to change.
    tracer = copy(tracer)
    tracer.id_generator = tracer.sampler = _Settled(trace, span.id)
    started = tracer.start_span(
        name,
        context,
        SpanKind.CLIENT if span.subject == "model" else SpanKind.INTERNAL,
        _given(attributes),
        [Link(trace.context(span.continues))] if span.continues else [],
        _nanoseconds(span.began),
    )
    for note in span.notes:
        details = describe_note(note) | (texts_of(note) if with_content else {})
        started.add_event(f"goalward.{note.kind}", _given(details), _nanoseconds(note.at))
    if "error.type" in attributes:
        started.set_status(StatusCode.ERROR, attributes.get("exception.message"))
    # The clocks of two processes may differ.
    started.end(_nanoseconds(max(span.began, span.ended)))


class _Settled(IdGenerator, Sampler):
    """Repeats to the SDK what was decided when the tree started."""

    def __init__(self, trace: Trace, span_id: int) -> None:
        self._trace, self._span_id = trace, span_id

    def generate_trace_id(self) -> int:
        return self._trace.id

    def generate_span_id(self) -> int:
        return self._span_id

    def is_trace_id_random(self) -> bool:
        return self._trace.flags.random_trace_id

    def should_sample(self, *_: Any, **__: Any) -> SamplingResult:
        return SamplingResult(Decision.RECORD_AND_SAMPLE, trace_state=self._trace.state)

    def get_description(self) -> str:
        return "Settled"


def _given(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}


def _nanoseconds(at: datetime) -> int:
    return (at - _EPOCH) // timedelta(microseconds=1) * 1000
