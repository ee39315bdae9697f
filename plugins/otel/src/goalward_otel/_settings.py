"""The standard variables that the SDK doesn't read for itself."""

import os
import sys

from goalward import GoalwardError

_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_WITH_CONTENT = ("true", "span_only", "span_and_event")
_WITHOUT_CONTENT = ("false", "no_content", "event_only")
_OTLP_EXPORTERS = {
    "http/protobuf": "otlp_proto_http",
    "grpc": "otlp_proto_grpc",
    "http/json": "otlp_json_http",
}
_MILLISECONDS_AT_EXIT = "3000"


def wants_traces() -> bool:
    """Whether the application has a provider, or the variables ask for one."""
    if _read("OTEL_SDK_DISABLED").lower() == "true":
        return False
    # An application that never imported the API has set no provider.
    if "opentelemetry.trace" in sys.modules or _read("OTEL_PYTHON_TRACER_PROVIDER"):
        from opentelemetry import trace

        provider = trace.get_tracer_provider()
        if not isinstance(provider, trace.ProxyTracerProvider):
            return not isinstance(provider, trace.NoOpTracerProvider)
    return bool(_exporters_asked_for())


def exporters() -> list[str]:
    """The names of the exporters' entry points."""
    return [_otlp_exporter() if name == "otlp" else name for name in _exporters_asked_for()]


def wants_content() -> bool:
    """Whether spans may hold prompts, values and messages."""
    choice = _read(_CONTENT).lower() or "false"
    if choice not in _WITH_CONTENT + _WITHOUT_CONTENT:
        raise GoalwardError(f"{_CONTENT} is {choice!r:.60}. Set it to SPAN_ONLY or NO_CONTENT.")
    return choice in _WITH_CONTENT


def seconds_at_exit() -> float:
    """How long an ending process waits for its last spans to be sent."""
    text = _read("OTEL_BSP_EXPORT_TIMEOUT") or _MILLISECONDS_AT_EXIT
    if not text.isdecimal() or len(text) > 9:
        raise GoalwardError(
            f"OTEL_BSP_EXPORT_TIMEOUT is {text!r:.60}. Give whole milliseconds, such as 3000."
        )
    return int(text) / 1000


def _exporters_asked_for() -> list[str]:
    # The standard's default, OTLP to localhost, would be telemetry that nobody asked for.
    default = "otlp" if _of_otlp("ENDPOINT") else "none"
    names = (name.strip() for name in (_read("OTEL_TRACES_EXPORTER") or default).split(","))
    return [name for name in dict.fromkeys(map(str.lower, names)) if name not in ("", "none")]


def _otlp_exporter() -> str:
    protocol = _of_otlp("PROTOCOL").lower() or "http/protobuf"
    if protocol not in _OTLP_EXPORTERS:
        raise GoalwardError(
            f"The OTLP protocol is {protocol!r:.60}. Set OTEL_EXPORTER_OTLP_PROTOCOL to one of: "
            f"{', '.join(_OTLP_EXPORTERS)}."
        )
    return _OTLP_EXPORTERS[protocol]


def _of_otlp(option: str) -> str:
    return _read(f"OTEL_EXPORTER_OTLP_TRACES_{option}") or _read(f"OTEL_EXPORTER_OTLP_{option}")


def _read(name: str) -> str:
    return os.environ.get(name, "").strip()
