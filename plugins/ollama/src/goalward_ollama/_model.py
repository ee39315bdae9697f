"""Makes LangChain's Ollama client from a role's options."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

import httpx
from langchain_core.exceptions import (
    ContextOverflowError,
    IncompleteStreamError,
    ModelConnectionError,
    ModelTimeoutError,
)
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.utils import get_pydantic_field_names
from langchain_ollama import ChatOllama
from ollama import ResponseError

from goalward import GoalwardError

_TIMEOUT_SECONDS = 300
_OPTIONS = get_pydantic_field_names(ChatOllama) - {"model"} | {"api_key", "timeout"}
# The wording depends on the server's release, and on which of its runners has the model.
_OVERFLOW = re.compile(r"(exceeds|longer than) .{0,30}context (length|size|window)")


class Ollama(ChatOllama):
    """Raises errors that say what to do and whether to retry, where ChatOllama raises httpx's."""

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        with self._explained():
            return await super()._agenerate(*args, **kwargs)

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        is_done = False
        with self._explained():
            async for chunk in super()._astream(*args, **kwargs):
                is_done = is_done or bool((chunk.generation_info or {}).get("done"))
                yield chunk
        if not is_done:
            raise IncompleteStreamError("Ollama's reply broke off before its end.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.TimeoutException as error:
            raise ModelTimeoutError(
                f"Ollama at {_address(error)} timed out. Raise timeout under [providers.ollama]."
            ) from error
        except httpx.TransportError as error:
            raise ModelConnectionError(
                f"Can't reach Ollama at {_address(error)}: {error}. Start it with `ollama serve`, "
                "or give its address in OLLAMA_HOST."
            ) from error
        except ResponseError as error:
            if not _OVERFLOW.search(str(error)):
                raise
            raise ContextOverflowError(
                f"The prompt is longer than the context window of ollama:{self.model}. "
                "Shorten it, or raise num_ctx under [providers.ollama]."
            ) from error


def make_model(name: str, options: dict[str, Any]) -> Ollama:
    for option in sorted(options.keys() - _OPTIONS):
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(option, _OPTIONS, 1))
        raise GoalwardError(f"ollama:{name} has no option {option}.{hint}")
    options = dict(options)
    timeout = float(options.pop("timeout", _TIMEOUT_SECONDS))  # Variables give text.
    client = {"timeout": timeout} | options.pop("client_kwargs", {})
    if key := options.pop("api_key", None):
        client["headers"] = {"authorization": f"Bearer {key}", **client.get("headers", {})}
    hooks = {"event_hooks": {"request": [_forbid_truncation]}}
    options["async_client_kwargs"] = hooks | options.get("async_client_kwargs", {})
    return Ollama(model=name, client_kwargs=client, **options)


async def _forbid_truncation(request: httpx.Request) -> None:
    """Makes the server report a full context window instead of dropping part of the prompt.

    Ollama's Python client has no parameters for these two fields of the chat API.
    """
    if request.method == "POST" and request.url.path.endswith("/api/chat"):
        fields = json.loads(await request.aread()) | {"truncate": False, "shift": False}
        body = json.dumps(fields).encode()
        request.stream = httpx.ByteStream(body)
        request.headers["content-length"] = str(len(body))


def _address(error: httpx.RequestError) -> str:
    return error.request.url.netloc.decode()
