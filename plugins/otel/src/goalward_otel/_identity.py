"""The ids of a tree's trace and spans, which any process can work out from the journal."""

import secrets
from hashlib import blake2b
from typing import Any, NamedTuple

from opentelemetry.context import Context
from opentelemetry.sdk.trace import Tracer
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import SpanContext, SpanKind, TraceFlags, TraceState, get_current_span

from goalward import Event
from goalward_otel._conventions import invocation

CARRIER = "otel"


class Trace(NamedTuple):
    """The `seed` keeps apart the spans of two trees that are in one caller's trace."""

    id: int
    seed: str
    flags: TraceFlags
    state: TraceState

    def span_id(self, *key: object) -> int:
        """The id of the one span of the tree that has this key."""
        return _digest(8, self.seed, *key)

    def context(self, span_id: int) -> SpanContext:
        """What a child of that span, or a link to it, needs."""
        return SpanContext(self.id, span_id, False, self.flags, self.state)


def captured(tracer: Tracer, opening: dict[str, Any]) -> dict[str, Any]:
    """What a run's first event keeps of the current span. A tree is sampled here, once for all."""
    caller = get_current_span().get_span_context()
    kept: dict[str, Any] = {}
    if caller.is_valid:
        kept = {"trace": f"{caller.trace_id:032x}", "parent": f"{caller.span_id:016x}"}
    if "parent" in opening:
        return kept
    id, is_random = caller.trace_id, caller.trace_flags.random_trace_id
    if not caller.is_valid:
        generator = tracer.id_generator
        # The SDK's own would repeat its ids in a program that calls `random.seed`.
        is_stock = type(generator) is RandomIdGenerator
        id = secrets.randbits(128) if is_stock else generator.generate_trace_id()
        is_random = generator.is_trace_id_random()
    flags, state = _sampled(tracer, None, id, opening["agent"])
    return kept | {
        "trace": f"{id:032x}",
        "seed": secrets.token_hex(8),
        "flags": flags | (TraceFlags.RANDOM_TRACE_ID if is_random else 0),
        "state": (state or caller.trace_state).to_header(),
    }


def trace_of(tracer: Tracer, first: Event) -> Trace:
    """A tree's trace. If it was started untraced, its id and time stand in for a random seed."""
    if kept := carried(first):
        state = TraceState.from_header([kept["state"]])
        return Trace(int(kept["trace"], 16), kept["seed"], TraceFlags(kept["flags"]), state)
    seed = f"{first.run_id} {first.at.timestamp()}"
    id = _digest(16, seed)
    flags, decided = _sampled(tracer, Context(), id, first.data["agent"])
    return Trace(id, seed, TraceFlags(flags), decided or TraceState())


def caller_of(opening: Event, trace: Trace) -> int | None:
    """The span of this trace under which a run was started, if any."""
    kept = carried(opening)
    is_within = "parent" in kept and int(kept["trace"], 16) == trace.id
    return int(kept["parent"], 16) if is_within else None


def carried(opening: Event) -> dict[str, Any]:
    """What `captured` gave for a run."""
    kept: dict[str, Any] = opening.data.get("carried", {}).get(CARRIER, {})
    return kept


def _sampled(
    tracer: Tracer, context: Context | None, id: int, agent: str
) -> tuple[int, TraceState | None]:
    name, attributes = invocation(agent)
    result = tracer.sampler.should_sample(context, id, name, SpanKind.INTERNAL, attributes, ())
    is_sampled = result.decision is Decision.RECORD_AND_SAMPLE
    return TraceFlags.SAMPLED if is_sampled else 0, result.trace_state


def _digest(size: int, *parts: object) -> int:
    return int.from_bytes(blake2b(ascii(parts).encode(), digest_size=size).digest()) or 1
