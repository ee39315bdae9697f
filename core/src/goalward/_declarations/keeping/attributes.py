"""All that an object holds by name: fields, extras, private attributes and slots."""

import dataclasses
from contextlib import suppress
from functools import cached_property, lru_cache
from types import MemberDescriptorType
from typing import Any, NamedTuple

from pydantic import BaseModel

from goalward._declarations.decorators import members
from goalward._declarations.keeping.kinds import CONTAINERS, SCALARS


class Layout(NamedTuple):
    """Where a class keeps its attributes.

    `given` names the fields that its constructor takes. `elsewhere` names the attributes that may
    be outside `__dict__`, and `caches` those in it that are no part of the value.
    """

    is_model: bool
    given: frozenset[str]
    elsewhere: tuple[str, ...]
    caches: frozenset[str]


@lru_cache(maxsize=4096)
def layout(cls: type) -> Layout:
    """The layout of a class."""
    declared = members(cls)
    cached = (name for name, member in declared.items() if isinstance(member, cached_property))
    caches = frozenset({*cached, "__orig_class__"})
    if issubclass(cls, BaseModel):
        return Layout(True, frozenset(cls.model_fields), (), caches)
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    slots = [
        name
        for name, member in declared.items()
        if isinstance(member, MemberDescriptorType) and _has_own_slots(member.__objclass__)
    ]
    given = frozenset(field.name for field in fields if field.init)
    return Layout(False, given, (*(field.name for field in fields), *slots), caches)


def attributes(value: Any) -> dict[str, Any]:
    """An object's attributes by name. The caller must not change the dict."""
    cls: type = type(value)
    is_model, _, elsewhere, caches = layout(cls)
    found: dict[str, Any] = value.__dict__ if cls.__dictoffset__ else {}
    if not caches.isdisjoint(found):
        found = {name: part for name, part in found.items() if name not in caches}
    if is_model and (value.__pydantic_extra__ or value.__pydantic_private__):
        return {**(value.__pydantic_extra__ or {}), **(value.__pydantic_private__ or {}), **found}
    for name in elsewhere:
        if name not in found:
            with suppress(AttributeError):  # It was never set.
                found = {**found, name: object.__getattribute__(value, name)}
    return found


def set_attribute(value: Any, name: str, part: Any) -> None:
    """Set an attribute even if its class is frozen, and run no validator."""
    if isinstance(value, BaseModel):
        _holder(value, name)[name] = part
    else:
        object.__setattr__(value, name, part)


def drop_attribute(value: Any, name: str) -> None:
    """Remove an attribute, if it is there."""
    if isinstance(value, BaseModel):
        _holder(value, name).pop(name, None)
    else:
        with suppress(AttributeError):
            object.__delattr__(value, name)


def _holder(model: BaseModel, name: str) -> dict[str, Any]:
    extra, private = model.__pydantic_extra__, model.__pydantic_private__
    if private is not None and name in model.__private_attributes__:
        return private
    return extra if extra and name in extra and name not in vars(model) else vars(model)


def _has_own_slots(cls: type) -> bool:
    is_standard = any(cls in kind.__mro__ for kind in (*SCALARS, *CONTAINERS))
    return "__slots__" in vars(cls) and not is_standard
