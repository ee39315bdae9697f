"""What the Google provider adds to LangChain's client, and that client's errors."""

import pytest
from langchain_google_genai import ChatGoogleGenerativeAI
from pydantic import BaseModel

from goalward import Status, hookimpl
from goalward.testing import check_provider
from tests.core.ai import asking
from tests.plugins.providers.agents import ask
from tests.plugins.providers.mock_google import SIGNATURE
from tests.plugins.providers.mock_servers import KEY, Call, Error, Text
from tests.plugins.providers.test_contract import script_of

pytestmark = pytest.mark.parametrize("server", ["google"], indirect=True)


async def streamed(ai):
    return "".join([piece async for piece in ai.stream("Who?")])


each_way = pytest.mark.parametrize("request_", [streamed, lambda ai: ai.text("Who?")])


class Tree(BaseModel):
    branches: list["Tree"]
    labels: dict[str, int]


async def test_a_tool_has_its_whole_schema_and_its_call_keeps_its_signature(server):
    def prune(tree: Tree) -> int:
        return len(tree.branches)

    server.will_reply(Call("prune", {"tree": {"branches": [], "labels": {}}}), Text("Done."))

    _, got = await asking.ask({"default": server.role()}, lambda ai: ai.text("Go", tools=[prune]))

    [declared] = server.declarations(server.requests[0].body)
    assert "#/$defs/Tree" in str(declared)
    assert "additionalProperties" in str(declared)
    assert (got, SIGNATURE in str(server.requests[1].body)) == (["Done."], True)


@each_way
@pytest.mark.parametrize("ending", ["SAFETY", "RECITATION", "PROHIBITED_CONTENT"])
async def test_a_withheld_reply_is_not_an_empty_one(server, request_, ending):
    server.will_reply(*[Text("", ending=ending)] * 3)

    run, _ = await asking.ask({"default": server.role()}, request_)

    assert "refused to answer" in run.error
    assert (len(server.requests), run.usage.usd > 0) == (1, True)


@each_way
async def test_a_malformed_call_is_paid_for_and_asked_for_again(server, request_):
    server.will_reply(Text("", ending="MALFORMED_FUNCTION_CALL"), Text("Ada."))

    run, got = await asking.ask({"default": server.role()}, request_)

    assert (got, run.usage.tokens) == (["Ada."], 2200)


async def test_the_wait_that_an_error_names_is_kept(server):
    server.will_reply(Error(429, "no", more={"details": [{"retryDelay": "0.4s"}]}), Text("Hi"))

    run, _ = await asking.ask(
        {"default": server.role()}, lambda ai: ai.text("Hi"), settings={"backoff": 0.001}
    )

    first, second = (event.at for event in run.events if event.kind == "model_called")
    assert (second - first).total_seconds() >= 0.4


async def test_an_invalid_option_is_reported_without_the_key(server):
    run = await ask(server.role(temperature=9))

    assert run.status is not Status.COMPLETED
    assert "temperature must be" in run.explain()
    assert KEY[-6:] not in run.explain()


def test_langchains_own_client_keeps_the_contract(server):
    class Plugin:
        @hookimpl
        def goalward_model_providers(self):
            return {"bare": lambda name, **options: ChatGoogleGenerativeAI(model=name, **options)}

    # To this client, one retry means one request.
    options = {"base_url": server.url, "api_key": KEY, "max_retries": 1}

    check_provider("bare:gemini-3-pro", script_of(server), options=options, plugins=[Plugin()])

    assert any(request.body["stream"] for request in server.requests)
