"""Closes a stream that is left early, so that Claude stops writing, and charging for it."""

from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import Any

from langchain_anthropic import ChatAnthropic
from langchain_core.outputs import ChatGenerationChunk

_RESPONSES: ContextVar[list[Any]] = ContextVar("anthropic_responses")


class HangingUp(ChatAnthropic):
    """LangChain leaves the connection open until the garbage collector finds it."""

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        responses: list[Any] = []
        _RESPONSES.set(responses)
        try:
            async for chunk in super()._astream(*args, **kwargs):
                yield chunk
        finally:
            for response in responses:
                await response.http_response.aclose()

    async def _acreate(self, payload: dict[str, Any]) -> Any:
        response = await super()._acreate(payload)
        if payload.get("stream"):
            _RESPONSES.get([]).append(response)
        return response
