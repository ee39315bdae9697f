"""The standard variables, in processes that set up no provider of their own."""

import json
import socket

import pytest

from tests.plugins.otel.receivers import CONTENT, over_grpc, python

HELLO = """
import goalward

@goalward.goal
def greet() -> str:
    return "hello"

agent = goalward.Agent("Greeter", [greet])
"""
RUN = f"{HELLO}\nprint(goalward.run(agent).result)"
TREE = ["invoke_agent Greeter", "  action greet"]


def test_a_short_command_sends_its_spans(receiver, tmp_path):
    (tmp_path / "hello.py").write_text(HELLO)
    variables = receiver.variables | {
        "OTEL_BSP_SCHEDULE_DELAY": "600000",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue",
        "OTEL_RESOURCE_ATTRIBUTES": "deployment.environment.name=test",
        "OTEL_SERVICE_NAME": "greetings",
    }
    python(tmp_path, variables, "-m", "goalward", "run", "hello.py")

    [headers], resource = receiver.headers, receiver.spans[0].resource
    assert receiver.tree() == TREE
    assert receiver.paths == ["/v1/traces"]
    assert (headers["x-team"], headers["content-encoding"]) == ("blue", "gzip")
    assert resource["service.name"] == "greetings"
    assert resource["deployment.environment.name"] == "test"


def test_the_endpoint_for_traces_and_several_exporters(receiver, tmp_path):
    variables = {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{receiver.url}/own",
        "OTEL_TRACES_EXPORTER": "otlp, console",
    }
    ran = python(tmp_path, variables, "-c", RUN)

    assert (receiver.tree(), receiver.paths) == (TREE, ["/own"])
    assert ran.stdout == "hello\n"
    assert '"name": "invoke_agent Greeter"' in ran.stderr


def test_grpc(tmp_path):
    variables = {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue"}
    with over_grpc() as receiver:
        python(tmp_path, receiver.variables | variables, "-c", RUN)

    assert (receiver.tree(), receiver.headers[0]["x-team"]) == (TREE, "blue")


def test_the_sampler_keeps_or_drops_whole_trees(receiver, tmp_path):
    variables = {"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"}
    script = f"{HELLO}\nfor _ in range(40): goalward.run(agent)"
    python(tmp_path, receiver.variables | variables, "-c", script)

    traces = {span.trace for span in receiver.spans}
    assert 0 < len(traces) < 40
    assert all(receiver.tree(trace) == TREE for trace in traces)


UNTRACED = f"""
import json, sys
def refuse(event, _):
    assert not event.startswith("socket.connect")
sys.addaudithook(refuse)
{HELLO}
platform = goalward.Platform()
print(json.dumps([
    "carried" in goalward.run(agent).events[0].data,
    [name for name in sys.modules if name.startswith("opentelemetry")],
    [plugin.error for plugin in platform.plugins if plugin.name == "otel"],
    len(platform._host.listeners),
]))
"""


@pytest.mark.parametrize(
    "variables",
    [
        {"OTEL_EXPORTER_OTLP_ENDPOINT": ""},
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "", "OTEL_SERVICE_NAME": "greetings", CONTENT: "true"},
        {"OTEL_SDK_DISABLED": "TRUE"},
        {"OTEL_TRACES_EXPORTER": "none"},
    ],
)
def test_unless_asked_it_neither_listens_nor_imports(receiver, tmp_path, variables):
    ran = python(tmp_path, receiver.variables | variables, "-c", UNTRACED)

    assert json.loads(ran.stdout) == [False, [], [None], 0]
    assert (ran.stderr, receiver.requests) == ("", [])


OWN_PROVIDER = f"""
import sys
{HELLO}
goalward.run(agent)

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(sys.argv[1])))
trace.set_tracer_provider(provider)
goalward.run(agent)
"""


def test_an_applications_provider_gets_the_spans_of_later_platforms(receiver, tmp_path):
    python(tmp_path, {}, "-c", OWN_PROVIDER, f"{receiver.url}/v1/traces")

    assert receiver.tree() == TREE


FOREIGN_PROVIDER = f"""
from opentelemetry import trace

class Foreign(trace.TracerProvider):
    def get_tracer(self, *_):
        return trace.NoOpTracer()

trace.set_tracer_provider(Foreign())
{RUN}
"""


def test_a_provider_that_is_not_the_sdks_is_refused(receiver, tmp_path):
    ran = python(tmp_path, receiver.variables, "-c", FOREIGN_PROVIDER)

    assert (ran.stdout, receiver.requests) == ("hello\n", [])
    assert "Runs are not traced. Foreign can't be told a span's id" in ran.stderr


@pytest.mark.parametrize(
    ("name", "value", "cure"),
    [
        ("OTEL_TRACES_EXPORTER", "acme", "opentelemetry-exporter-acme"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "pigeon", "one of: http/protobuf, grpc"),
        ("OTEL_BSP_EXPORT_TIMEOUT", "3s", "whole milliseconds"),
        (CONTENT, "yes", "SPAN_ONLY or NO_CONTENT"),
    ],
)
def test_a_bad_value_is_reported_and_the_run_goes_on(receiver, tmp_path, name, value, cure):
    ran = python(tmp_path, receiver.variables | {name: value}, "-c", RUN)

    assert (ran.stdout, receiver.requests) == ("hello\n", [])
    assert ran.stderr.startswith("Runs are not traced.")
    assert cure in ran.stderr


def test_a_warning_goes_once_to_an_applications_logging(receiver, tmp_path):
    code = f"import logging; logging.basicConfig(format='%(name)s: %(message)s')\n{RUN}"
    ran = python(tmp_path, receiver.variables | {CONTENT: "yes"}, "-c", code)

    assert ran.stderr.startswith("goalward.otel: Runs are not traced.")
    assert ran.stderr.count("Runs are not traced.") == 1


@pytest.mark.parametrize("is_listening", [False, True], ids=["refusing", "silent"])
def test_a_receiver_that_does_not_answer_is_given_up(tmp_path, is_listening):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if is_listening:
            ours.listen()
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{ours.getsockname()[1]}",
            "OTEL_BSP_EXPORT_TIMEOUT": "200",
        }
        ran = python(tmp_path, variables, "-c", RUN)

    assert ran.stdout == "hello\n"
    assert "Some spans were not sent within 0.2 s" in ran.stderr


def test_a_header_that_cant_be_read_is_not_quoted(receiver, tmp_path):
    variables = {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization: Bearer private,x-team=blue"}
    ran = python(tmp_path, receiver.variables | variables, "-c", RUN)

    assert "Write each as name=value" in ran.stderr
    assert "private" not in ran.stderr
    assert (receiver.tree(), receiver.headers[0]["x-team"]) == (TREE, "blue")
