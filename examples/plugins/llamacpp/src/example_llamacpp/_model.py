"""A LangChain chat model for the chat API of llama.cpp's server."""

from collections.abc import Sequence
from typing import Any

import httpx
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.messages.tool import default_tool_parser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ConfigDict, SecretStr

_PATH = "/v1/chat/completions"


class ServerError(Exception):
    """Goalward reads `status_code` to tell whether to ask again."""

    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"HTTP {response.status_code}: {response.text:.300}")
        self.status_code = response.status_code


class LlamaCppChat(BaseChatModel):
    """Its fields are the options under [providers.llamacpp]."""

    model_config = ConfigDict(extra="forbid")

    model: str
    base_url: str = "http://127.0.0.1:8080"
    api_key: SecretStr | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float = 300

    @property
    def _llm_type(self) -> str:
        return "llamacpp"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        """Offer tools with each request."""
        return self.bind(tools=list(map(convert_to_openai_tool, tools)), **kwargs)

    def with_structured_output(
        self, schema: Any, *, include_raw: bool = False, **kwargs: Any
    ) -> Runnable[Any, Any]:
        """Have the server keep to a JSON schema. Goalward parses the raw reply itself."""
        if not (include_raw and isinstance(schema, dict)):
            raise NotImplementedError("Pass a JSON schema, and include_raw=True.")
        wanted = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return self.bind(response_format=wanted) | (lambda message: {"raw": message})

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **bound: Any
    ) -> ChatResult:
        with httpx.Client(**self._client_options()) as client:
            return _result(client.post(_PATH, json=self._body(messages, stop=stop, **bound)))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **bound: Any
    ) -> ChatResult:
        """Cancelling a run cancels this request, as it couldn't one that is made in a thread."""
        async with httpx.AsyncClient(**self._client_options()) as client:
            return _result(await client.post(_PATH, json=self._body(messages, stop=stop, **bound)))

    def _client_options(self) -> dict[str, Any]:
        key = self.api_key and self.api_key.get_secret_value()
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return {"base_url": self.base_url, "headers": headers, "timeout": self.timeout}

    def _body(self, messages: list[BaseMessage], **more: Any) -> dict[str, Any]:
        body = {
            "model": self.model,
            "messages": convert_to_openai_messages(messages),
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
        }
        return {key: value for key, value in (body | more).items() if value is not None}


def _result(response: httpx.Response) -> ChatResult:
    if not response.is_success:
        raise ServerError(response)
    reply = response.json()
    choice, usage = reply["choices"][0], reply["usage"]
    calls, invalid_calls = default_tool_parser(choice["message"].get("tool_calls") or [])
    message = AIMessage(
        choice["message"].get("content") or "",
        tool_calls=calls,
        invalid_tool_calls=invalid_calls,
        response_metadata={"finish_reason": choice["finish_reason"]},
        usage_metadata={
            "input_tokens": usage["prompt_tokens"],
            "output_tokens": usage["completion_tokens"],
            "total_tokens": usage["prompt_tokens"] + usage["completion_tokens"],
        },
    )
    return ChatResult(generations=[ChatGeneration(message=message)])
