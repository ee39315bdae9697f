import os

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.plugins.otel.receivers import over_http


@pytest.fixture
def receiver(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with over_http() as receiver:
        yield receiver


@pytest.fixture
def provider(receiver, monkeypatch, caplog):
    """An application's own provider. A process can set only one, so it is patched in."""
    provider = TracerProvider(shutdown_on_exit=False)
    exporter = OTLPSpanExporter(f"{receiver.url}/v1/traces")
    provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=10_000))
    receiver.flush = provider.force_flush
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    yield provider
    provider.shutdown()
    # A run that fails is logged as such. Any other line would be a fault in tracing it.
    faults = [record for record in caplog.get_records("call") if record.name != "goalward.runs"]
    assert [record.getMessage() for record in faults] == []


@pytest.fixture
def tracer(provider):
    return provider.get_tracer("application")
