"""A real model streams, through Ollama's own API and through its OpenAI one."""

import pytest

from tests.core.ai.asking import ask
from tests.core.kit import data_of

pytestmark = pytest.mark.live


@pytest.mark.parametrize("api", ["ollama", "openai"])
async def test_a_reply_streams_and_the_server_counts_its_tokens(api, live_model, ollama_server):
    compatible = {"model": f"openai:{ollama_server.model}", "base_url": f"{ollama_server.url}/v1"}
    role = live_model if api == "ollama" else compatible | {"temperature": 0}

    async def read(ai):
        return [piece async for piece in ai.stream("What is the capital of France?")]

    run, [pieces] = await ask({"default": role}, read)

    [call] = data_of(run, "model_called")
    assert len(pieces) > 1
    assert "Paris" in "".join(pieces)
    assert "".join(data["text"] for data in data_of(run, "text_streamed")) == "".join(pieces)
    assert call["output_tokens"] >= len(pieces)
    assert "estimated" not in call
