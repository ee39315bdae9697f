"""A tool's result, as the value that an action or a model gets."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp_types import (
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    TextContent,
    TextResourceContents,
)

from goalward import ToolResult
from goalward_mcp._protocol import on_the_wire


def content_of(result: CallToolResult, cleared: Callable[[Any], Any]) -> Any:
    """The structured content if there is any, or else the text, or else the blocks.

    Blocks that say more than the structured content go to a model with it. All is `cleared`.
    """
    value, blocks = result.structured_content, [on_the_wire(each) for each in result.content]
    if value is None:
        text = text_of(result.content)
        return cleared(blocks if text is None else text)
    more = [block for block in blocks if not _repeats(block, value)]
    return ToolResult(cleared(value), cleared(more)) if more else cleared(value)


def _repeats(block: dict[str, Any], value: Any) -> bool:
    """Servers copy the structured content into text, whole or as the `result` that it wraps."""
    if block["type"] != "text":
        return False
    inner = value.get("result", value) if isinstance(value, dict) else value
    copies = [value, inner, *(inner if isinstance(inner, list) else ())]
    with suppress(ValueError):
        if json.loads(block["text"]) in copies:
            return True
    return block["text"] in copies


def text_of(blocks: list[ContentBlock]) -> str | None:
    """Their text, if that is all that they hold."""
    parts = [each.resource if isinstance(each, EmbeddedResource) else each for each in blocks]
    texts = [part.text for part in parts if isinstance(part, TextContent | TextResourceContents)]
    return "\n".join(texts) if len(texts) == len(parts) else None
