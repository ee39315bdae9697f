"""JSON that spells out one part of a value, with its class.

| A literal | Stands for |
|---|---|
| `null`, `true`, `5`, `"text"` | Itself |
| `["Decimal", "1.10"]` | A standard scalar, by its parts |
| `["deque", 3, [...]]` | A standard container, by its setting and its contents |
| `{"class", "of", "attributes"}` | An instance of a subclass of either |
| `{"enum", "value"}`, `{"record", "data", ...}` | A member of an enum; a model or dataclass |
| `{"factory"}` | A class, as a `default_factory` |
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from enum import Enum
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import to_json

from goalward._declarations.class_names import class_name, find_class, subclasses
from goalward._declarations.forms import is_record
from goalward._declarations.keeping.attributes import attributes, set_attribute
from goalward._declarations.keeping.kinds import (
    BY_NAME,
    MAPPINGS,
    SCALARS,
    SETS,
    contents,
    filled,
    kind_of,
    setting,
)
from goalward._declarations.type_names import TypeNames

_LARGEST_INT = 2**53


class Unwritable(Exception):
    """A part has no literal. The message says what it holds, and gives the cure."""


@dataclass(slots=True)
class Literals:
    """Writes and reads literals. `keep` and `restore` do so for a record, by its own class."""

    types: TypeNames
    keep: Callable[[Any, Any, TypeNames], dict[str, Any]]
    restore: Callable[[Mapping[str, Any], Any, TypeNames], Any]

    def write(self, value: Any) -> Any:
        """The literal of a value."""
        cls = type(value)
        if value is None or cls is str or cls is bool or (cls is int and abs(value) < _LARGEST_INT):
            return value
        if isinstance(value, Enum):
            return {"enum": class_name(cls), "value": self.write(value._value_)}
        if is_record(cls):
            return {"record": self._record_name(cls), **self.keep(value, cls, self.types)}
        kind = kind_of(value)
        if kind is None:
            raise Unwritable(
                f"holds a {cls.__name__} that JSON can't hold. Keep only data in values, and "
                "take secrets and services as Provided."
            )
        if kind in SCALARS:
            return self._scalar(value, kind)
        items = contents(value, kind)
        if kind in MAPPINGS:
            return self.shell(value, [[self.write(k), self.write(item)] for k, item in items])
        written = [self.write(item) for item in items]
        return self.shell(value, sorted(written, key=to_json) if kind in SETS else written)

    def shell(self, container: Any, items: list[Any]) -> Any:
        """The literal of a container, with other contents than its own."""
        kind = kind_of(container)
        own = setting(container, kind)
        written = self._factory(own) if callable(own) else own
        return self._with_class(container, kind, [kind.__name__, written, items])

    def read(self, literal: Any, items: list[Any] | None = None) -> Any:
        """The value of a literal. A container gets `items`, if given, in place of its contents."""
        if isinstance(literal, list):
            return self._built(BY_NAME[literal[0]], literal, items)
        if not isinstance(literal, dict):
            return literal
        if "enum" in literal:
            return find_class(literal["enum"], lambda: subclasses(Enum))(
                self.read(literal["value"])
            )
        if "record" in literal:
            return self.restore(literal, self._record_class(literal["record"]), self.types)
        if "factory" in literal:
            return BY_NAME.get(literal["factory"]) or self._record_class(literal["factory"])
        cls = find_class(literal["class"], lambda: subclasses(BY_NAME[literal["of"][0]]))
        try:
            value = self._built(cls, literal["of"], items)
        except TypeError:  # It is written in C, as NumPy's floats are, and must make itself.
            value = cls(self.read(literal["of"], items))
        for name, part in literal.get("attributes", {}).items():
            set_attribute(value, name, self.read(part))
        return value

    def _scalar(self, value: Any, kind: type) -> Any:
        try:
            if kind is ZoneInfo and value.key is None:
                raise Unwritable
            parts = map(self.write, SCALARS[kind].parts(value))
            return self._with_class(value, kind, [kind.__name__, *parts])
        except (Unwritable, RecursionError):
            if not isinstance(value, tzinfo):
                raise
            raise Unwritable(
                f"has a time zone, of the class {type(value).__name__}, whose rules can't be kept. "
                'Use zoneinfo.ZoneInfo("Area/City") or datetime.timezone.'
            ) from None

    def _with_class(self, value: Any, kind: type, literal: list[Any]) -> Any:
        if type(value) is kind:
            return literal
        held = {name: self.write(part) for name, part in sorted(attributes(value).items())}
        named = {"class": class_name(type(value)), "of": literal}
        return {**named, "attributes": held} if held else named

    def _built(self, cls: type, literal: list[Any], items: list[Any] | None) -> Any:
        kind = BY_NAME[literal[0]]
        if kind in SCALARS:
            return SCALARS[kind].make(cls, *map(self.read, literal[1:]))
        if items is None and kind in MAPPINGS:
            items = [(self.read(key), self.read(item)) for key, item in literal[2]]
        elif items is None:
            items = [self.read(item) for item in literal[2]]
        return filled(cls, kind, self.read(literal[1]), items)

    def _factory(self, factory: Any) -> Any:
        if isinstance(factory, type) and BY_NAME.get(factory.__name__) is factory:
            return {"factory": factory.__name__}
        with suppress(Unwritable):
            if is_record(factory):
                return {"factory": self._record_name(factory)}
        raise Unwritable(
            "is a defaultdict whose default_factory is code, which can't be kept. Use a standard "
            "class such as list or int, or convert it with dict(…)."
        )

    def _record_name(self, cls: type) -> str:
        if not self.types.reaches(cls):
            raise Unwritable(
                f"holds a {cls.__name__}, which no annotation declares, so it could not be found "
                "again. Annotate the attribute with that class."
            )
        return class_name(cls)

    def _record_class(self, name: str) -> type:
        return find_class(name, lambda: filter(is_record, self.types.reachable()))
