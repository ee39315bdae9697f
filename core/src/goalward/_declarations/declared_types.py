"""The classes that annotations name."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NewType, TypeVar, get_args, get_origin

from pydantic import BaseModel, JsonValue
from typing_extensions import Format, get_annotations, is_typeddict

from goalward._declarations.aliases import alias_value, evaluated, is_alias, split
from goalward._declarations.forms import is_record


@lru_cache(maxsize=4096)
def field_forms(cls: type) -> dict[str, Any]:
    """The type of each of a class's annotated attributes, where that can be looked up."""
    forms = {}
    for base in reversed(cls.__mro__):
        if base is BaseModel:
            continue
        module = getattr(sys.modules.get(base.__module__), "__dict__", {})
        scope = {each.__name__: each for each in (base, *vars(base).get("__type_params__", ()))}
        for name, annotation in get_annotations(base, format=Format.FORWARDREF).items():
            # It may be imported only for a type checker, or be in a class that no run uses.
            with suppress(NameError, TypeError, AttributeError, SyntaxError):
                forms[name] = evaluated(annotation, module, scope)
    # Pydantic has filled in a model's type variables, and has seen its local names.
    fields = cls.model_fields if issubclass(cls, BaseModel) else {}
    return forms | {name: field.annotation for name, field in fields.items()}


def classes_in(form: Any) -> frozenset[type]:
    """The classes that a form names, outside the fields of records. `TypeVar` is for a variable."""
    return frozenset(_classes(form, set()))


def classes_of_field(holder: type, name: str, outer: frozenset[type]) -> frozenset[type]:
    """The classes that a field declares. A type variable may be any of those around the holder."""
    own = _classes_of_field(holder, name)
    return own | outer if TypeVar in own else own


def is_among(value: Any, classes: frozenset[type]) -> bool:
    """Whether a value is an instance of one of some classes."""
    for cls in classes:
        with suppress(TypeError):  # Most protocols can't be tested for.
            if isinstance(value, cls) or (cls is float and type(value) is int):
                return True
    return False


@lru_cache(maxsize=4096)
def _classes_of_field(holder: type, name: str) -> frozenset[type]:
    return classes_in(field_forms(holder).get(name))


def _classes(form: Any, opened: set[Any]) -> Iterator[type]:
    origin, arguments = split(form)
    cls = origin or form
    if form is Any or form is object or form is JsonValue:
        return
    if get_origin(form) is Literal:
        yield from map(type, get_args(form))
    elif isinstance(form, TypeVar):
        yield TypeVar
        arguments = [form.__bound__, *form.__constraints__]
    elif isinstance(form, NewType):
        arguments = [form.__supertype__]
    elif is_alias(form) and cls not in opened:
        opened.add(cls)
        arguments = [*arguments, alias_value(form)]
    elif isinstance(cls, type):
        yield dict if is_typeddict(cls) else cls
        yield from [form] if is_record(form) else []
        if (is_typeddict(cls) or hasattr(cls, "_fields")) and cls not in opened:
            opened.add(cls)
            arguments = [*arguments, *field_forms(origin or form).values()]
    for argument in arguments:
        yield from _classes(argument, opened)
