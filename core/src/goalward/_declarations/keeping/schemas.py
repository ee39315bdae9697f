"""Pydantic's view of a type, and the serializer and validator that values are kept with."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import SchemaSerializer, SchemaValidator, core_schema, to_json

from goalward._declarations.declared_types import classes_in, field_forms
from goalward._declarations.forms import is_record
from goalward._declarations.keeping.errors import BadValue
from goalward._declarations.keeping.nodes import Node, Schema, imports

_LOSSLESS = {"ser_json_bytes": "base64", "val_json_bytes": "base64", "ser_json_inf_nan": "strings"}

_wrapped = core_schema.wrap_serializer_function_ser_schema


class Codec(NamedTuple):
    """What turns values of a type into JSON and back. One that `imports` has an `ImportString`."""

    serializer: SchemaSerializer
    validator: SchemaValidator
    schema: Schema
    classes: frozenset[type]
    imports: bool


@lru_cache(maxsize=4096)
def adapter(form: Any) -> TypeAdapter[Any]:
    """Pydantic's view of a type."""
    return _new_adapter(form)


def codec_of(form: Any) -> Codec:
    """The codec of a type."""
    # `Cat | Dog` equals `Dog | Cat`, but where both fit some JSON, each reads it as its first.
    return _codec(form, "" if isinstance(form, type) else repr(form))


@lru_cache(maxsize=4096)
def _codec(form: Any, spelling: str) -> Codec:
    original: Any = (_new_adapter(form) if spelling else adapter(form)).core_schema
    # A class carries its own settings, under which bytes must be UTF-8 and infinity is null.
    lossless, schema = _made_lossless(original), Schema(original)
    config: Any = _LOSSLESS
    return Codec(
        SchemaSerializer(lossless, config, False),
        SchemaValidator(lossless, config, False),
        schema,
        classes_in(form),
        any(map(imports, schema.within(original, enters_records=True))),
    )


def _new_adapter(form: Any) -> TypeAdapter[Any]:
    try:
        built: TypeAdapter[Any] = TypeAdapter(form)
        built.rebuild()
    except (PydanticUserError, NameError) as error:
        reason = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        fields = "".join(f", in {field}" for field in _fields_naming(form, reason)[:1])
        raise BadValue(
            f"{form.__name__ if isinstance(form, type) else form} can't be kept as JSON: "
            f"{reason}{fields}. Use a pydantic model, dataclass, enum or standard type, made of "
            "the same, and take services as Provided."
        ) from None
    return built


def _fields_naming(form: Any, reason: str) -> list[str]:
    """The fields, at any depth, that have the class which one of pydantic's errors is about."""
    records, found = [cls for cls in classes_in(form) if is_record(cls)], []
    for record in records:
        for name, field in field_forms(record).items():
            classes = classes_in(field)
            records += [cls for cls in classes if is_record(cls) and cls not in records]
            if any(f"{cls.__qualname__}{end}" in reason for cls in classes for end in "'["):
                found.append(f"{record.__name__}.{name}")
    return found


def _made_lossless(schema: Any) -> Any:
    if type(schema) in (list, tuple):
        return type(schema)(map(_made_lossless, schema))
    if type(schema) is not dict:
        return schema
    kind = schema.get("type") if isinstance(schema.get("type"), str) else None
    copy: Node = {
        key: part if kind and key in ("default", "metadata") else _made_lossless(part)
        for key, part in schema.items()
    }
    if kind in ("model", "dataclass", "typed-dict"):
        copy["config"] = copy.get("config", {}) | _LOSSLESS
    if kind in ("set", "frozenset"):
        copy.setdefault("serialization", _wrapped(_in_order))
    if kind == "generator":
        as_list = core_schema.list_schema(copy.get("items_schema"))
        copy.setdefault("serialization", _wrapped(_as_list, schema=as_list))
    if kind == "dataclass" and copy["config"].get("extra_fields_behavior") == "forbid":
        _allow_own_fields(copy)
    return copy


def _allow_own_fields(dataclass: Node) -> None:
    """Pydantic writes a field that has `init=False`, and would then refuse it as an extra one."""
    arguments = dataclass["schema"]
    while "schema" in arguments:
        arguments = arguments["schema"]
    if not all(field.get("init", True) for field in arguments.get("fields", ())):
        arguments["extra_behavior"] = "ignore"


def _as_list(value: Any, serialize: Callable[[Any], Any]) -> Any:
    """Pydantic expects every `Iterable` to be an iterator, which is the one kind that won't do."""
    if isinstance(value, Iterator):
        raise ValueError("reading an iterator would use it up, and may never end")
    if isinstance(value, tuple | deque | set | frozenset):
        return _in_order(value, lambda items: serialize(list(items)))
    return serialize(value)


def _in_order(value: Any, serialize: Callable[[Any], Any]) -> Any:
    """A set's own order differs from one process to the next, and records are compared."""
    data = serialize(value)
    if not (isinstance(value, set | frozenset) and isinstance(data, list)):
        return data
    classes = set(map(type, data))
    return sorted(data, key=None if classes in ({int}, {str}) else to_json)
