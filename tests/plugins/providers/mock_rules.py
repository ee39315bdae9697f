"""What the real services refuse, by their SDKs' source and by public reports of their errors."""

import json
import re
from hashlib import sha256

_NEVER_FORCED = re.compile(r"claude-(fable|mythos|opus-5-[5-9]|sonnet-5-[5-9]|not-yet)")
_CHAT_BLOCKS = {"text", "image_url", "refusal", "input_audio", "file"}


def blocks(message, *kinds):
    content = message.get("content")
    return [b for b in content if not kinds or b["type"] in kinds] if type(content) is list else []


def of_a_root_schema(schema):
    """OpenAI's and Anthropic's rule for a tool's parameters."""
    if schema.get("type") != "object" or schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
        return "a schema must be an object, with no oneOf, anyOf, allOf, enum or not at the top"
    return None


def of_openai_schemas(schemas):
    for schema in schemas:
        if "properties" not in schema:
            return "object schema missing properties"
        if _lacks_items(schema):
            return "array schema missing items"
    return next(filter(None, map(of_a_root_schema, schemas)), None)


def _lacks_items(schema):
    if isinstance(schema, list):
        return any(map(_lacks_items, schema))
    if not isinstance(schema, dict):
        return False
    is_bare = schema.get("type") == "array" and not isinstance(schema.get("items"), dict)
    return is_bare or _lacks_items(list(schema.values()))


def of_chat_completions(body):
    effort = body.get("reasoning_effort", "medium" if "gpt-5.6" in body["model"] else "none")
    if body.get("tools") and effort != "none" and re.match(r"gpt-5\.[4-6]", body["model"]):
        return "Function tools with reasoning_effort are not supported in /v1/chat/completions"
    for message in body["messages"]:
        if blocks(message, "image_url") and message["role"] != "user":
            return "Image URLs are only allowed for messages with role 'user'"
        if odd := {block["type"] for block in blocks(message)} - _CHAT_BLOCKS:
            return f"Invalid value: {odd.pop()}"
    return of_openai_schemas([tool["function"]["parameters"] for tool in body.get("tools", [])])


def of_responses(body):
    reasoning = [item for item in body["input"] if item.get("type") == "reasoning"]
    if body.get("store") is False and not all("encrypted_content" in item for item in reasoning):
        return "Items are not persisted when store is set to false"
    return of_openai_schemas([tool["parameters"] for tool in body.get("tools", [])])


def signature(body, before):
    """Claude binds a thinking block to the model, the system prompt, the tools and the messages."""
    said = [
        m["content"] if type(m["content"]) is str else [b.get("text") for b in blocks(m, "text")]
        for m in body["messages"][:before]
    ]
    prefix = [body["model"], body.get("system"), body.get("tools"), said]
    return sha256(json.dumps(prefix).encode()).hexdigest()


def of_messages(body):
    forces = body.get("tool_choice", {}).get("type") in ("any", "tool")
    if forces and (_NEVER_FORCED.match(body["model"]) or "thinking" in body):
        return "a tool can't be forced"
    for place, message in enumerate(body["messages"]):
        if any(b.get("signature") != signature(body, place) for b in blocks(message, "thinking")):
            return "The block is bound to a different conversation"
    schemas = (tool["input_schema"] for tool in body.get("tools", []) if "input_schema" in tool)
    return next(filter(None, map(of_a_root_schema, schemas)), None)
