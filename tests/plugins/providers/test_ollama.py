"""What the Ollama provider adds to LangChain's client."""

import pytest

from tests.plugins.providers.agents import ask
from tests.plugins.providers.mock_servers import Error, Text

pytestmark = pytest.mark.parametrize("server", ["ollama"], indirect=True)


async def test_the_server_is_found_through_ollama_host(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    server.will_reply(Text("Ada."))

    run = await ask("ollama:qwen3:8b", str)

    assert run.result.value == "Ada."
    assert server.requests[0].body["model"] == "qwen3:8b"


@pytest.mark.parametrize(
    "wording",
    [
        "the input length exceeds the context length",
        "the prompt is longer than the context length currently available to the model",
        "input length (900 tokens) exceeds the model's maximum context length (256 tokens)",
        "request (900 tokens) exceeds the available context size (256 tokens), try increasing it",
    ],
)
async def test_a_prompt_that_is_too_long_is_an_error(server, wording):
    server.will_reply(Error(400, wording))

    run = await ask(server.role(num_ctx=256))

    [request] = server.requests
    assert request.body["options"]["num_ctx"] == 256
    assert (request.body["truncate"], request.body["shift"]) == (False, False)
    assert "raise num_ctx" in str(run.error)


async def test_a_server_that_is_down_is_named_with_how_to_start_it(server):
    server.stop()

    run = await ask(server.role())

    assert server.url.removeprefix("http://") in str(run.error)
    assert "ollama serve" in str(run.error)
