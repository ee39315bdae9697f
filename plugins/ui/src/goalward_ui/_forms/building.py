"""Makes the shapes of a form from a JSON Schema."""

import json
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, cast

from pydantic import BaseModel, RootModel

from goalward_ui._forms.fields import Choice, Json, Number, Text
from goalward_ui._forms.groups import Entries, Items, Maybe, Member, Record, Reference, Union
from goalward_ui._forms.reading import ABSENT, Reading, Shape, Spot, Unfit
from goalward_ui._forms.schemas import Default

_FREE_FORMATS = ("", "password", "binary")
_WORDS = {"true": "Yes", "false": "No", "null": "None"}


class Builder:
    """`root` is the shape of the whole, and `defined` has the records that it refers to."""

    def __init__(
        self, schema: Any, defaults: Sequence[Default] = (), classes: Sequence[type] = ()
    ) -> None:
        self._schemas, self._defaults, self._classes = schema.get("$defs", {}), defaults, classes
        self._unsettled: list[tuple[Member, Default]] = []
        self._begun: set[str] = set()
        self.defined: dict[str, Shape] = {}
        self.root = self._shape(schema)
        # A default may be of a type that was still being built when its field was met.
        for member, default in self._unsettled:
            _show_default(member, default)

    def _shape(self, schema: Any) -> Shape:
        if not isinstance(schema, dict):
            return Json()
        if "$ref" in schema:
            return self._referred_to(schema["$ref"].rpartition("/")[2])
        if isinstance(kind := schema.get("type"), list):
            return self._union({"anyOf": [schema | {"type": each} for each in kind]})
        if "anyOf" in schema or "oneOf" in schema:
            return self._union(schema)
        if "enum" in schema or "const" in schema or kind in ("boolean", "null"):
            return self._choice(schema)
        example = next((str(each) for each in schema.get("examples") or ()), "")
        if kind in ("integer", "number", "decimal"):
            return Number(kind, example)
        if kind == "string":
            format = schema.get("format", "")
            return Text(format, format in _FREE_FORMATS and not schema.get("minLength"), example)
        if kind == "array":
            first = [self._shape(each) for each in schema.get("prefixItems", ())]
            has_rest = "items" in schema or schema.get("maxItems") != len(first)
            rest = self._shape(schema.get("items")) if has_rest else None
            return Items(first, rest, bool(schema.get("uniqueItems")))
        if "properties" in schema:
            return self._record(schema)
        if kind == "object":
            key = self._shape(schema.get("propertyNames") or {"type": "string"})
            return Entries(key, self._shape(schema.get("additionalProperties")))
        return Json()

    def _referred_to(self, name: str) -> Shape:
        schema = self._schemas.get(name, {})
        if name not in self._begun:
            self._begun.add(name)
            self.defined[name] = self._shape(schema)
            self.defined[name].title = schema.get("title") or self.defined[name].title
        return Reference(name, schema.get("title", name), self.defined.__getitem__)

    def _union(self, schema: Any) -> Shape:
        every = schema.get("anyOf") or schema.get("oneOf") or []
        if "x-union" in schema:
            shapes = map(self._shape, every)
            return Union(dict(zip(schema["x-branches"], shapes, strict=True)), schema["x-union"])
        if every and all("const" in each for each in every):
            return Choice([(e["const"], e.get("title") or _worded(e["const"])) for e in every])
        others = dict(enumerate(self._shape(e) for e in every if e.get("type") != "null"))
        shape = others[0] if len(others) == 1 else Union(others, None) if others else Json()
        return Maybe(shape, None, "None") if len(others) < len(every) else shape

    def _choice(self, schema: Any) -> Shape:
        usual = [True, False] if schema.get("type") == "boolean" else [None]
        values = schema.get("enum") or ([schema["const"]] if "const" in schema else usual)
        labels = schema.get("enumNames") or [_worded(value) for value in values]
        if "x-names" in schema:
            labels = list(map(_member_label, schema["x-names"], labels))
        if len(set(labels)) < len(labels):  # Such as 1 and "1".
            labels = [json.dumps(value, ensure_ascii=False) for value in values]
        cls = self._classes[schema["x-class"]] if "x-names" in schema else None
        return Choice(list(zip(values, labels, strict=False)), "", cls and cls.__name__)

    def _record(self, schema: Any) -> Shape:
        members = []
        for name, part in schema["properties"].items():
            defined = self._schemas.get(part.get("$ref", "").rpartition("/")[2], {})
            hint = part.get("description") or defined.get("description", "")
            members.append(
                member := Member(name, part.get("title") or name, hint, self._shape(part))
            )
            if "x-default" in part:
                self._unsettled.append((member, self._defaults[part["x-default"]]))
            elif name not in schema.get("required", ()):
                member.shape = Maybe(member.shape, ABSENT, "Not given")
            if "default" in part and "x-default" not in part:
                member.initial = _json_draft(member.shape, part["default"])
        cls = self._classes[schema["x-class"]] if "x-class" in schema else dict
        return Record(members, schema.get("title", "Fields"), partial(_attributes, cls))


def _show_default(member: Member, default: Default) -> None:
    """Start a field at its default. One that can't be shown as it is starts blank, and says so."""
    shape = member.shape
    shape = replace(shape, starts_filled=True) if isinstance(shape, Text) else shape
    try:
        if default.value is ABSENT:
            raise Unfit
        shape.read(draft := shape.draft_of(default.value), Spot(), reading := Reading())
        if reading.problems:
            raise Unfit
    except Unfit:
        member.shape = Maybe(member.shape, ABSENT, "Filled in for you")
    else:
        member.shape, member.initial, member.has_default = shape, draft, default.is_fixed


def _json_draft(shape: Shape, data: Any) -> Any:
    """The draft for a default that only a schema gives, in which a date is text like any other."""
    if isinstance(shape, Maybe) and data is not None:
        inner = _json_draft(shape.shape, data)
        return inner if inner is ABSENT else {"on": True, "of": inner}
    if isinstance(shape, Text) and isinstance(data, str):
        return data or None
    try:
        return shape.draft_of(data)
    except (Unfit, KeyError):  # The second, if it is of a type that is still being built.
        return ABSENT


def _attributes(cls: type, value: Any) -> dict[str, Any]:
    """A value's fields, under the names that a schema has for them."""
    if type(value) is not cls or isinstance(value, RootModel):
        raise Unfit
    if isinstance(value, BaseModel):
        aliases = {name: field.validation_alias for name, field in type(value).model_fields.items()}
        return {a if isinstance(a := aliases.get(n), str) else n: part for n, part in value}
    if isinstance(value, dict):
        return value
    return {field.name: getattr(value, field.name, ABSENT) for field in fields(cast(Any, value))}


def _worded(value: Any) -> str:
    if value and isinstance(value, str):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return _WORDS.get(text, text)


def _member_label(name: str, value: str) -> str:
    return value if name.lower() == value.lower() else f"{name} ({value})"
