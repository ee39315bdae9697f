"""Values to JSON and back. What wouldn't come back equal is refused, naming the field."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaSerializer, SchemaValidator, from_json, to_json

from goalward._declarations.differences import Path, differences, spell_path
from goalward._declarations.errors import GoalwardError
from goalward._declarations.forms import is_record
from goalward._declarations.type_names import TypeNames

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100

_LOSSLESS = {"ser_json_bytes": "base64", "val_json_bytes": "base64", "ser_json_inf_nan": "strings"}
_ERRORS_SHOWN = 5


class BadValue(GoalwardError):
    """A value contradicts its type, or can't be kept as JSON."""


def encode(value: Any, form: Any, types: TypeNames) -> tuple[dict[str, Any], Any]:
    """A value as the journal keeps it: its `type`, its `data`, and any `subtypes` within it.

    With it comes the copy that came back from JSON, or `None` if that was not equal as it stood.
    """
    name = types.name(form)
    serializer, validator = _codec(form)
    text = _as_json(serializer, name, value, strictly=False)
    if len(text) > 2 * MAX_DEPTH:
        _check_limits(name, text)
    stored = {"type": name, "data": from_json(text)}
    try:
        copy = validator.validate_json(text, strict=False, by_alias=False, by_name=True)
    except ValidationError as error:
        raise BadValue(f"This is not a valid {name}: {describe(error)}") from None
    if copy == value:
        return stored, copy
    # Only now is it worth asking whether some field is of the wrong type.
    _as_json(serializer, name, value, strictly=True)
    _keep_subclasses(stored, value, copy, types)
    return stored, None


def decode(stored: Mapping[str, Any], types: TypeNames, form: Any = None) -> Any:
    """A new copy of the value that `encode` kept."""
    text = to_json(stored["data"])
    validator = _codec(form or types.find(stored["type"]))[1]
    try:
        if "subtypes" not in stored:
            return validator.validate_json(text, strict=False, by_alias=False, by_name=True)
        data = from_json(text)
        for path, part in stored["subtypes"]:
            holder = _at(data, path[:-1])
            holder[path[-1]] = decode({**part, "data": holder[path[-1]]}, types)
        return validator.validate_python(data, strict=False, by_alias=False, by_name=True)
    except ValidationError as error:
        raise BadValue(
            f"A stored {stored['type']} no longer fits its class: {describe(error)}. "
            "Give the class a validator that converts the old form, or restore its old fields."
        ) from None


@lru_cache(maxsize=4096)
def adapter(form: Any) -> TypeAdapter[Any]:
    """Pydantic's view of a type."""
    try:
        built: TypeAdapter[Any] = TypeAdapter(form)
        built.rebuild()
    except (PydanticUserError, NameError) as error:
        raise BadValue(
            f"{getattr(form, '__name__', form)} can't be kept as JSON: "
            f"{str(error).split('. ')[0]}. "
            "Use a pydantic model, dataclass, enum or standard type, made of the same."
        ) from None
    return built


def describe(error: ValidationError) -> str:
    """A validation error on one line, field by field, without the values."""
    problems = [
        f"{spell_path(problem['loc'])}: {problem['msg']}" if problem["loc"] else problem["msg"]
        for problem in error.errors()[:_ERRORS_SHOWN]
    ]
    more = error.error_count() - len(problems)
    return "; ".join(problems) + (f"; and {more} more" if more else "")


def copy_json(data: Any) -> Any:
    """A deep copy of JSON data."""
    return from_json(to_json(data))


@lru_cache(maxsize=4096)
def _codec(form: Any) -> tuple[SchemaSerializer, SchemaValidator]:
    # A class carries its own settings, under which bytes must be UTF-8 and infinity is null.
    schema: Any = _made_lossless(adapter(form).core_schema)
    config: Any = _LOSSLESS
    return SchemaSerializer(schema, config, False), SchemaValidator(schema, config, False)


