"""The middleware `mask`, which keeps e-mail addresses and card numbers from models."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ConfigDict

from example_mask._masking import masked
from goalward import ModelRequest, Settings, ToolFailed, ToolRequest, hookimpl

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage

_M = TypeVar("_M", bound="BaseMessage")


class Options(BaseModel):
    """The table [mask] of goalward.toml."""

    model_config = ConfigDict(extra="forbid")

    trusted_tools: list[str] = []


class Mask:
    """Masks prompts, replies, and what tools give back. A tool still gets its arguments."""

    name = "mask"

    def __init__(self, options: Options | None = None) -> None:
        self._trusted = (options or Options()).trusted_tools

    async def model_call(
        self, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable["AIMessage"]]
    ) -> "AIMessage":
        reply = await proceed(request.replace(messages=map(_masked_message, request.messages)))
        return _masked_message(reply)

    async def tool_call(
        self, request: ToolRequest, proceed: Callable[[ToolRequest], Awaitable[Any]]
    ) -> Any:
        if request.tool in self._trusted:
            return await proceed(request)
        try:
            return masked(await proceed(request))
        except Exception as error:
            if (text := masked(str(error))) == str(error):
                raise
            raise ToolFailed(f"{type(error).__name__}: {text}") from None


def _masked_message(message: _M) -> _M:
    """A typed reply may come as the arguments of a tool call."""
    changed = {"content": masked(message.content)}
    for field in ("tool_calls", "invalid_tool_calls"):
        if calls := getattr(message, field, None):
            changed[field] = [call | {"args": masked(call["args"])} for call in calls]
    return message.model_copy(update=changed)


@hookimpl
def goalward_middleware(settings: Settings) -> list[object]:
    return [Mask(settings.section("mask", Options))]
