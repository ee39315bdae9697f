"""A chat model for tests."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field
from pydantic_core import to_json

from goalward._declarations.errors import GoalwardError

_NO_TOKENS = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}


class ScriptedModel(BaseChatModel):
    """Hands back its replies in order: strings, objects (as JSON), `AIMessage`s or exceptions.

    `prompts` lists the last user text of each request. To `ai.stream`, it gives a word at a time.
    """

    prompts: list[str] = Field(default_factory=list)
    replies: list[Any] = Field(default_factory=list)

    def __init__(self, *replies: object, **fields: Any) -> None:
        super().__init__(**{"replies": list(replies), **fields})

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        """The script decides which tools are called, so those on offer change nothing."""
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        asked = [str(message.text) for message in messages if message.type == "human"]
        self.prompts.append(asked[-1] if asked else "")
        if not self.replies:
            raise GoalwardError(f"The script has no reply left for request {len(self.prompts)}.")
        reply = self.replies.pop(0)
        if isinstance(reply, BaseException) or (
            isinstance(reply, type) and issubclass(reply, BaseException)
        ):
            raise reply
        if not isinstance(reply, AIMessage):
            reply = AIMessage(reply if isinstance(reply, str) else to_json(reply).decode())
        # With no count at all, the tokens would be estimated.
        counted = reply.model_copy(update={"usage_metadata": reply.usage_metadata or _NO_TOKENS})
        return ChatResult(generations=[ChatGeneration(message=counted)])

    async def _agenerate(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> ChatResult:
        return self._generate(messages)

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        reply = (await self._agenerate(messages)).generations[0].message
        for word in re.findall(r"\S+\s*|\s+", reply.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
            await asyncio.sleep(0)
        rest = reply.model_dump(exclude={"content", "type"})
        yield ChatGenerationChunk(message=AIMessageChunk(content="", **rest))
