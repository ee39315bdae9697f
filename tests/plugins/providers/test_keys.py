"""Where the hosted providers find their keys."""

import pytest

from tests.plugins.providers.agents import ask
from tests.plugins.providers.mock_servers import KEY, Text

each_key = pytest.mark.parametrize(
    ("server", "variable"),
    [
        ("openai", "OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_API_KEY"),
        ("google", "GOOGLE_API_KEY"),
    ],
    indirect=["server"],
)


@each_key
async def test_a_missing_key_is_reported_by_its_variable(server, variable, monkeypatch):
    # With no base_url, only this keeps a wrongly made client away from the real service.
    monkeypatch.setenv("HTTPS_PROXY", server.url.removesuffix(server.base_path))

    run = await ask(server.model)

    assert f"Set {variable}" in run.explain()


@each_key
async def test_the_key_comes_from_the_environment(server, variable, monkeypatch):
    monkeypatch.setenv(variable, KEY)
    server.will_reply(Text("Ada."))

    run = await ask({"model": server.model, "base_url": server.url}, str)

    assert run.result.value == "Ada."
    assert any(KEY in value for value in server.requests[0].headers.values())


@pytest.mark.parametrize("server", ["openai"], indirect=True)
async def test_an_invalid_option_is_reported_without_any_part_of_the_key(server):
    key = "sk-" + "0123456789" * 10

    run = await ask(server.role(api_key=key, n=0))

    assert "n must be at least 1" in run.explain()
    assert "0123456789" not in run.explain()


@pytest.mark.parametrize("server", ["openai"], indirect=True)
class TestACompatibleEndpointNeedsNoKey:
    async def test_named_by_an_option(self, server):
        server.will_reply(Text("Ada."))

        run = await ask({"model": "openai:local", "base_url": server.url}, str)

        assert run.result.value == "Ada."

    async def test_named_by_the_environment(self, server, monkeypatch):
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        server.will_reply(Text("Ada."))

        run = await ask("openai:local", str)

        assert run.result.value == "Ada."
