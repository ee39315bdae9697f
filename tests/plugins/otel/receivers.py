"""OTLP receivers on loopback, and what they have been sent."""

import gzip
import os
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.trace.v1 import trace_pb2

REPOSITORY = Path(__file__).parents[3]
CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    kind: str
    began: int
    ended: int
    is_error: bool
    attributes: dict
    events: list
    links: list
    state: str
    resource: dict


class Receiver:
    def __init__(self):
        self.url, self.requests, self.headers, self.paths = "", [], [], []
        self.flush = lambda: None

    @property
    def variables(self):
        return {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url}

    @property
    def raw(self):
        self.flush()
        return b"".join(request.SerializeToString() for request in self.requests)

    @property
    def spans(self):
        self.flush()
        found = [
            _span(span, source.resource)
            for request in self.requests
            for source in request.resource_spans
            for scope in source.scope_spans
            for span in scope.spans
        ]
        return sorted(found, key=lambda span: span.began)

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def one(self, name):
        [span] = self.named(name)
        return span

    def tree(self, trace=None, plans=False):
        """The names, indented. It asserts that they are one trace, with one root and no orphan."""
        spans = [span for span in self.spans if trace in (None, span.trace)]
        ids = Counter(span.id for span in spans)
        assert len({span.trace for span in spans}) == 1
        assert max(ids.values()) == 1
        assert [s.name for s in spans if any(i not in ids for i in (s.parent, *s.links) if i)] == []
        [root] = [span for span in spans if not span.parent]

        def lines(span, depth):
            status = span.attributes.get("goalward.status", "completed")
            yield "  " * depth + span.name + f" ({status})" * (status != "completed")
            for child in spans:
                if child.parent == span.id and (plans or not child.name.startswith("plan ")):
                    yield from lines(child, depth + 1)

        return list(lines(root, 0))


def _span(span, resource):
    return Span(
        span.name,
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex(),
        trace_pb2.Span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.status.code == trace_pb2.Status.STATUS_CODE_ERROR,
        _table(span.attributes),
        [(event.name, _table(event.attributes)) for event in span.events],
        [link.span_id.hex() for link in span.links],
        span.trace_state,
        _table(resource.attributes),
    )


def _table(pairs):
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value):
    if value.HasField("array_value"):
        return [_value(each) for each in value.array_value.values]
    return getattr(value, value.WhichOneof("value"))


@contextmanager
def over_http():
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            body = gzip.decompress(body) if self.headers["content-encoding"] == "gzip" else body
            receiver.requests.append(ExportTraceServiceRequest.FromString(body))
            receiver.headers.append(self.headers)
            receiver.paths.append(self.path)
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        receiver.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield receiver
        finally:
            server.shutdown()


@contextmanager
def over_grpc():
    from concurrent.futures import ThreadPoolExecutor

    import grpc
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service

    receiver = Receiver()

    class Servicer(service.TraceServiceServicer):
        def Export(self, request, context):  # noqa: N802
            receiver.requests.append(request)
            receiver.headers.append(dict(context.invocation_metadata()))
            return ExportTraceServiceResponse()

    with ThreadPoolExecutor(1) as threads:
        server = grpc.server(threads)
        service.add_TraceServiceServicer_to_server(Servicer(), server)
        receiver.url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            yield receiver
        finally:
            server.stop(None).wait()


def python(folder, variables, *arguments, code=0):
    """Another process, with these `OTEL_*` variables and no others."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("OTEL_", "GOALWARD_"))}
    ran = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=inherited | {"NO_PROXY": "127.0.0.1", "PYTHONPATH": str(REPOSITORY)} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert ran.returncode == code, ran.stderr
    return ran
