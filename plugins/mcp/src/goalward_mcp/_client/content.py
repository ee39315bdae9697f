"""A tool's result, as the value that an action or a model gets."""

from typing import Any

from mcp_types import (
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    TextContent,
    TextResourceContents,
)

from goalward_mcp._protocol import on_the_wire


def content_of(result: CallToolResult) -> Any:
    """The structured content if there is any, or else the text, or else the blocks."""
    if result.structured_content is not None:
        return result.structured_content
    if (text := text_of(result.content)) is not None:
        return text
    return [on_the_wire(each) for each in result.content]


def text_of(blocks: list[ContentBlock]) -> str | None:
    """Their text, if that is all that they hold."""
    parts = [each.resource if isinstance(each, EmbeddedResource) else each for each in blocks]
    texts = [part.text for part in parts if isinstance(part, TextContent | TextResourceContents)]
    return "\n".join(texts) if len(texts) == len(parts) else None
