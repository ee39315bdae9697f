"""The attributes that hold prompts, values and messages, which are recorded only on request."""

import json
from typing import Any

from goalward import Event
from goalward_otel._conventions import Attributes, finish_reason
from goalward_otel._spans import Span

_ROLES = {"human": "user", "ai": "assistant"}
_TEXTS = ("reason", "explanation", "message", "text", "by")
# A receiver refuses a request that is too large, and with it every other span of the batch.
_LONGEST_TEXT = 16_000


def content_of(span: Span) -> Attributes:
    """What went into a span's work, and what came of it."""
    opening, data = span.opening.data, span.ending.data if span.ending else {}
    own: Attributes = {}
    if span.subject == "model":
        own["gen_ai.input.messages"] = _json([*map(_input, data["messages"])])
        own["gen_ai.output.messages"] = _json([_output(data)]) if "reply" in data else None
    elif span.subject == "tool" and data:
        own["gen_ai.tool.call.arguments"] = _cut(_json(data["arguments"]))
        own["gen_ai.tool.call.result"] = _cut(_json(data["result"])) if "result" in data else None
    elif span.subject == "run":
        own["goalward.inputs"] = _values(opening["inputs"])
    elif span.subject == "step" and "values" in data:
        own["goalward.values"] = _values(data["values"])
    return own | (texts_of(span.ending) if span.ending else {})


def texts_of(event: Event) -> Attributes:
    """What people, planners and errors have said in an event."""
    data, error = event.data, event.data.get("error") or {}
    texts = {f"goalward.{part}": data.get(part) for part in _TEXTS}
    texts["exception.message"] = error if isinstance(error, str) else error.get("message")
    texts["exception.stacktrace"] = None if isinstance(error, str) else error.get("traceback")
    return {name: _cut(text) for name, text in texts.items() if text}


def _input(message: dict[str, Any]) -> dict[str, Any]:
    role, content = _ROLES.get(message["role"], message["role"]), message["content"]
    if role == "tool":
        response = _cut(content if isinstance(content, str) else _json(content))
        return {"role": role, "parts": [{"type": "tool_call_response", "response": response}]}
    return {"role": role, "parts": _parts(content)}


def _output(call: dict[str, Any]) -> dict[str, Any]:
    reply = call["reply"]
    parts = _parts(reply["content"])
    for each in reply.get("tool_calls", ()):
        text = _json(each["args"])
        arguments = each["args"] if len(text) <= _LONGEST_TEXT else _cut(text)
        parts.append(
            {"type": "tool_call", "id": each["id"], "name": each["name"], "arguments": arguments}
        )
    return {"role": "assistant", "parts": parts, "finish_reason": finish_reason(call)}


def _parts(content: str | list[Any]) -> list[dict[str, Any]]:
    """Of an image, or any other block that isn't text, only the type."""
    given = [content] if isinstance(content, str) else content
    blocks = ({"text": each} if isinstance(each, str) else each for each in given if each)
    return [
        {"type": "text", "content": _cut(block["text"])}
        if isinstance(block.get("text"), str)
        else {"type": block.get("type", "unknown")}
        for block in blocks
    ]


def _values(records: list[Any]) -> str:
    shown = ("name", "type", "data")
    return _cut(_json([{k: each[k] for k in shown if k in each} for each in records if each]))


def _json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
