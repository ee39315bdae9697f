"""Reads the tree of nodes, called a core schema, in which pydantic describes a type."""

from collections.abc import Iterator
from typing import Any, TypeAlias

Node: TypeAlias = dict[str, Any]

FIELD_LISTS = ("model-fields", "dataclass-args")

# The branches that JSON takes, when it is read leniently.
_ONE_CHILD = ("schema", "keys_schema", "values_schema", "lax_schema", "json_schema")
_CHILDREN = ("items_schema", "choices", "steps", "fields")


class Schema:
    """A core schema, with the definitions that its nodes refer to."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self._definitions = {node["ref"]: node for node in root.get("definitions", ())}

    def children(self, node: Node) -> list[Node]:
        """The nodes directly below one."""
        found = [node[key] for key in _ONE_CHILD if key in node]
        if node.get("schema_ref") in self._definitions:
            found.append(self._definitions[node["schema_ref"]])
        for key in _CHILDREN:
            parts = node.get(key, [])
            if isinstance(parts, dict):
                parts = [parts] if key == "items_schema" else parts.values()
            found += [part[0] if isinstance(part, tuple) else part for part in parts]
        return [child for child in found if isinstance(child, dict)]

    def within(self, start: Node, *, enters_records: bool = False) -> Iterator[Node]:
        """A node and those below it, each once."""
        pending, seen = [start], {id(start)}
        while pending:
            yield (node := pending.pop())
            if enters_records or node["type"] not in FIELD_LISTS:
                new = [child for child in self.children(node) if id(child) not in seen]
                seen.update(map(id, new))
                pending += new


def fields_of(node: Node) -> dict[str, Node]:
    """The fields that a node lists, by name."""
    fields = node.get("fields", {})
    if isinstance(fields, dict):
        return fields
    return {field["name"]: field for field in fields if isinstance(field, dict)}


def users_serializer(node: Node) -> str | None:
    """The name of a node's serializer, unless that is pydantic's own."""
    return _users(node.get("serialization", {}).get("function"))


def users_validator(node: Node) -> str | None:
    """The name of the user's code that a node runs when it is read, if there is any."""
    cls: Any = node.get("cls")
    if node.get("custom_init"):
        return _users(cls.__init__)
    if node.get("post_init"):
        return _users(cls.model_post_init if node["type"] == "model" else cls.__post_init__)
    return _users(node.get("function", {}).get("function"))


def is_excluded(node: Node) -> bool:
    """Whether it is a field that is left out of JSON, always or for some values."""
    return bool(node.get("serialization_exclude") or node.get("serialization_exclude_if"))


def is_secret(node: Node) -> bool:
    """Whether it is one of pydantic's secrets, which are written as asterisks."""
    function = node.get("serialization", {}).get("function")
    return not _users(function) and "_serialize_secret" in getattr(function, "__name__", "")


def imports(node: Node) -> bool:
    """Whether it is an `ImportString`."""
    function = node.get("function", {}).get("function")
    return not _users(function) and getattr(function, "__name__", "") == "import_string"


def _users(function: Any) -> str | None:
    function = getattr(function, "func", function)
    module = getattr(function, "__module__", None) or type(function).__module__
    name: str = getattr(function, "__name__", type(function).__name__)
    is_pydantics = module.partition(".")[0] in ("pydantic", "pydantic_core", "operator")
    # Pydantic defines `get_secret_value`, but only a user makes it a serializer.
    return None if function is None or (is_pydantics and name != "get_secret_value") else name
