"""What a request has used, by its reply; and the most that it could use, beforehand."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.utils import count_tokens_approximately

from goalward._ai.models import Model
from goalward._ai.prices import Billed
from goalward._journal.events import Data

_TERMS = ("service_tier", "speed")
# For these tiers LangChain puts the tier's name in front of each detail's.
_PREFIXED_TIERS = ("priority", "flex")
_OUTPUT_LIMITS = ("max_tokens", "max_output_tokens", "max_completion_tokens", "num_predict")
_LONGEST_REPLY = 128_000
_MOST_AN_IMAGE = 5000
_MOST_A_SERVER_ADDS = 1000


def billed_for(model: Model, reply: AIMessage) -> Billed:
    """What the server has counted, which is 0 where it has no count."""
    usage: Mapping[str, Any] = reply.usage_metadata or {}
    read, written = usage.get("input_tokens", 0), usage.get("output_tokens", 0)
    if read:  # Some servers count thinking only in the total. It is billed as output.
        written = max(written, usage.get("total_tokens", 0) - read)
    inputs, outputs = (usage.get(f"{side}_token_details") or {} for side in ("input", "output"))
    raw = reply.response_metadata.get("usage")
    raw = raw if isinstance(raw, Mapping) else {}
    an_hour = inputs.get("ephemeral_1h_input_tokens") or 0
    by_lifetime = an_hour + (inputs.get("ephemeral_5m_input_tokens") or 0)
    parts = {
        "cache_read_tokens": _detail(inputs, "cache_read"),
        "cache_write_tokens": max(_detail(inputs, "cache_creation"), by_lifetime),
        "cache_write_1h_tokens": an_hour,
        "input_audio_tokens": _detail(inputs, "audio"),
        "output_audio_tokens": _detail(outputs, "audio"),
        "output_reasoning_tokens": _detail(outputs, "reasoning"),
        "web_searches": (raw.get("server_tool_use") or {}).get("web_search_requests"),
    }
    terms = _terms_asked_for(model) | _terms_in(raw) | _terms_in(reply.response_metadata)
    if tier := next((tier for tier in _PREFIXED_TIERS if tier in inputs), None):
        terms["service_tier"] = tier
    return Billed(read, written, {part: count for part, count in parts.items() if count}, terms)


def estimated(
    billed: Billed, messages: list[BaseMessage], offers: list[Data], reply: AIMessage
) -> Billed:
    """The server's counts, filled in at four characters a token."""
    thoughts = str(reply.additional_kwargs.get("reasoning_content") or "")
    written = max(billed.written, count_tokens_approximately([reply]) + len(thoughts) // 4)
    read = billed.read or count_tokens_approximately(messages, tools=[*offers])
    return billed._replace(read=read, written=written)


def at_most(model: Model, messages: list[BaseMessage], offers: list[Data]) -> Billed:
    """A token for each character sent, and the longest reply that the model may give."""
    read = _MOST_A_SERVER_ADDS + count_tokens_approximately(
        messages, tools=[*offers], chars_per_token=1, tokens_per_image=_MOST_AN_IMAGE
    )
    profile = getattr(model.chat, "profile", None) or {}
    limits = [*(_option(model, name) for name in _OUTPUT_LIMITS), profile.get("max_output_tokens")]
    written = next((n for n in limits if isinstance(n, int) and n > 0), _LONGEST_REPLY)
    return Billed(read, written, {}, _terms_asked_for(model))


def _detail(details: Mapping[str, Any], name: str) -> int:
    return sum(details.get(key) or 0 for key in (name, *(f"{t}_{name}" for t in _PREFIXED_TIERS)))


def _terms_asked_for(model: Model) -> dict[str, str]:
    return _terms_in({name: _option(model, name) for name in _TERMS})


def _terms_in(data: Mapping[str, Any]) -> dict[str, str]:
    return {name: data[name] for name in _TERMS if isinstance(data.get(name), str)}


def _option(model: Model, name: str) -> Any:
    """One of a chat model's options, whether it was bound, passed on or set."""
    tables = (getattr(model.chat, field, None) for field in ("kwargs", "model_kwargs"))
    given = (table[name] for table in tables if isinstance(table, Mapping) and name in table)
    return next(given, getattr(model.chat, name, None))
