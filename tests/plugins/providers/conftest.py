import os

import pytest

from tests.plugins.providers import mock_google, mock_servers

SERVERS = {
    "openai": mock_servers.OpenAIServer,
    "openai-responses": mock_servers.OpenAIResponsesServer,
    "anthropic": mock_servers.AnthropicServer,
    "anthropic-unforceable": mock_servers.UnforceableAnthropicServer,
    "google": mock_google.GoogleServer,
    "ollama": mock_servers.OllamaServer,
}


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch):
    """Keeps the keys, addresses and proxies of whoever runs the tests away from the clients."""
    prefixes = ("OPENAI_", "ANTHROPIC_", "OLLAMA_", "LANGSMITH_", "LANGCHAIN_", "GOALWARD_")
    prefixes += ("GOOGLE_", "GEMINI_")
    for name in list(os.environ):
        if name.startswith(prefixes) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture(params=SERVERS)
def server(request):
    """Each mock in turn, unless a test picks some by parametrizing this indirectly."""
    with SERVERS[request.param]() as running:
        yield running
