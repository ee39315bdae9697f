"""Finds the application's provider, or sets one up from the standard variables."""

import atexit
import logging
import os
import sys
import threading
from importlib.metadata import entry_points, version

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, Tracer, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SpanExporter

from goalward import GoalwardError
from goalward_otel import _settings
from goalward_otel._warning import warn

_SETTING_UP = threading.Lock()


def tracer() -> Tracer:
    """A tracer of the global provider, which the MCP SDK and users' own spans go to as well."""
    with _SETTING_UP:
        if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            trace.set_tracer_provider(_from_the_variables())
    provider = trace.get_tracer_provider()
    found = provider.get_tracer("goalward", version("goalward-otel"))
    if not isinstance(found, Tracer):
        raise GoalwardError(
            f"{type(provider).__name__} can't be told a span's id, which must come from the "
            "journal. Use opentelemetry.sdk.trace.TracerProvider."
        )
    return found


def _from_the_variables() -> TracerProvider:
    patience = _settings.seconds_at_exit()
    processor = BatchSpanProcessor if _settings.wants_content() else _Discreet
    exporters = [_exporter(name) for name in _settings.exporters()]
    provider = TracerProvider(shutdown_on_exit=False)
    for exporter in exporters:
        provider.add_span_processor(processor(exporter))
    _Closer(provider, patience)
    return provider


def _exporter(name: str) -> SpanExporter:
    if name == "console":
        return ConsoleSpanExporter(out=sys.stderr)  # stdout has results, or the MCP protocol.
    installed = entry_points(group="opentelemetry_traces_exporter")
    if name not in installed.names:
        package = f"opentelemetry-exporter-{name.replace('_', '-')}"
        raise GoalwardError(
            f"There is no exporter {name!r:.60}. Install its package, which would be "
            f"{package!r:.90}, or choose from: otlp, {', '.join(sorted(installed.names))}."
        )
    parser = logging.getLogger("opentelemetry.util.re")
    parser.addFilter(_without_the_header)
    try:
        exporter: SpanExporter = installed[name].load()()
    finally:
        parser.removeFilter(_without_the_header)
    return exporter


def _without_the_header(record: logging.LogRecord) -> bool:
    """The SDK's warning quotes a header that it can't read, which is usually a credential."""
    record.args = ()
    record.msg = (
        "A header in OTEL_EXPORTER_OTLP_HEADERS or OTEL_EXPORTER_OTLP_TRACES_HEADERS is not "
        "sent. Write each as name=value, URL-encoded, with commas between."
    )
    return True


class _Discreet(BatchSpanProcessor):
    """Leaves out the error messages that the MCP SDK records, as they may quote arguments."""

    def on_end(self, span: ReadableSpan) -> None:
        scope = span.instrumentation_scope
        if scope and scope.name == "mcp-python-sdk" and (span.events or span.status.description):
            span = ReadableSpan(
                span.name,
                span.context,
                span.parent,
                span.resource,
                span.attributes,
                links=span.links,
                kind=span.kind,
                status=trace.Status(span.status.status_code),
                start_time=span.start_time,
                end_time=span.end_time,
                instrumentation_scope=scope,
            )
        super().on_end(span)


class _Closer:
    """Sends the last spans at exit. The SDK alone would wait up to 30 seconds for a receiver."""

    def __init__(self, provider: TracerProvider, patience: float) -> None:
        self._provider, self._patience = provider, patience
        self._stand_by()
        atexit.register(self._close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._stand_by)

    def _stand_by(self) -> None:
        # Some versions of Python start no thread once the process has begun to exit.
        self._is_exiting = threading.Event()
        self._thread = threading.Thread(target=self._shut_down, name="goalward-otel", daemon=True)
        self._thread.start()

    def _shut_down(self) -> None:
        self._is_exiting.wait()
        self._provider.shutdown()

    def _close(self) -> None:
        self._is_exiting.set()
        self._thread.join(self._patience)
        if self._thread.is_alive():
            warn(
                f"Some spans were not sent within {self._patience:g} s, and are lost. Check the "
                "receiver at OTEL_EXPORTER_OTLP_ENDPOINT, or raise OTEL_BSP_EXPORT_TIMEOUT."
            )
