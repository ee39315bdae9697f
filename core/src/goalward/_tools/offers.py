"""A tool as a model is offered it, with a schema that every provider takes.

Providers refuse some valid JSON Schema, and then the whole request. The schema on offer is looser
than the tool's own, against which calls are still checked.
"""

from typing import Any

from pydantic_core import to_json

from goalward._journal.events import Data
from goalward._tools.arguments import referred_to, schema_parts
from goalward._tools.tool import Tool

_NOT_AT_THE_ROOT = ("oneOf", "anyOf", "allOf", "not", "enum", "const", "if", "then", "else", "$ref")
_WITH_A_SCHEMA = ("items", "additionalProperties", "not", "oneOf", "anyOf", "allOf", "prefixItems")
_WITH_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")


def offer(name: str, tool: Tool) -> Data:
    """A tool in OpenAI's form, which LangChain turns into each provider's."""
    schema, description = tool.schema, tool.description
    rules = {word: schema[word] for word in _NOT_AT_THE_ROOT if word in schema}
    root = {word: part for word, part in schema.items() if word not in rules}
    root |= {"type": "object", "properties": schema.get("properties") or {}}
    if rules:
        root["properties"] = _all_properties(schema)
        root["required"] = list(dict.fromkeys(_always_required(schema, schema, frozenset())))
    if rules.keys() - {"$ref"}:
        rule = f"The arguments must also fit this JSON Schema: {to_json(rules).decode()}"
        description = f"{description}\n\n{rule}".strip()
    function = {"name": name, "description": description, "parameters": _with_items(root)}
    return {"type": "function", "function": function}


def _all_properties(schema: Data) -> Data:
    """Those of every alternative. One that they define differently may be any of those."""
    found: dict[str, list[Any]] = {}
    for part in schema_parts(schema):
        for name, form in (part.get("properties") or {}).items():
            if form not in found.setdefault(name, []):
                found[name].append(form)
    own = schema.get("properties") or {}
    return {
        name: {"anyOf": forms} if forms[1:] else forms[0] for name, forms in found.items()
    } | own


def _always_required(schema: Any, root: Data, seen: frozenset[int]) -> list[str]:
    if not isinstance(schema, dict) or id(schema) in seen:
        return []
    seen |= {id(schema)}
    names = list(schema.get("required") or ())
    for part in [*(schema.get("allOf") or ()), referred_to(schema, root)]:
        names += _always_required(part, root, seen)
    for word in ("oneOf", "anyOf"):
        if lists := [_always_required(part, root, seen) for part in schema.get(word) or ()]:
            names += [name for name in lists[0] if all(name in other for other in lists)]
    return names


def _with_items(schema: Any) -> Any:
    """OpenAI refuses an array that has no one schema for its items, such as a tuple."""
    if isinstance(schema, list):
        return list(map(_with_items, schema))
    if not isinstance(schema, dict):
        return schema
    whole = dict(schema)
    if isinstance(whole.get("items"), list):  # A tuple, as older drafts write it.
        whole["prefixItems"] = whole.pop("items")
    for word, part in whole.items():
        if word in _WITH_A_SCHEMA:
            whole[word] = _with_items(part)
        elif word in _WITH_SCHEMAS_BY_NAME and isinstance(part, dict):
            whole[word] = {name: _with_items(each) for name, each in part.items()}
    kinds = whole.get("type")
    if kinds == "array" or (isinstance(kinds, list) and "array" in kinds):
        whole.setdefault("items", {})
    return whole
