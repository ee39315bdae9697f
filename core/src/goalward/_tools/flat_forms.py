"""Checks answers against a flat JSON Schema, which needs no user code at hand."""

import re
from datetime import date, datetime
from functools import partial
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, AnyUrl, ConfigDict, Field, TypeAdapter, with_config
from pydantic_core import PydanticCustomError
from typing_extensions import TypedDict

from goalward._declarations.errors import DefinitionError
from goalward._journal.events import Data

_PLAIN: dict[Any, Any] = {"string": str, "integer": int, "number": float, "boolean": bool}
_FORMATS: dict[str, Any] = {"date": date, "date-time": datetime, "uri": AnyUrl}
_EMAIL = r"^[^@\s]+@[^@\s]+$"
_BOUNDS = {
    "minimum": "ge",
    "maximum": "le",
    "exclusiveMinimum": "gt",
    "exclusiveMaximum": "lt",
    "multipleOf": "multiple_of",
    "minLength": "min_length",
    "maxLength": "max_length",
    "minItems": "min_length",
    "maxItems": "max_length",
}


def flat_form(schema: Data) -> Any:
    """A type for the objects that fit a schema of text, numbers, booleans and choices."""
    try:
        required = schema.get("required", ())
        fields = {
            name: _field(name, part) if name in required else NotRequired[_field(name, part)]
            for name, part in schema["properties"].items()
        }
        shape = TypedDict("Form", fields)  # type: ignore[misc]
        form = with_config(ConfigDict(extra="forbid", strict=True, allow_inf_nan=False))(shape)
        TypeAdapter(form)
    except DefinitionError:
        raise
    except Exception as error:
        raise DefinitionError(
            'A question\'s schema is an object with "properties", each a JSON Schema. This one '
            f"can't be read: {type(error).__name__}: {error}"
        ) from None
    return form


def _field(name: str, schema: Data, *, is_item: bool = False) -> Any:
    kind = schema.get("type")
    options = [{**schema, "type": each} for each in kind] if isinstance(kind, list) else None
    if options := schema.get("oneOf") or schema.get("anyOf") or options:
        if all("const" in option for option in options):
            return Literal[tuple(option["const"] for option in options)]
        form = _field(name, options[0], is_item=is_item)
        for option in options[1:]:
            form |= _field(name, option, is_item=is_item)
        return form
    if "enum" in schema or "const" in schema:
        return Literal[tuple(schema.get("enum") or [schema["const"]])]
    if kind == "null":
        return type(None)
    if kind == "array" and not is_item:
        form = list[_field(name, schema["items"], is_item=True)]  # type: ignore[misc]
    elif not (form := _PLAIN.get(kind)):
        raise DefinitionError(
            f"The field {name} of a question is not text, a number, a boolean, a choice or a list "
            "of those. Flatten it."
        )
    bounds: Data = {_BOUNDS[word]: schema[word] for word in _BOUNDS if word in schema}
    patterns = [schema.get("pattern"), _EMAIL if schema.get("format") == "email" else None]
    checks = [partial(_matching, re.compile(pattern)) for pattern in patterns if pattern]
    if schema.get("format") in _FORMATS:
        checks.append(partial(_written_as, schema["format"]))
    return Annotated[form, Field(**bounds), *map(AfterValidator, checks if form is str else ())]


def _matching(pattern: re.Pattern[str], text: str) -> str:
    if not pattern.search(text):
        details = {"pattern": pattern.pattern}
        raise PydanticCustomError("string_pattern_mismatch", "it must match {pattern}", details)
    return text


def _written_as(format: str, text: str) -> str:
    try:
        if format != "uri":
            _FORMATS[format].fromisoformat(text)
        TypeAdapter(_FORMATS[format]).validate_python(text)
    except ValueError:
        raise ValueError(f"it must be a {format}{' in ISO 8601' * (format != 'uri')}") from None
    return text
