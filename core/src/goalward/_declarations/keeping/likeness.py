"""Whether two values are the same, in a stricter sense than `==`."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from functools import lru_cache
from types import FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

from pydantic import BaseModel

from goalward._declarations.forms import generic_origin, is_record
from goalward._declarations.keeping.attributes import attributes
from goalward._declarations.keeping.kinds import (
    PLAIN,
    SCALARS,
    SETS,
    contents,
    kind_of,
    setting,
)

Pairs: TypeAlias = dict[int, tuple[Any, Any]]
"""Pairs that count as the same, by the id of the first. They end the way round a circle."""

_ABSENT = object()


def same(left: Any, right: Any, pairs: Pairs) -> bool:
    """Whether no program could tell two values apart, but by their identity."""
    count = len(pairs)
    if _same(left, right, pairs):
        return True
    while len(pairs) > count:
        pairs.popitem()
    return False


def is_same_class(left: type, right: type) -> bool:
    """To pydantic, a `Page` and a `Page[Item]` are of one class, and so they are here."""
    return left is right or (generic_origin(left) or left) is (generic_origin(right) or right)


def equal(left: Any, right: Any) -> bool:
    """`==`, which is false where it raises or has no plain answer, as with arrays."""
    try:
        return bool(left == right)
    except Exception:
        return False


def alike(value: Any, copy: Any) -> bool:
    """Whether a copy has all that plain JSON can say of a value."""
    if equal(value, copy):
        return True
    if isinstance(value, datetime | time) and type(copy) is kind_of(value):
        # A time in a repeated hour equals none in another zone, and JSON drops an offset's seconds.
        has_clock = equal(value.replace(tzinfo=None), copy.replace(tzinfo=None))
        return has_clock and (value.utcoffset() is None) == (copy.utcoffset() is None)
    if isinstance(value, re.Pattern) and isinstance(copy, re.Pattern):
        return bool(value.pattern == copy.pattern)
    return isinstance(value, float) and isinstance(copy, float) and value != value and copy != copy


def _same(left: Any, right: Any, pairs: Pairs) -> bool:
    if left is right:
        return True
    cls: type = type(left)
    if cls is not type(right) and not is_same_class(cls, type(right)):
        return False
    if cls in PLAIN:
        return bool(left == right)
    return _comparison(cls)(left, right, pairs)


@lru_cache(maxsize=4096)
def _comparison(cls: type) -> Callable[[Any, Any, Pairs], bool]:
    if issubclass(cls, BaseModel):
        return _same_models
    if is_record(cls):
        has_slots = any(vars(base).get("__slots__") for base in cls.__mro__)
        return _same_dataclasses if cls.__dictoffset__ and not has_slots else _same_attributes
    if cls in (list, tuple):
        return _all_same
    return _same_scalars if cls in SCALARS else _same_others


def _is_paired(left: Any, right: Any, pairs: Pairs) -> bool:
    return id(left) in pairs and pairs[id(left)][1] is right


def _is_met_again(left: Any, right: Any, pairs: Pairs) -> bool:
    is_paired = _is_paired(left, right, pairs)
    pairs.setdefault(id(left), (left, right))
    return is_paired


def _same_models(left: Any, right: Any, pairs: Pairs) -> bool:
    if left.__pydantic_fields_set__ != right.__pydantic_fields_set__:
        return _is_paired(left, right, pairs)
    if left.__pydantic_private__ is left.__pydantic_extra__ is right.__pydantic_extra__ is None:
        return _same_dataclasses(left, right, pairs)
    return _same_attributes(left, right, pairs)


def _same_dataclasses(left: Any, right: Any, pairs: Pairs) -> bool:
    """Every step's result is compared, so fields that are all plain take no further call."""
    ours, theirs = left.__dict__, right.__dict__
    if len(ours) == len(theirs):
        for name, part in ours.items():
            other, cls = theirs.get(name, _ABSENT), type(part)
            # A float that is zero has a sign, which `==` doesn't see.
            is_plain = cls in PLAIN or (cls is float and part)
            if not (is_plain and cls is type(other) and part == other):
                break
        else:
            return True
    return _same_attributes(left, right, pairs)


def _same_attributes(left: Any, right: Any, pairs: Pairs) -> bool:
    if _is_met_again(left, right, pairs):
        return True
    ours, theirs = attributes(left), attributes(right)
    if ours.keys() != theirs.keys():
        return False
    return _all_same(ours.values(), [theirs[name] for name in ours], pairs)


def _same_scalars(left: Any, right: Any, pairs: Pairs) -> bool:
    if type(left) is datetime and type(left.tzinfo) is not type(right.tzinfo):
        return False  # This is how most of them differ from their first copy.
    parts = SCALARS[kind_of(left)].parts
    return _all_same(parts(left), parts(right), pairs)


def _all_same(ours: Any, theirs: Any, pairs: Pairs) -> bool:
    if len(ours) != len(theirs):
        return False
    for part, other in zip(ours, theirs, strict=True):
        cls = type(part)
        if cls is type(other) and (cls in PLAIN or (cls is float and part)) and part == other:
            continue
        if not _same(part, other, pairs):
            return False
    return True


def _same_others(left: Any, right: Any, pairs: Pairs) -> bool:
    kind = kind_of(left)
    if kind is None:
        return _is_met_again(left, right, pairs) or _same_objects(left, right, pairs)
    if type(left) is not kind and not _same_attributes(left, right, pairs):
        return False
    if kind in SCALARS:
        # A subclass that is written in C may hold more than its base, such as nanoseconds.
        return _same_scalars(left, right, pairs) and (not _has_equality(left) or alike(left, right))
    if setting(left, kind) != setting(right, kind) or len(left) != len(right):
        return False
    if kind in SETS:
        partners = {member: member for member in right}
        if all(member in partners for member in left):
            return _all_same(list(left), [partners[member] for member in left], pairs)
        # NaN equals nothing, and nor does an object that goes by its identity.
        return _all_same(sorted(left, key=repr), sorted(right, key=repr), pairs)
    if isinstance(left, dict):
        return _all_same(_flat(contents(left, kind)), _flat(contents(right, kind)), pairs)
    return _all_same(contents(left, kind), contents(right, kind), pairs)


def _same_objects(left: Any, right: Any, pairs: Pairs) -> bool:
    """For a class that is neither a record nor standard, such as one with a schema of its own."""
    if isinstance(left, type | ModuleType | Iterator):
        return False
    if isinstance(left, FunctionType):
        return left.__code__ is right.__code__
    if _has_equality(left) and not isinstance(left, MethodType):
        try:
            if isinstance(verdict := left == right, bool):
                return verdict
        except (TypeError, ValueError):
            pass  # It holds an array, whose state is compared below.
    try:
        ours, theirs = _state(left), _state(right)
    except TypeError:
        return True  # It shows no state, as with a lock, and its owner has made another.
    return _same(ours, theirs, pairs)


def _state(value: Any) -> list[Any]:
    """What `copy.copy` would build a copy from."""
    recipe = value.__reduce_ex__(4)
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _has_equality(value: Any) -> bool:
    return any("__eq__" in vars(base) for base in type(value).__mro__[:-1])


def _flat(pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
    return [part for pair in pairs for part in pair]
