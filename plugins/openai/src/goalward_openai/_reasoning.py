"""Sends a compatible server's reasoning back with each tool result, as those servers require."""

from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI

# DeepSeek's text, and Gemini's signature of a whole message.
_AS_THEY_ARE = ("reasoning_content", "extra_content")
# LangChain would join the parts of a stream's lists field by field, so each is kept in a wrapper.
_DETAILS, _OF_CALLS = "reasoning_parts", "tool_call_extras"


class KeepingReasoning(ChatOpenAI):
    """LangChain drops every field that OpenAI's own server doesn't have."""

    def _create_chat_result(self, response: Any, generation_info: Any = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        body = response if isinstance(response, dict) else response.model_dump(warnings=False)
        for generation, choice in zip(result.generations, body["choices"], strict=True):
            generation.message.additional_kwargs |= _reasoning_in(choice["message"], is_whole=True)
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], *args: Any, **kwargs: Any
    ) -> ChatGenerationChunk | None:
        made = super()._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
        if made and chunk.get("choices"):
            delta = chunk["choices"][0]["delta"]
            made.message.additional_kwargs |= _reasoning_in(delta, is_whole=False)
        return made

    def _get_request_payload(self, input_: LanguageModelInput, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **kwargs)
        messages = self._convert_input(input_).to_messages()
        for message, sent in zip(messages, payload.get("messages", ()), strict=False):
            if isinstance(message, AIMessage):
                _put_back(message.additional_kwargs, sent)
        return payload


def _reasoning_in(message: dict[str, Any], *, is_whole: bool) -> dict[str, Any]:
    kept = {field: message[field] for field in _AS_THEY_ARE if message.get(field) is not None}
    if details := message.get("reasoning_details"):  # OpenRouter's
        kept[_DETAILS] = [{"part": part, "is_whole": is_whole} for part in details]
    if extras := [
        {"id": call.get("id"), "position": call.get("index"), "extra": call["extra_content"]}
        for call in message.get("tool_calls") or ()
        if call.get("extra_content")
    ]:
        kept[_OF_CALLS] = extras
    return kept


def _put_back(kept: dict[str, Any], sent: dict[str, Any]) -> None:
    sent |= {field: kept[field] for field in _AS_THEY_ARE if field in kept}
    if _DETAILS in kept:
        sent["reasoning_details"] = _joined(kept[_DETAILS])
    if calls := sent.get("tool_calls"):
        by_id = {call["id"]: call for call in calls}
        for each in kept.get(_OF_CALLS, ()):
            # In a stream, a signature may come after its call, with no id.
            call = by_id.get(each["id"]) or calls[min(each["position"] or 0, len(calls) - 1)]
            call["extra_content"] = each["extra"]


def _joined(wrapped: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The details, with each one that was streamed in pieces as it would have come whole."""
    details: list[dict[str, Any]] = []
    for each in wrapped:
        part, last = each["part"], details[-1] if details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part.get("type"))
        is_same = all(last.get(key) == part.get(key) for key in ("type", "index"))
        if field and is_same and not (each["is_whole"] or last.get("signature")):
            text = (last.get(field) or "") + (part.get(field) or "")
            last |= {key: value for key, value in part.items() if value} | {field: text}
        else:
            details.append(dict(part))
    return details
