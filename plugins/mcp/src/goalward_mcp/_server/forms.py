"""Questions as elicitation forms, whose fields can only be simple, and the answers to them."""

import json
import re
from typing import Any

from mcp.types import ElicitResult

from goalward import InvalidAnswer, Question, Run

DECLINE = object()
"""The answer that declines a question, even one to which `False` is an answer."""

_APPROVAL = {
    "type": "object",
    "properties": {"confirm": {"type": "boolean", "title": "Approve"}},
    "required": ["confirm"],
}
_KEYWORDS = {
    "string": ("enum", "enumNames", "oneOf", "minLength", "maxLength"),
    "number": ("minimum", "maximum"),
    "integer": ("minimum", "maximum"),
    "boolean": (),
}
_FORMATS = ("email", "uri", "date", "date-time")


def keyed_questions(run: Run[Any]) -> dict[str, Question]:
    """The open questions, under keys that say what they ask for and are never used again."""
    if not (questions := run.questions):
        return {}
    keys: dict[str, str] = {}
    used: set[str] = set()
    for asked in (event.data for event in run.events if event.kind == "question_asked"):
        words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", asked.get("type", "approval"))
        key = "_".join(words).lower() or "form"
        keys[asked["question"]] = f"{key}-{len(keys) + 1}" if key in used else key
        used.add(key)
    return {keys[question.id]: question for question in questions}


def message_of(question: Question, problem: str = "") -> str:
    """What a person reads: any fault in their last answer, the question, and what it covers."""
    values = json.dumps(question.values, ensure_ascii=False) if question.values else ""
    return "\n\n".join(filter(None, [problem, question.message, values]))


def form_of(question: Question) -> dict[str, Any]:
    """The schema of the form. A field that is not simple is typed in as JSON."""
    if question.kind != "form":
        return _APPROVAL
    fields, required = _fields(question.schema)
    properties = {
        name: _simple(field, question.schema) or _as_json_text(name, field, question.schema)
        for name, field in fields.items()
    }
    return {"type": "object", "properties": properties, "required": required}


def input_request(question: Question, problem: str = "") -> dict[str, Any]:
    """A question as an input-required result or a task carries it."""
    form = {"message": message_of(question, problem), "requestedSchema": form_of(question)}
    return {"method": "elicitation/create", "params": {"mode": "form", **form}}


def answer_in(response: object, question: Question) -> Any:
    """The value to answer with. Anything but acceptance declines."""
    if not isinstance(response, ElicitResult):
        raise InvalidAnswer("The response is not the result of an elicitation.")
    if response.action != "accept":
        return DECLINE
    content = dict(response.content or {})
    if question.kind != "form":
        if not isinstance(content.get("confirm"), bool):
            raise InvalidAnswer("An approval is answered with confirm set to true or false.")
        return content["confirm"]
    fields = _fields(question.schema)[0]
    # The form's schema lets a client send more than it was asked for.
    content = {name: value for name, value in content.items() if name in fields}
    for name, field in fields.items():
        if isinstance(text := content.get(name), str) and not _simple(field, question.schema):
            try:
                content[name] = json.loads(text)
            except (ValueError, RecursionError):
                raise InvalidAnswer(f"{name} must be written as JSON.") from None
    return content if _is_record(question.schema) else content.get("value")


def _is_record(schema: dict[str, Any]) -> bool:
    return "properties" in _resolved(schema, schema)


def _fields(schema: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    if not _is_record(schema):
        return {"value": schema}, ["value"]
    record = _resolved(schema, schema)
    return record["properties"], record.get("required", [])


def _resolved(field: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    name = field.get("$ref", "").rpartition("/")[2]
    return {**root.get("$defs", {}).get(name, {}), **field}


def _simple(field: dict[str, Any], root: dict[str, Any]) -> dict[str, Any] | None:
    """The field as a form can show it. What that leaves out is still checked in the answer."""
    field = _resolved(field, root)
    choices = [_resolved(c, root) for c in field.get("anyOf", ()) if c.get("type") != "null"]
    if choices and all(_simple(choice, root) for choice in choices):
        # Of a union, such as a decimal's, the text can say the most.
        field = next((c for c in choices if c.get("type") == "string"), choices[0]) | field
    kind = field.get("type")
    item = _resolved(field["items"], root) if isinstance(field.get("items"), dict) else {}
    if kind == "array" and item.get("type") == "string" and "enum" in item:
        shown: dict[str, Any] = {"items": {"type": "string", "enum": item["enum"]}}
    elif kind == "array" and _are_titled_choices(item.get("anyOf")):
        shown = {"items": {"anyOf": item["anyOf"]}}
    elif isinstance(kind, str) and kind in _KEYWORDS:
        shown = {key: field[key] for key in _KEYWORDS[kind] if key in field}
        shown |= {"format": field["format"]} if field.get("format") in _FORMATS else {}
    else:
        return None
    notes = {k: field[k] for k in ("title", "description", "default") if field.get(k) is not None}
    return {"type": kind, **notes, **shown}


def _are_titled_choices(choices: list[dict[str, Any]] | None) -> bool:
    return all(isinstance(c.get("const"), str) and "title" in c for c in choices or [{}])


def _as_json_text(name: str, field: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    schema = field | ({"$defs": root["$defs"]} if "$defs" in root else {})
    return {
        "type": "string",
        "title": field.get("title", name),
        "description": f"JSON that fits this schema: {json.dumps(schema, ensure_ascii=False)}",
    }
