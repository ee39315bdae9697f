"""What a model call costs, in US dollars."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from goalward._ai.models import Model


class Price(BaseModel):
    """US dollars for a million tokens. Cached ones cost as other input does, unless it says."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Billed(NamedTuple):
    """What a request is billed for. `parts` and `terms` are in the words of genai-prices.

    `parts` count the tokens among `read` and `written` that have a price of their own, and
    searches. `terms` are such as the service tier.
    """

    read: int
    written: int
    parts: Mapping[str, int]
    terms: Mapping[str, str]


def price_of(model: Model, billed: Billed, own: Mapping[str, Price]) -> float | None:
    """By the user's own prices, or else by genai-prices. `None` where neither knows the model."""
    if price := own.get(str(model)) or own.get(model.name):
        total = billed.read * price.input + billed.written * price.output
        for part, rate in (("cache_read", price.cache_read), ("cache_write", price.cache_write)):
            if rate is not None:
                total += billed.parts.get(f"{part}_tokens", 0) * (rate - price.input)
        return max(total, 0) / 1_000_000
    try:
        return _listed_price(model, billed)
    except ValueError:  # The server's parts don't add up to its totals.
        return _listed_price(model, billed._replace(parts={}))


def _listed_price(model: Model, billed: Billed) -> float | None:
    from genai_prices import Usage, calc_price

    used = Usage(input_tokens=billed.read, output_tokens=billed.written, **billed.parts)
    name, terms = model.name.removeprefix("models/"), dict(billed.terms)
    # A compatible server has prices of its own, for the same names.
    if isinstance(address := getattr(model.chat, "openai_api_base", None), str):
        with suppress(LookupError):
            price = calc_price(used, name, provider_api_url=address, price_context=terms)
            return float(price.total_price)
    with suppress(LookupError):
        price = calc_price(used, name, provider_id=model.provider, price_context=terms)
        return float(price.total_price)
    return None
