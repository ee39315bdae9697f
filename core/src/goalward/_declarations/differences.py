"""Where two values differ, field by field."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from pydantic import BaseModel

Path: TypeAlias = Sequence[str | int]

ABSENT = object()


def differences(left: Any, right: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """The deepest places at which two values part, with what each has there."""
    if left == right:
        return
    ours, theirs = _fields(left), _fields(right)
    if type(left) is not type(right):
        yield path, left, right
    elif ours is None or theirs is None:
        # NaN, and objects with no notion of equality, are as alike as they can be.
        has_equality = any("__eq__" in vars(base) for base in type(left).__mro__[:-1])
        if has_equality and left == left:
            yield path, left, right
    else:
        for name in {**ours, **theirs}:
            mine, other = ours.get(name, ABSENT), theirs.get(name, ABSENT)
            yield from differences(mine, other, (*path, name))


def renamings(stored: Any, value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Where some JSON has a field that its value lost, beside one that was left to its default."""
    fields = _fields(value)
    if fields is None or not isinstance(stored, dict | list):
        return
    given = stored if isinstance(stored, dict) else dict(enumerate(stored))
    for new in (name for name in _defaulted(value) if name not in given):
        yield from (((*path, old), new) for old in given if old not in fields)
    for name in (name for name in fields if name in given):
        yield from renamings(given[name], fields[name], (*path, name))


def _defaulted(value: Any) -> list[str]:
    if isinstance(value, BaseModel):
        return [name for name in type(value).model_fields if name not in value.model_fields_set]
    declared = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    return [field.name for field in declared if getattr(value, field.name, ABSENT) == field.default]


def spell_path(path: Path) -> str:
    """A path as Python would write it, such as `items[0].price`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def _fields(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, BaseModel):
        declared = {name: getattr(value, name, ABSENT) for name in type(value).model_fields}
        return declared | (value.model_extra or {}) | (value.__pydantic_private__ or {})
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name, ABSENT) for f in dataclasses.fields(value)}
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else None
