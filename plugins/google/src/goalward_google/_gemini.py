"""LangChain's Gemini client, with exact tool schemas, and errors where it would give no reply."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

from google.genai import types
from langchain_core.exceptions import ModelAPIError, ModelTimeoutError
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_google_genai import ChatGoogleGenerativeAI


class MalformedReply(ModelAPIError):
    """Gemini could not form its reply. Goalward charges for the `raw_message`, and asks again."""

    def __init__(self, generation: ChatGeneration, reason: str) -> None:
        super().__init__(f"Gemini ended its reply with {reason}.")
        self.raw_message = generation.message


class Gemini(ChatGoogleGenerativeAI):
    """A Gemini model, as Goalward calls it."""

    def _format_tools(self, tools: Any = None, functions: Any = None) -> list[Any] | None:
        """LangChain rewrites schemas in an older dialect, which has no dicts, tuples or cycles."""
        if not tools or not all(isinstance(tool, dict) and "function" in tool for tool in tools):
            return super()._format_tools(tools, functions)
        declarations = [
            types.FunctionDeclaration(
                name=function["name"],
                description=function.get("description"),
                parameters_json_schema=function.get("parameters"),
            )
            for function in (tool["function"] for tool in tools)
        ]
        return [types.Tool(function_declarations=declarations)]

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        with self._explained():
            result = await super()._agenerate(*args, **kwargs)
        _refuse_malformed(result.generations[0])
        return result

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        stream: Any = super()._astream(*args, **kwargs)
        with self._explained():
            async with aclosing(stream):
                async for chunk in stream:
                    _refuse_malformed(chunk)
                    details = chunk.message.response_metadata
                    if (details.get("prompt_feedback") or {}).get("block_reason"):
                        # With no reason, it would pass for a stream that broke off.
                        details["finish_reason"] = "content_filter"
                    yield chunk

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # The SDK uses whichever HTTP library is installed, and their timeouts have no text.
            if "Timeout" not in type(error).__name__:
                raise
            raise ModelTimeoutError(
                "Gemini timed out. Raise timeout under [providers.google]."
            ) from error


def _refuse_malformed(generation: ChatGeneration) -> None:
    details = generation.generation_info or {}
    if details.get("normalized_finish_reason") == "error":
        raise MalformedReply(generation, details["finish_reason"])
