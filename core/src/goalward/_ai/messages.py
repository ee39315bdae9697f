"""Chat messages, as the journal keeps them and as each model can take them."""

import json
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.messages.tool import invalid_tool_call
from pydantic_core import to_jsonable_python

from goalward._journal.events import Data
from goalward._tools.results import Shown

_KEPT_OF_A_REPLY = {"content", "tool_calls", "invalid_tool_calls", "additional_kwargs"}
_THINKING = ("thinking", "redacted_thinking", "reasoning_content")
_IMAGES = "tool_images"


def as_data(message: BaseMessage) -> Data:
    """A message of a request, for the journal."""
    content = to_jsonable_python(message.content, serialize_unknown=True, bytes_mode="base64")
    return {"role": message.type, "content": content}


def reply_as_data(reply: AIMessage) -> Data:
    """A reply for the journal, with all that has to go back in the next request."""
    kept: Data = to_jsonable_python(
        reply.model_dump(include=_KEPT_OF_A_REPLY), serialize_unknown=True
    )
    return kept


def in_common(earlier: list[Data], later: list[Data]) -> int:
    """How many messages two requests start with alike. Of a reply, only its text counts."""

    def gist(data: Data) -> Any:
        return [AIMessage(data["content"]).text] if data["role"] == "ai" else data

    differing = (gist(old) != gist(new) for old, new in zip(earlier, later, strict=False))
    return next(
        (at for at, differs in enumerate(differing) if differs), min(len(earlier), len(later))
    )


def results_of(results: list[tuple[str, Shown]]) -> list[BaseMessage]:
    """The answers to some calls, by id. Images follow, as most servers take none from a tool."""
    messages: list[BaseMessage] = []
    images: list[Any] = []
    for id, shown in results:
        status = "error" if shown.failed else "success"
        messages.append(ToolMessage(shown.text, tool_call_id=id, status=status))
        for number, image in enumerate(shown.images, 1):
            images += [{"type": "text", "text": f"Image {number} of the tool call {id}:"}, image]
    return [*messages, HumanMessage(images, id=_IMAGES)] if images else messages


def without_tool_images(message: BaseMessage) -> BaseMessage:
    """A message for a model that reads only text."""
    if message.id != _IMAGES:
        return message
    return HumanMessage("The tools' images are left out, as this model takes none.")


def without_thinking(message: BaseMessage) -> BaseMessage:
    """A signed thinking block is refused once the tools or the messages before it have changed."""
    if not isinstance(message, AIMessage) or isinstance(message.content, str):
        return message
    kept = [b for b in message.content if isinstance(b, str) or b.get("type") not in _THINKING]
    return message.model_copy(update={"content": kept or ""})


def plain(reply: AIMessage) -> AIMessage:
    """A reply for another model than its author, which would refuse its blocks and signatures."""
    calls, invalid = reply.tool_calls, reply.invalid_tool_calls
    return AIMessage(str(reply.text), tool_calls=calls, invalid_tool_calls=invalid)


def whole_arguments(text: str | None) -> Data | None:
    """A streamed call's arguments. LangChain completes broken JSON, which a tool must not get."""
    with suppress(ValueError):
        if isinstance(arguments := json.loads(text or "{}", strict=False), dict):
            return arguments
    return None


def reject_unfinished_blocks(reply: AIMessage) -> None:
    """Mark the broken calls in a reply that its client has put together from a stream."""
    blocks = (block for block in reply.content if isinstance(block, dict))
    texts = {block.get("id"): block["partial_json"] for block in blocks if "partial_json" in block}
    for call in list(reply.tool_calls):
        if whole_arguments(text := texts.get(call["id"])) is None:
            reply.tool_calls.remove(call)
            invalid = invalid_tool_call(name=call["name"], args=text, id=call["id"])
            reply.invalid_tool_calls.append(invalid)
