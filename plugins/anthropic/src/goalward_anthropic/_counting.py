"""Gives a streamed reply all its counts, wherever in the stream the server reports them."""

from contextvars import ContextVar
from typing import Any

from goalward_anthropic._hanging_up import HangingUp

_OPENING_USAGE: ContextVar[Any] = ContextVar("anthropic_opening_usage", default=None)


class Counting(HangingUp):
    """LangChain reads only the closing counts. Those lack the tier and the cache's lifetimes."""

    def _make_message_chunk_from_anthropic_event(self, event: Any, **kwargs: Any) -> Any:
        is_closing = event.type == "message_delta" and event.usage
        if event.type == "message_start":
            _OPENING_USAGE.set(event.message.usage)
        elif is_closing and (opening := _OPENING_USAGE.get()):
            event.usage = opening.model_copy(update={k: v for k, v in event.usage if v is not None})
        chunk, opened = super()._make_message_chunk_from_anthropic_event(event, **kwargs)
        if is_closing and chunk and event.delta.stop_reason:
            chunk.response_metadata["usage"] = event.usage.model_dump(warnings=False)
        return chunk, opened
