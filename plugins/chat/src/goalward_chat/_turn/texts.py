"""Values as text for a person."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from goalward_chat._fields import spoken


def text_of(value: Any) -> str:
    """A result: its own `__str__` if it has one, or else its fields."""
    if isinstance(value, Enum):
        return str(value.value)
    if isinstance(value, list | tuple):
        return "\n".join(text_of(part) for part in value if part is not None)
    if isinstance(value, str) or has_own_text(value):
        return str(value)
    return "\n".join(lines_of(to_jsonable_python(value, fallback=str, bytes_mode="base64")))


def has_own_text(value: object) -> bool:
    """Whether a record's class says how it is to be shown."""
    is_record = isinstance(value, BaseModel) or is_dataclass(value)
    return is_record and type(value).__str__ not in (BaseModel.__str__, object.__str__)


def lines_of(data: Any, label: str = "") -> Iterator[str]:
    """A line for each field of some JSON. No value can start a line of its own."""
    if isinstance(data, dict):
        for name, part in data.items():
            yield from lines_of(part, f"{label} {spoken(str(name))}".strip())
    elif isinstance(data, list) and any(isinstance(part, dict | list) for part in data):
        for number, part in enumerate(data, 1):
            yield from lines_of(part, f"{label} {number}".strip())
    elif data is not None and data != "":
        text = ", ".join(map(_word, data)) if isinstance(data, list) else _word(data)
        yield one_line(f"{label}: {text}" if label else text)


def one_line(text: str) -> str:
    """The text, with line breaks and what can't be seen spelt out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _word(part: Any) -> str:
    return ("yes" if part else "no") if isinstance(part, bool) else str(part)
