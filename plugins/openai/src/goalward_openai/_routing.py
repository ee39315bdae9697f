"""Sends a request with tools to the Responses API, for the models that take tools only there."""

import re
from typing import Any

from langchain_core.language_models import LanguageModelInput

from goalward_openai._reasoning import KeepingReasoning

_VERSION = re.compile(r"gpt-(\d+)(?:\.(\d+))?")
# On Chat Completions, models refuse tools while they reason; and later ones reason unless told.
_REFUSES_FROM, _REASONS_FROM = (5, 4), (5, 6)


class Gpt(KeepingReasoning):
    """Where `use_responses_api` rules that API out, tools are sent with reasoning turned off."""

    def _use_responses_api(self, payload: dict[str, Any]) -> bool:
        is_free = self.use_responses_api is None
        return super()._use_responses_api(payload) or (is_free and self._refuses_tools(payload))

    def _get_request_payload(self, input_: LanguageModelInput, **kwargs: Any) -> dict[str, Any]:
        if self._refuses_tools(kwargs):
            if self.use_responses_api is False:
                kwargs["reasoning_effort"] = self.reasoning_effort or "none"
            elif self.use_responses_api is None and self.store is None:
                # Unlike Chat Completions, that API keeps every conversation unless it is told.
                kwargs |= {"store": False, "include": ["reasoning.encrypted_content"]}
        payload = super()._get_request_payload(input_, **kwargs)
        for message in payload.get("messages", ()):
            if message["role"] == "assistant" and isinstance(message["content"], list):
                message["content"] = _for_chat_completions(message["content"])
        return payload

    def _refuses_tools(self, request: dict[str, Any]) -> bool:
        found = _VERSION.match(self.model_name)
        if not (found and request.get("tools")) or self.reasoning_effort == "none":
            return False
        version = int(found[1]), int(found[2] or 0)
        return version >= (_REFUSES_FROM if self.reasoning_effort else _REASONS_FROM)


def _for_chat_completions(blocks: list[Any]) -> list[Any] | None:
    """A typed reply is asked for without tools, after turns that came from the other API."""
    texts = (b if isinstance(b, str) else b.get("type") == "text" and b["text"] for b in blocks)
    return [{"type": "text", "text": text} for text in texts if text] or None
