"""A real model on an Ollama server, such as the one that `.ci/with-ollama` starts."""

import os
from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class OllamaServer:
    url: str
    model: str


@pytest.fixture
def ollama_server():
    url, model = os.getenv("LIVE_OLLAMA_URL"), os.getenv("LIVE_OLLAMA_MODEL")
    if not (url and model):
        pytest.skip("needs LIVE_OLLAMA_URL and LIVE_OLLAMA_MODEL; see .ci/with-ollama")
    return OllamaServer(url.rstrip("/"), model)


@pytest.fixture
def live_model(ollama_server):
    """A role's table, for `Platform(models={"default": live_model})`."""
    return {
        "model": f"ollama:{ollama_server.model}",
        "base_url": ollama_server.url,
        "temperature": 0,
        "num_predict": 256,  # A small model can ramble until its context is full.
    }
