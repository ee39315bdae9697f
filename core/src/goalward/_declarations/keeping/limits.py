"""What JSON can't hold, or a store could not read back."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json, to_json

from goalward._declarations.differences import spell_path
from goalward._declarations.forms import is_record
from goalward._declarations.keeping.attributes import attributes
from goalward._declarations.keeping.errors import BadValue
from goalward._declarations.keeping.flaws import ITERATOR
from goalward._declarations.keeping.kinds import CONTAINERS, kind_of

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100
NOT_UNICODE = "is not valid Unicode. Decode it with the right encoding."

# Pydantic reads JSON that is 200 deep, and an event takes some levels around a record.
_MAX_NOTE_DEPTH = 160
_MAX_DIGITS = 4300


def parsed(name: str, value: Any, text: bytes, depth: int = MAX_DEPTH) -> Any:
    """The data in a value's JSON, if that is within the limits."""
    if len(text) > MAX_BYTES:
        raise BadValue(
            f"This {name} takes {len(text) / 2**20:.0f} MiB as JSON; the limit is "
            f"{MAX_BYTES >> 20} MiB. Keep it in a file or database, and pass a reference."
        )
    try:
        data = from_json(text)
    except ValueError as error:
        raise (too_deep(name) if "recursion" in str(error) else _culprit(name, value)) from None
    if len(text) > 2 * depth and text.count(b"[") + text.count(b"{") > depth:
        level = [data] if isinstance(data, list | dict) else []
        for _ in range(depth):
            inner = (node.values() if isinstance(node, dict) else node for node in level)
            level = [part for parts in inner for part in parts if isinstance(part, list | dict)]
        if level:
            raise too_deep(name)
    return data


def check_notes(name: str, value: Any, notes: Any) -> None:
    """Refuse a value unless what is kept beside its data can be read back too."""
    try:
        text = to_json(notes)
    except ValueError as error:
        raise why_unserializable(name, value, error) from None
    parsed(name, value, text, _MAX_NOTE_DEPTH)


def too_deep(name: str) -> BadValue:
    """The error for a value that has too many levels."""
    return BadValue(
        f"This {name} is nested more than {MAX_DEPTH} deep, or in a circle. Flatten it."
    )


def why_unserializable(name: str, value: Any, error: Exception) -> BadValue:
    """One of pydantic's errors on writing a value, with the place and the cure."""
    if isinstance(error, RecursionError) or re.search("Circular ref|depth exceeded", str(error)):
        return too_deep(name)
    is_the_values_fault = re.search("unknown type|Unicode|use it up|digits", str(error))
    if not is_the_values_fault:
        return BadValue(
            f"This {name} can't be written as JSON: {error}. Correct the value or its serializer."
        )
    return _culprit(name, value)


def _culprit(name: str, value: Any) -> BadValue:
    try:
        path, reason = next(_faults(value, (name,)), ((name,), "can't be written as JSON."))
    except RecursionError:
        return too_deep(name)
    return BadValue(f"{spell_path(path)} {reason}".encode(errors="backslashreplace").decode())


def _faults(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], str]]:
    if is_record(type(value)):
        # What is private is written only if it has to be, so it is the last to be blamed.
        for name, part in sorted(attributes(value).items(), key=lambda f: f[0].startswith("_")):
            yield from _faults(part, (*path, name))
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from _faults(key, (*path, "keys()"))
            yield from _faults(part, (*path, key))
    elif kind_of(value) in CONTAINERS:
        for position, part in enumerate(value):
            yield from _faults(part, (*path, position))
    elif isinstance(value, Iterator):
        yield path, ITERATOR
    elif not _is_json(value):
        yield path, _why_not_json(value)


def _why_not_json(value: Any) -> str:
    if isinstance(value, str):
        return NOT_UNICODE
    if isinstance(value, int):
        return f"has too many digits; JSON is read with up to {_MAX_DIGITS}. Keep it as text."
    return (
        f"holds a {type(value).__name__} that JSON can't hold. "
        "Keep only data in values, and take services as Provided."
    )


def _is_json(value: Any) -> bool:
    try:
        from_json(to_json(value, bytes_mode="base64"))
    except ValueError:
        return False
    return True
