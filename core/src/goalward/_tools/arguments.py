"""Checks the arguments of a call. A model can fill only what its schema showed it."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict

from goalward._declarations.codec import BadValue, describe
from goalward._declarations.declared_types import field_forms
from goalward._declarations.errors import GoalwardError
from goalward._declarations.forms import alternatives, is_record
from goalward._declarations.incoming import check_incoming
from goalward._declarations.keeping.attributes import attributes
from goalward._declarations.keeping.kinds import SEQUENCES, kind_of
from goalward._declarations.keeping.likeness import equal
from goalward._journal.events import Data

# They go by name, since importing LangChain's tools takes long.
_HIDING = {"InjectedToolArg", "_DirectlyInjectedToolArg", "RunnableConfig", "SkipJsonSchema"}


class BadArguments(GoalwardError):
    """A tool was called with arguments that don't fit its schema."""


def arguments_type(name: str, fields: dict[str, Any]) -> Any:
    """The type of an object with these fields and no others."""
    shape = TypedDict(name, fields)  # type: ignore[misc]
    return with_config(ConfigDict(extra="forbid"))(shape)


def arguments_adapter(name: str, fields: dict[str, Any]) -> TypeAdapter[Any]:
    """A validator for an object with these fields and no others."""
    return TypeAdapter(arguments_type(name, fields))


def checked_arguments(
    name: str, arguments: TypeAdapter[Any], given: Data, extra: Literal["forbid"] | None = None
) -> Any:
    """A call's arguments as Python values."""
    _check_incoming(name, given)
    try:
        checked = arguments.validate_json(to_json(given), extra=extra)
    except ValidationError as error:
        raise _invalid(name, describe(error)) from None
    except ValueError as error:
        raise _invalid(name, f"they are not JSON ({error})") from None
    _check_incoming(name, given, checked)
    for field in _hidden_fields_filled(given, checked):
        raise _invalid(name, f"there is no field {field}")
    return checked


def check_against_schema(
    name: str, schema: Data, given: Data, hidden: Collection[str], reserved: Collection[str] = ()
) -> None:
    """Refuse an argument that a JSON Schema doesn't offer. Its values are for the tool to check.

    A schema that lists no names, or says that it takes others, offers all but the `hidden` ones.
    None offers the `reserved` ones.
    """
    _check_incoming(name, given)
    parts = schema_parts(schema)
    listed = {
        key for part in parts for word in ("properties", "required") for key in part.get(word) or ()
    }
    patterns = [pattern for part in parts for pattern in part.get("patternProperties") or ()]
    is_open = any(
        part.get("additionalProperties", False) is not False for part in parts
    ) or not any("properties" in part or "additionalProperties" in part for part in parts)
    for key in given:
        is_extra = key not in hidden and (is_open or any(_matches(p, key) for p in patterns))
        if key in reserved or not (key in listed or is_extra):
            raise _invalid(name, f"there is no argument {key}")


def schema_parts(schema: Data) -> list[Data]:
    """A schema, and those that it is made of."""
    return list(_parts(schema, schema, set()))


def referred_to(schema: Data, root: Data) -> Any:
    """The part of `root` that a schema's `$ref` names, if there is one."""
    if not str(schema.get("$ref")).startswith("#/"):
        return None
    target: Any = root
    for step in schema["$ref"].split("/")[1:]:
        target = target.get(step) if isinstance(target, dict) else None
    return target


def is_hidden(annotation: Any) -> bool:
    """Whether it has LangChain's or pydantic's mark for what a model is not shown."""
    members = [member for member in alternatives(annotation) if member[0] is not type(None)]
    return bool(members) and all(any(map(_hides, (form, *marks))) for form, marks in members)


def _hides(mark: Any) -> bool:
    cls = getattr(mark, "__origin__", mark)
    bases = (cls if isinstance(cls, type) else type(cls)).__mro__
    return any(
        base.__name__ in _HIDING and base.__module__.startswith(("langchain", "pydantic"))
        for base in bases
    )


def _invalid(name: str, problem: str) -> BadArguments:
    return BadArguments(f"The arguments of {name} are not valid: {problem}")


def _check_incoming(name: str, given: Data, checked: Any = None) -> None:
    try:
        check_incoming(given, f"The arguments of {name}", checked)
    except BadValue as error:
        raise BadArguments(str(error)) from None


def _parts(schema: Any, root: Data, seen: set[int]) -> Iterator[Data]:
    if not isinstance(schema, dict) or id(schema) in seen:
        return
    seen.add(id(schema))
    yield schema
    inner = [part for word in ("allOf", "anyOf", "oneOf") for part in schema.get(word) or ()]
    inner += [schema.get("then"), schema.get("else"), *schema.get("dependentSchemas", {}).values()]
    for part in [*inner, referred_to(schema, root)]:
        yield from _parts(part, root, seen)


def _matches(pattern: str, key: str) -> bool:
    try:
        return bool(re.search(pattern, key))
    except re.error:  # JSON Schema has patterns that Python lacks, so the tool is left to judge.
        return True


def _hidden_fields_filled(given: Any, value: Any) -> Iterator[str]:
    """The fields of records within some arguments that were given, though no schema has them."""
    if isinstance(given, list) and kind_of(value) in SEQUENCES:
        for data, item in zip(given, value, strict=False):
            yield from _hidden_fields_filled(data, item)
    elif isinstance(given, dict) and isinstance(value, dict):
        for key, item in value.items():
            yield from _hidden_fields_filled(given.get(str(key)), item)
    elif isinstance(given, dict) and is_record(type(value)):
        cls: type = type(value)
        keys = _fields_by_key(cls)
        for key, data in given.items():
            name, is_unseen = keys.get(key, (key, False))
            if is_unseen and not _is_default(value, name):
                yield key
            yield from _hidden_fields_filled(data, attributes(value).get(name))


@lru_cache(maxsize=1024)
def _fields_by_key(cls: Any) -> dict[str, tuple[str, bool]]:
    """For each name and alias of a record's fields, the name, and whether the field is hidden."""
    if not issubclass(cls, BaseModel):
        return {name: (name, is_hidden(form)) for name, form in field_forms(cls).items()}
    return {
        key: (name, is_hidden(field.rebuild_annotation()))
        for name, field in cls.model_fields.items()
        for key in (name, field.alias, field.validation_alias)
        if isinstance(key, str)
    }


def _is_default(record: Any, name: str) -> bool:
    """An action's own call passes a record with all its fields, which changes nothing."""
    cls = type(record)
    fields = cls.model_fields if isinstance(record, BaseModel) else cls.__dataclass_fields__
    return name in fields and equal(getattr(record, name), fields[name].default)
