"""What a model call costs, in US dollars."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from goalward._ai.models import Model


class Price(BaseModel):
    """US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    input: NonNegativeFloat
    output: NonNegativeFloat


def price_of(model: Model, usage: Mapping[str, Any], own: Mapping[str, Price]) -> float | None:
    """By the user's own prices, or else by genai-prices. `None` where neither knows the model."""
    read, written = usage.get("input_tokens", 0), usage.get("output_tokens", 0)
    if price := own.get(str(model)) or own.get(model.name):
        return float(read * price.input + written * price.output) / 1_000_000
    from genai_prices import Usage, calc_price

    cache = usage.get("input_token_details") or {}
    counted = Usage(
        input_tokens=read,
        output_tokens=written,
        cache_read_tokens=cache.get("cache_read") or None,
        cache_write_tokens=cache.get("cache_creation") or None,
    )
    try:
        return float(calc_price(counted, model.name, provider_id=model.provider).total_price)
    except LookupError:
        return None
