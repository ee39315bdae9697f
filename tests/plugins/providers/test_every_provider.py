"""What every provider does alike, with its real client against a mock of its wire format."""

import json
import subprocess
import sys

import pytest

from goalward import Status
from tests.plugins.providers.agents import ask
from tests.plugins.providers.mock_servers import (
    INPUT_TOKENS,
    KEY,
    OUTPUT_TOKENS,
    Call,
    Error,
    Silence,
    Text,
    Typed,
)

ADA = {"name": "Ada"}
TOKENS = INPUT_TOKENS + OUTPUT_TOKENS


async def test_text(server):
    server.will_reply(Text("Ada."))

    run = await ask(server.role(), str)

    assert run.result.value == "Ada."
    [request] = server.requests
    assert request.body["model"] == server.model.partition(":")[2]
    assert any(KEY in value for value in request.headers.values())


async def test_a_typed_reply_is_asked_for_with_its_schema(server):
    server.will_reply(Typed(ADA))

    run = await ask(server.role())

    assert run.result.value == ADA
    [request] = server.requests
    assert server.forced_schema(request.body)["properties"]["name"]["type"] == "string"


async def test_an_invalid_reply_is_asked_for_again_and_both_are_counted(server):
    server.will_reply(Typed({"nickname": "Ada"}), Typed(ADA))

    run = await ask(server.role())

    assert run.result.value == ADA
    assert run.usage.tokens == 2 * TOKENS
    assert float(run.usage.usd) == pytest.approx(2 * server.usd_per_request)


async def test_a_tool_is_called_and_the_model_gets_its_result(server):
    server.will_reply(Call("balance", {"currency": "EUR"}), Text("Ada has 42 euros."))

    run = await ask(server.role(), str, with_tool=True)

    assert run.result.value == "Ada has 42 euros."
    first, second = server.requests
    assert server.tool_names(first.body) == ["balance"]
    assert server.tool_results(second.body) == ["42 EUR"]


async def test_tools_come_first_and_the_schema_afterwards(server):
    server.will_reply(Call("balance", {"currency": "EUR"}), Text("It is Ada."), Typed(ADA))

    run = await ask(server.role(), with_tool=True)

    assert run.result.value == ADA
    bodies = [request.body for request in server.requests]
    assert [server.tool_names(body) for body in bodies] == [["balance"], ["balance"], []]
    assert [bool(server.forced_schema(body)) for body in bodies] == [False, False, True]
    assert "42 EUR" in json.dumps(bodies[-1])


async def test_a_rejected_key_is_tried_once_and_never_recorded(server):
    server.will_reply(Error(401, "Incorrect API key provided"))

    run = await ask(server.role())

    assert run.status is Status.FAILED
    assert len(server.requests) == 1
    assert "Incorrect API key provided" in str(run.error)
    assert KEY not in repr(run.events) + repr(run.error) + run.explain()


@pytest.mark.parametrize("status", [429, 500])
async def test_a_passing_fault_is_retried(server, status):
    server.will_reply(Error(status, "Try later"), Typed(ADA))

    run = await ask(server.role())

    assert run.result.value == ADA
    assert len(server.requests) == 2


async def test_a_lasting_rate_limit_gets_three_requests_in_all(server):
    server.will_reply(*[Error(429, "Rate limit reached")] * 9)

    run = await ask(server.role())

    assert run.status is Status.FAILED
    assert len(server.requests) == 3
    assert "Rate limit reached" in str(run.error)


async def test_a_silent_server_times_out(server):
    server.will_reply(*[Silence()] * 3)

    run = await ask(server.role(timeout=0.05))

    assert run.status is Status.FAILED
    assert "timed out" in str(run.error)


@pytest.mark.parametrize(
    "reply",
    [Text('{"name": "Ad', cut_off=True), Typed({"name": "Ad"}, cut_off=True)],
    ids=["broken JSON", "valid JSON"],
)
async def test_a_cut_off_value_is_never_used_but_is_paid_for(server, reply):
    server.will_reply(*[reply] * 3)

    run = await ask(server.role())

    assert run.status is Status.FAILED
    assert "cut off" in str(run.error)
    assert run.usage.tokens == len(server.requests) * TOKENS


async def test_cut_off_text_is_never_used(server):
    server.will_reply(*[Text("It was Ad", cut_off=True)] * 3)

    run = await ask(server.role(), str)

    assert run.status is Status.FAILED
    assert "cut off" in str(run.error)


async def test_a_roles_options_override_its_providers(server):
    server.will_reply(Text("Ada."))
    options = server.role()
    role = {"model": options.pop("model"), "api_key": "key-of-the-role"}

    run = await ask(role, str, providers={server.model.partition(":")[0]: options})

    assert run.result.value == "Ada."
    assert any("key-of-the-role" in value for value in server.requests[0].headers.values())


async def test_numbers_can_be_set_by_variables(server, monkeypatch):
    prefix = f"GOALWARD_PROVIDERS__{server.model.partition(':')[0].upper()}__"
    monkeypatch.setenv(f"{prefix}TIMEOUT", "60")
    monkeypatch.setenv(f"{prefix}TEMPERATURE", "1")
    server.will_reply(Text("Ada."))

    run = await ask(server.role(), str)

    assert run.result.value == "Ada."
    [request] = server.requests
    assert request.body.get("options", request.body)["temperature"] == 1


async def test_a_misspelt_option_is_reported(server):
    run = await ask(server.role(temprature=0))

    assert "no option temprature. Did you mean temperature?" in run.explain()
    assert server.requests == []


async def test_a_client_cant_be_given_retries_of_its_own(server):
    run = await ask(server.role(max_retries=5))

    assert "no option max_retries" in run.explain()
    assert server.requests == []


def test_langchains_clients_are_not_imported_until_a_model_is_used():
    program = """
import sys
from goalward import Platform

Platform(models={"a": "openai:a", "b": "anthropic:b", "c": "ollama:c", "d": "google:d"}).plugins
print(*sys.modules)
"""
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())

    assert {
        "goalward_openai",
        "goalward_anthropic",
        "goalward_ollama",
        "goalward_google",
    } <= modules
    assert not {"langchain_openai", "langchain_anthropic", "langchain_ollama"} & modules
    assert not {"langchain_google_genai", "google.genai"} & modules
