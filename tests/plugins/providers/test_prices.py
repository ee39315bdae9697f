"""The bill for what each server reports, against genai-prices' own reading of the same counts."""

import pytest
from genai_prices import Usage, calc_price

from tests.core.ai.asking import ask
from tests.core.kit import data_of
from tests.plugins.providers.mock_servers import Text

CACHED = {"prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}}
CACHE = {"cache_read_tokens": 600, "cache_write_tokens": 300}
LIFETIMES = {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 7000}


async def streamed(ai):
    return [piece async for piece in ai.stream("Hi")]


each_way = pytest.mark.parametrize(
    "request_", [streamed, lambda ai: ai.text("Hi")], ids=["streamed", "whole"]
)


def case(server, name, reply, counts=None, terms=None, **options):
    return pytest.param(server, name, options, reply, counts or {}, terms)


@each_way
@pytest.mark.parametrize(
    ("server", "name", "options", "reply", "counts", "terms"),
    [
        case("openai", "gpt-5.6-terra", {"usage": CACHED}, CACHE),
        *(
            case("openai", "gpt-5.6-terra", {"usage": CACHED, "more": tier}, CACHE, tier)
            for tier in ({"service_tier": name} for name in ("priority", "flex", "fast"))
        ),
        case(
            "openai-responses",
            "gpt-5.4",
            {"more": {"service_tier": "flex"}},
            terms={"service_tier": "flex"},
        ),
        case("openai", "gpt-5.4", {"usage": {"total_tokens": 5100}}, {"output_tokens": 4100}),
        case(
            "anthropic",
            "claude-haiku-4-5",
            {"usage": {"cache_creation_input_tokens": 9000, "cache_creation": LIFETIMES}},
            {"input_tokens": 10_000, "cache_write_tokens": 9000, "cache_write_1h_tokens": 7000},
        ),
        case("anthropic", "claude-opus-5-5", {"usage": {"speed": "fast"}}, terms={"speed": "fast"}),
        case(
            "anthropic",
            "claude-haiku-4-5",
            {"usage": {"server_tool_use": {"web_search_requests": 3, "web_fetch_requests": 0}}},
            {"web_searches": 3},
        ),
        case(
            "google",
            "gemini-3-flash-preview",
            {"usage": {"thoughtsTokenCount": 900, "totalTokenCount": 2000}},
            {"output_tokens": 1000},
        ),
        case(
            "google",
            "gemini-4-neon",
            {},
            terms={"service_tier": "flex"},
            service_tier="flex",
        ),
    ],
    indirect=["server"],
)
async def test_a_reply_costs_what_it_is_billed(
    server, name, options, reply, counts, terms, request_
):
    server.will_reply(Text("Hello.", **reply))
    provider, plain = server.model.partition(":")[0], {"input_tokens": 1000, "output_tokens": 100}
    right = calc_price(Usage(**plain | counts), name, provider_id=provider, price_context=terms)

    run, _ = await ask({"default": server.role(model=f"{provider}:{name}", **options)}, request_)

    assert run.usage.usd == pytest.approx(float(right.total_price))
    assert right.total_price != calc_price(Usage(**plain), name, provider_id=provider).total_price


@pytest.mark.parametrize("server", ["openai"], indirect=True)
class TestOpenAI:
    async def test_the_tier_that_answered_counts_and_not_the_one_asked_for(self, server):
        server.will_reply(Text("Hello.", more={"service_tier": "default"}))

        run, _ = await ask({"default": server.role(service_tier="priority")}, streamed)

        assert run.usage.usd == pytest.approx(server.usd_per_request)

    @each_way
    @pytest.mark.parametrize(
        "usage", [None, {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}]
    )
    async def test_a_reply_with_no_count_is_not_free(self, server, usage, request_):
        server.will_reply(Text("word " * 400, more={"usage": usage}))

        run, _ = await ask({"default": server.role()}, request_)

        [call] = data_of(run, "model_called")
        assert (call["estimated"], call["usd"] > 0) == (True, True)
        assert 500 <= call["output_tokens"] < 520

    async def test_counts_that_dont_add_up_are_priced_by_their_totals(self, server):
        server.will_reply(Text("Hi", usage={"prompt_tokens_details": {"cached_tokens": 5000}}))

        run, _ = await ask({"default": server.role()}, lambda ai: ai.text("Hi"))

        assert run.usage.usd == pytest.approx(server.usd_per_request)

    async def test_a_users_own_price_can_have_rates_for_the_cache(self, server):
        server.will_reply(Text("Hi", usage=CACHED))
        prices = {server.model: {"input": 10, "output": 50, "cache_read": 1, "cache_write": 20}}

        run, _ = await ask({"default": server.role()}, streamed, settings={"prices": prices})

        assert run.usage.usd == pytest.approx((100 * 10 + 600 + 300 * 20 + 100 * 50) / 1e6)
