"""A tool's result as a model is shown it: text, and any images as images."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import to_json

from goalward._journal.events import Data

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_LARGEST_IMAGE = 5 * 2**20  # As base64. It is Anthropic's limit, the lowest of the providers'.
_DATA_URL = re.compile(r"data:([^;,]+);base64,(.*)", re.DOTALL)


@dataclass(frozen=True)
class ToolResult:
    """A tool's `value`, with blocks of `content` that only a model gets, such as an image."""

    value: Any
    content: Sequence[dict[str, Any]]


class Shown(NamedTuple):
    """What a model gets for a call. `images` are LangChain's blocks."""

    text: str
    failed: bool = False
    images: Sequence[Data] = ()


def for_code(result: Any) -> Any:
    """What an action gets of what a tool returned."""
    return result.value if isinstance(result, ToolResult) else result


def for_a_model(result: Any) -> Any:
    """What a model gets of it."""
    return [result.value, *result.content] if isinstance(result, ToolResult) else result


def shown(result: Any, max_chars: int | None, *, failed: bool = False) -> Shown:
    """Some JSON as text, in which a note stands for each image, sound or file."""
    images: list[Data] = []
    rest = _without_media(result, images)
    is_content = isinstance(rest, list) and (rest != result or any(map(_is_text_block, rest)))
    text = "\n".join(map(_text_of, rest)) if is_content else _text_of(rest)
    if max_chars is not None and len(text) > max_chars:
        note = f"Cut: these are the first {max_chars} of {len(text)} characters. Ask for less."
        text = f"{text[:max_chars]}\n[{note}]"
    return Shown(text, failed, images)


def _is_text_block(data: Any) -> bool:
    is_text = isinstance(data, dict) and data.get("type") == "text"
    return is_text and data.keys() - {"annotations", "_meta"} == {"type", "text"}


def _text_of(data: Any) -> str:
    data = data["text"] if _is_text_block(data) else data
    return data if isinstance(data, str) else to_json(data).decode()


def _without_media(data: Any, images: list[Data]) -> Any:
    if isinstance(data, list):
        return [_without_media(part, images) for part in data]
    if not isinstance(data, dict):
        return data
    if (media := _media_in(data)) is None:
        return {key: _without_media(part, images) for key, part in data.items()}
    kind, base64 = media
    if kind not in _IMAGE_TYPES or len(base64) > _LARGEST_IMAGE:
        return f"[Left out: {len(base64) * 3 // 4} bytes of {kind}, which a model can't be sent.]"
    images.append({"type": "image", "base64": base64, "mime_type": kind})
    return f"[Image {len(images)} follows.]"


def _media_in(block: Data) -> tuple[str, str] | None:
    """The media type and base64 of a block in the form of MCP, LangChain, Anthropic or OpenAI."""
    match block:
        case (
            {"type": "image" | "audio", "mimeType": str(kind), "data": str(data)}
            | {"type": "image" | "audio" | "file", "mime_type": str(kind), "base64": str(data)}
            | {"type": "image", "source": {"media_type": str(kind), "data": str(data)}}
            | {"uri": _, "mimeType": str(kind), "blob": str(data)}
        ):
            return kind, data
        case {"uri": _, "blob": str(data)}:
            return "application/octet-stream", data
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            found = _DATA_URL.fullmatch(url)
            return (found[1], found[2]) if found else None
    return None
