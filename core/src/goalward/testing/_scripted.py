"""A chat model for tests."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field
from pydantic_core import to_json

from goalward._declarations.errors import GoalwardError


class ScriptedModel(BaseChatModel):
    """Hands back its replies in order: strings, objects (as JSON), `AIMessage`s or exceptions.

    `prompts` lists the last user text of each request.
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
        return ChatResult(generations=[ChatGeneration(message=reply.model_copy())])

    async def _agenerate(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> ChatResult:
        return self._generate(messages)