def _made_lossless(schema: Any) -> Any:
    if type(schema) in (list, tuple):
        return type(schema)(map(_made_lossless, schema))
    if type(schema) is not dict:
        return schema
    is_node = isinstance(schema.get("type"), str)
    copy = {
        key: part if is_node and key in ("default", "metadata") else _made_lossless(part)
        for key, part in schema.items()
    }
    if is_node and schema["type"] in ("model", "dataclass", "typed-dict"):
        copy["config"] = copy.get("config", {}) | _LOSSLESS
    return copy


def _as_json(serializer: SchemaSerializer, name: str, value: Any, *, strictly: bool) -> bytes:
    try:
        return serializer.to_json(
            value,
            round_trip=True,
            by_alias=False,
            warnings="error" if strictly else False,
            polymorphic_serialization=False,
        )
    except (ValueError, RecursionError) as error:
        raise BadValue(_why_unserializable(name, value, error)) from None


def _keep_subclasses(stored: dict[str, Any], value: Any, copy: Any, types: TypeNames) -> None:
    """Where a field holds a subclass of its declared type, store that part as what it is."""
    for path, original, returned in differences(value, copy):
        place = spell_path((stored["type"], *path))
        is_subclass = type(original) is not type(returned) and isinstance(original, type(returned))
        if not (path and is_subclass and is_record(type(original))):
            raise BadValue(
                f"{place} would not come back from JSON as the {type(original).__name__} that it "
                "is. Declare its exact type; pass secrets and services to the agent's constructor."
            )
        part, _ = encode(original, type(original), types)
        types.keys(type(original))
        try:
            _at(stored["data"], path[:-1])[path[-1]] = part.pop("data")
        except (LookupError, TypeError):
            raise BadValue(f"{place} holds a subclass. Declare the field's exact type.") from None
        stored.setdefault("subtypes", []).append([list(path), part])


def _at(data: Any, path: Path) -> Any:
    for step in path:
        data = data[step]
    return data


def _check_limits(name: str, text: bytes) -> None:
    if len(text) > MAX_BYTES:
        raise BadValue(
            f"This {name} takes {len(text) / 2**20:.0f} MiB as JSON; the limit is "
            f"{MAX_BYTES >> 20} MiB. Keep it in a file or database, and pass a reference."
        )
    if text.count(b"[") + text.count(b"{") > MAX_DEPTH:
        try:
            level = [from_json(text)]
        except ValueError:
            raise _too_deep(name) from None
        for _ in range(MAX_DEPTH):
            level = [part for node in level for _, part in _parts(node)]
        if any(isinstance(node, list | dict) for node in level):
            raise _too_deep(name)


def _too_deep(name: str) -> BadValue:
    return BadValue(
        f"This {name} is nested more than {MAX_DEPTH} deep, or in a circle. Flatten it."
    )


def _why_unserializable(name: str, value: Any, error: Exception) -> str:
    if isinstance(error, RecursionError) or "Circular reference" in str(error):
        return str(_too_deep(name))
    if "serializer warnings" in str(error):
        problems = re.findall(
            r"Expected (`.*?`).*?\[(?:field_name='(.*?)', )?.*?input_type=(\w+)", str(error)
        )
        lines = (f"{field or 'a part'} is a {got}, not {wanted}" for wanted, field, got in problems)
        return f"This is not a valid {name}: {'; '.join(islice(lines, _ERRORS_SHOWN)) or error}"
    path: list[str | int] = [name]
    while culprit := next((pair for pair in _parts(value) if not _is_json(pair[1])), None):
        path.append(culprit[0])
        value = culprit[1]
        if len(path) > MAX_DEPTH:
            return str(_too_deep(name))
    if isinstance(value, str):
        return f"{spell_path(path)} is not valid Unicode. Decode it with the right encoding."
    return (
        f"{spell_path(path)} holds a {type(value).__name__} that JSON can't hold. "
        "Keep only data in values, and pass services to the agent's constructor."
    )


def _parts(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        return iter(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return enumerate(value)
    return iter(getattr(value, "__dict__", {}).items() if is_record(type(value)) else ())


def _is_json(value: Any) -> bool:
    try:
        to_json(value, bytes_mode="base64")
    except ValueError:
        return False
    return True
