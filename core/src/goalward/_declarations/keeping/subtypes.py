"""Finds the models and dataclasses within a value that are subclasses of what is declared."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from pydantic import RootModel

from goalward._declarations.declared_types import classes_of_field, is_among
from goalward._declarations.forms import generic_origin, is_record
from goalward._declarations.keeping.attributes import attributes, layout
from goalward._declarations.keeping.kinds import MAPPINGS, PLAIN, SEQUENCES, contents, kind_of

Found: TypeAlias = tuple[tuple[str | int, ...], Any]
"""A path in a value's JSON, and the part of the value that is there."""


def subclass_parts(
    value: Any, data: Any, declared: frozenset[type], path: tuple[str | int, ...] = ()
) -> Iterator[Found]:
    """The outermost such parts. `declared` has the classes that the nearest annotation names."""
    cls: type = type(value)
    kind = kind_of(value)
    if is_record(cls):
        if cls not in declared:
            if is_among(value, declared):
                yield path, value
        elif isinstance(value, RootModel):
            inner = classes_of_field(cls, "root", declared)
            yield from subclass_parts(value.root, data, inner, path)
        elif isinstance(data, dict):
            # No constructor reads the other attributes, so a note has to hold them whole.
            given = layout(cls).given
            for name, part in attributes(value).items():
                if name in given and name in data and type(part) not in PLAIN:
                    inner = classes_of_field(_as_declared(cls, declared), name, declared)
                    yield from subclass_parts(part, data[name], inner, (*path, name))
    elif kind in MAPPINGS and isinstance(data, dict):
        # JSON has text for every key, so any other is found by its position.
        for (key, part), written in zip(contents(value, kind), data, strict=False):
            step = key if type(key) is str else written
            if step in data:
                yield from subclass_parts(part, data[step], declared, (*path, step))
    elif kind in SEQUENCES and isinstance(data, list) and len(data) == len(value):
        for position, part in enumerate(contents(value, kind)):
            yield from subclass_parts(part, data[position], declared, (*path, position))


def _as_declared(cls: type, declared: frozenset[type]) -> type:
    """`Page[Item]`, for a plain `Page` in a place that declares it so."""
    return next((other for other in declared if generic_origin(other) is cls), cls)
