"""Tools with awkward schemas and results, against what each provider refuses."""

import json

import pytest

from goalward import ToolResult, tool
from tests.core.ai.asking import ask
from tests.plugins.providers.agents import Customer
from tests.plugins.providers.mock_google import GoogleServer
from tests.plugins.providers.mock_servers import (
    AnthropicServer,
    Call,
    Error,
    OpenAIServer,
    Text,
)

PICTURE = "iVBORw0KGgo" + "A" * 80_001
BY_ID = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
BY_NAME = {"properties": {"name": {"type": "string"}}, "required": ["name"]}


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ({"type": "object"}, {}),
        ({"type": "object", "oneOf": [BY_ID, BY_NAME]}, {"id": 7}),
        (
            {"type": "object", "allOf": [{"$ref": "#/$defs/ById"}], "$defs": {"ById": BY_ID}},
            {"id": 7},
        ),
        ({"type": "object", "properties": {"ids": {"type": "array"}}}, {"ids": [7]}),
    ],
)
async def test_a_tool_is_offered_whatever_its_schema(server, schema, arguments):
    got = []

    @tool(name="2nd-find", schema=schema)
    def find(**given) -> str:
        """Find a customer."""
        got.append(given)
        return "found"

    server.will_reply(Call("_2nd-find", arguments), Text("Ada."))

    _, answers = await ask({"default": server.role()}, lambda ai: ai.text("Who?", tools=[find]))

    assert (answers, got) == (["Ada."], [arguments])
    assert server.tool_names(server.requests[0].body) == ["_2nd-find"]


def photograph() -> ToolResult:
    """Take a picture."""
    return ToolResult({"width": 3}, [{"type": "image", "data": PICTURE, "mimeType": "image/png"}])


async def test_an_image_in_a_result_reaches_the_model_as_an_image(server):
    server.will_reply(Call("photograph", {}), Text("A cat."))

    _, got = await ask({"default": server.role()}, lambda ai: ai.text("What?", tools=[photograph]))

    body = server.requests[1].body
    assert got == ["A cat."]
    assert server.tool_results(body) == ['{"width":3}\n[Image 1 follows.]']
    assert json.dumps(body).count(PICTURE) == 1


@pytest.mark.parametrize("server", ["openai"], indirect=True)
async def test_a_model_that_takes_no_images_is_told_so(server):
    server.will_reply(Call("photograph", {}), Text("I can't see."))
    role = server.role(profile={"image_inputs": False})

    await ask({"default": role}, lambda ai: ai.text("What?", tools=[photograph]))

    assert "takes none" in server.requests[1].body["messages"][-1]["content"]


@pytest.mark.parametrize("backup", [OpenAIServer, GoogleServer, AnthropicServer])
@pytest.mark.parametrize("server", ["anthropic-unforceable", "openai-responses"], indirect=True)
async def test_another_provider_can_take_over_between_tool_turns(server, backup):
    server.will_reply(Call("balance", {"currency": "EUR"}, thinks=True), Error(503, "down"))
    with backup() as other:
        other.will_reply(Text("A cat."))
        models = {"default": [server.role(), other.role()]}

        run, got = await ask(models, lambda ai: ai.text("What?", tools=[Customer(id=7)]))

    assert got == ["A cat."]
    assert run.usage.usd == pytest.approx(server.usd_per_request + other.usd_per_request)
