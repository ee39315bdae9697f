"""Checks JSON or text from a person or a client for what can only be a mistake."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from goalward._declarations.codec import BadValue, adapter, describe
from goalward._declarations.differences import spell_path
from goalward._declarations.forms import is_record
from goalward._declarations.keeping.attributes import attributes
from goalward._declarations.keeping.kinds import CONTAINERS, kind_of

NULS = (
    "has NUL characters, as UTF-16 or binary data does when it is read as UTF-8. "
    "Save or send it as UTF-8 text."
)
_NOT_FINITE = (
    "is not a finite number. One as large as 1e999 reads as infinity. Give one below 1e308."
)

_MOST_PARTS = 1_000_000  # A list may contain itself.

_Path: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True)
class Validated:
    """A value that is already of the type that is asked for, and so is not read as JSON.

    JSON can't say which member of a union it is: `{"amount": 5}` may be a charge or a refund.
    """

    value: Any


def validated(form: Any, data: Any, what: str) -> Any:
    """Some JSON as a value of a type. It counts once, so a misspelt field is refused too."""
    try:
        value = adapter(form).validate_json(text := to_json(data))
        check_incoming(data, what, value)
        if not getattr(value, "model_extra", None):
            adapter(form).validate_json(text, extra="forbid")
    except ValueError as error:
        problem = describe(error) if isinstance(error, ValidationError) else error
        raise BadValue(f"{what} is not valid: {problem}") from None
    return value


def holds_instances(data: Any) -> bool:
    """Whether it is a list or a dict with a model or a dataclass somewhere within it."""
    pending = [data] if isinstance(data, list | dict) else []
    for part in pending:
        if is_record(type(part)):
            return True
        if isinstance(part, list | tuple | dict) and len(pending) < _MOST_PARTS:
            pending += part.values() if isinstance(part, dict) else part
    return False


def check_incoming(data: Any, what: str, value: Any = None) -> None:
    """Raise `BadValue` if some JSON data has a number that isn't finite, or text full of NULs.

    `what` starts the message, as "The answer" would. Give the `value` that the data was validated
    into, if there is one: only that shows whether text such as "1e999" was read as a number.
    """
    suspect = None
    for path, part in _leaves(data):
        if isinstance(part, str) and _is_full_of_nuls(part):
            raise _refusal(what, path, NULS)
        if not _is_finite(part):
            if isinstance(part, float | Decimal):
                raise _refusal(what, path, _NOT_FINITE)
            suspect = path if suspect is None else suspect
    if suspect is not None and any(
        isinstance(part, float) and not math.isfinite(part) for _, part in _leaves(value)
    ):
        raise _refusal(what, suspect, _NOT_FINITE)


def _refusal(what: str, path: _Path, reason: str) -> BadValue:
    place = spell_path(path).replace("\0", "") or "it"
    return BadValue(f"{what} can't be used: {place} {reason}")


def _is_full_of_nuls(text: str) -> bool:
    """A few may be meant, as separators. Text in UTF-16 has one for each Latin letter."""
    count = text.count("\0")
    return count > 1 and count * 4 >= len(text)


def _is_finite(part: Any) -> bool:
    """Whether it would be finite as a float. What is no number at all counts as finite."""
    try:
        return not isinstance(part, str | int | float | Decimal) or math.isfinite(float(part))
    except OverflowError:
        return False
    except ValueError:
        return True


def _leaves(whole: Any) -> Iterator[tuple[_Path, Any]]:
    """Each key and each part that has no parts, but for the fields that have their defaults."""
    pending: list[tuple[_Path, Any]] = [((), whole)]
    seen = set()
    while pending:
        path, part = pending.pop()
        if not (is_record(type(part)) or kind_of(part) in CONTAINERS):
            yield path, part
        elif id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, dict):
                yield from (((*path, key), key) for key in part)
            pending += [((*path, step), inner) for step, inner in _parts(part)][::-1]


def _parts(whole: Any) -> Iterator[tuple[Any, Any]]:
    if not is_record(type(whole)):
        yield from whole.items() if isinstance(whole, dict) else enumerate(whole)
        return
    fields = (
        type(whole).model_fields if isinstance(whole, BaseModel) else whole.__dataclass_fields__
    )
    for name, part in attributes(whole).items():
        if name in fields and part is not fields[name].default:
            yield name, part
