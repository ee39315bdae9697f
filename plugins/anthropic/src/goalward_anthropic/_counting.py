"""Counts the prompt of a streamed reply, wherever in the stream the server reports it."""

from contextvars import ContextVar
from typing import Any

from goalward_anthropic._hanging_up import HangingUp

_OPENING_USAGE: ContextVar[Any] = ContextVar("anthropic_opening_usage", default=None)
_PROMPT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Counting(HangingUp):
    """LangChain reads only the closing counts, in which those of the prompt are optional."""

    def _make_message_chunk_from_anthropic_event(self, event: Any, **kwargs: Any) -> Any:
        if event.type == "message_start":
            _OPENING_USAGE.set(event.message.usage)
        elif event.type == "message_delta" and event.usage:
            for name in _PROMPT_COUNTS:
                if getattr(event.usage, name, None) is None:
                    setattr(event.usage, name, getattr(_OPENING_USAGE.get(), name, None))
        return super()._make_message_chunk_from_anthropic_event(event, **kwargs)
