"""The shapes that have one control. Their drafts are the text that was typed, untouched."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any, Literal, NamedTuple

from pydantic_core import PydanticSerializationError, to_jsonable_python

from goalward_ui._forms.reading import Reading, Shape, Spot, Unfit

_BLANK = "Fill this in."
_MOST_DIGITS = 300
_WHOLE = re.compile(r"[-+]?[0-9]+")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?(Z|[-+][0-9]{2}:?[0-9]{2})?"


class Format(NamedTuple):
    """A kind of text. Pydantic would read digits as a timestamp, so some have a `pattern`."""

    title: str
    example: str = ""
    classes: tuple[str, ...] = ()
    pattern: str = ""


FORMATS = {
    "": Format("Text", classes=("str",)),
    "password": Format("Secret"),
    "binary": Format("Bytes", classes=("bytes",)),
    "date": Format("Date", "2030-01-31", ("date",), _DAY),
    "time": Format("Time", "09:30", ("time",), _TIME),
    "date-time": Format("Date and time", "2030-01-31T09:30Z", ("datetime",), f"{_DAY}[T ]{_TIME}"),
    "duration": Format("Duration", "PT30M", ("timedelta",), ".*[P:].*"),
    "email": Format("Email address", "name@example.com", ("str",)),
    "uri": Format("URL", "https://example.com/"),
    "uuid": Format("UUID", classes=("UUID",)),
}


@dataclass
class Text(Shape):
    """Blank is refused, unless it `starts_filled`. A draft of `None` is meant as empty text."""

    format: str
    may_be_empty: bool
    example: str = ""
    starts_filled: bool = False

    def __post_init__(self) -> None:
        self._format = FORMATS.get(self.format, Format(self.format))
        self.title, self.example = self._format.title, self.example or self._format.example

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "secret" if self.format == "password" else "line" if self.format else "text",
            "example": self.example,
            "offers_empty": self.may_be_empty and not self.starts_filled,
        }

    def draft_of(self, value: Any) -> Any:
        classes, text = self._format.classes, _as_json(value)
        is_own = type(value).__name__ in classes if classes else type(value) is not str
        # A browser would drop a carriage return, and any line break in a control of one line.
        lost = "\r\n" if self.format else "\r"
        if self.format == "password" or not (is_own and isinstance(text, str)):
            raise Unfit
        if any(character in text for character in lost):
            raise Unfit
        return text if text or self.starts_filled else None

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        if self.may_be_empty and (draft is None or (draft == "" and self.starts_filled)):
            return ""
        if not (draft and isinstance(draft, str)):
            return reading.refuse(spot, _BLANK)
        if not self._format.pattern:
            return draft
        if not re.fullmatch(self._format.pattern, draft.strip()):
            return reading.refuse(spot, f"Write it like {self._format.example}.")
        return draft.strip()


@dataclass
class Number(Shape):
    """One that could be read in two ways, or would be rounded, is refused."""

    kind: Literal["integer", "number", "decimal"]
    example: str = ""

    def __post_init__(self) -> None:
        self.title = "Whole number" if self.kind == "integer" else self.kind.capitalize()

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "line", "example": self.example}

    def draft_of(self, value: Any) -> Any:
        own = {"integer": (int,), "number": (float, int), "decimal": (Decimal,)}[self.kind]
        if type(value) not in own:
            raise Unfit
        return str(value)

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        text = draft.strip() if isinstance(draft, str) else ""
        if problem := self._problem(text, reading):
            return reading.refuse(spot, problem)
        if self.kind == "decimal":
            return text
        return int(text) if _WHOLE.fullmatch(text) else float(text)

    def _problem(self, text: str, reading: Reading) -> str | None:
        if not text:
            return _BLANK
        if len(text) > _MOST_DIGITS:
            return f"A number may have up to {_MOST_DIGITS} digits."
        if self.kind == "integer":
            return None if _WHOLE.fullmatch(text) else "Write a whole number, in digits alone."
        if not _NUMBER.fullmatch(text):
            return "Write a number like 1234.50, with a point for decimals and no other separator."
        if reading.has_decimal_comma and _MAY_BE_THOUSANDS.fullmatch(text):
            return f"Write {text.replace('.', '')} if the point marks thousands, or else {text}0."
        if self.kind == "number" and _is_rounded(text):
            return f"This would be rounded to {float(text)!r}. Write it with fewer digits."
        return None


@dataclass
class Choice(Shape):
    """`options` has each value with its label. A draft is the value's JSON."""

    options: list[tuple[Any, str]]
    title: str = ""
    class_name: str | None = None

    def __post_init__(self) -> None:
        self._values = {json.dumps(value): value for value, _ in self.options}
        self.title = self.title or " / ".join(label for _, label in self.options)[:60]

    def to_dict(self) -> dict[str, Any]:
        options = [[json.dumps(value), label] for value, label in self.options]
        return {"kind": "choice", "options": options}

    def draft_of(self, value: Any) -> Any:
        key = json.dumps(_as_json(value))
        is_own = self.class_name is None or type(value).__name__ == self.class_name
        if not is_own or key not in self._values:
            raise Unfit
        return key

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        if not (isinstance(draft, str) and draft in self._values):
            return reading.refuse(spot, "Choose one.")
        return self._values[draft]


class Json(Shape):
    """Whatever has no control of its own is typed as JSON."""

    title = "JSON"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "json"}

    def draft_of(self, value: Any) -> Any:
        if isinstance(value, Enum) or _as_json(value) != value:
            raise Unfit
        return json.dumps(value, ensure_ascii=False)

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        if not (isinstance(draft, str) and draft.strip()):
            return reading.refuse(spot, _BLANK)
        try:
            return json.loads(
                draft, parse_float=_exactly, parse_constant=_exactly, object_pairs_hook=_each_once
            )
        except json.JSONDecodeError as error:
            return reading.refuse(spot, f'Write JSON, with text in "quotes". {error}.')
        except (ValueError, RecursionError) as error:
            return reading.refuse(spot, str(error))


def _as_json(value: Any) -> Any:
    try:
        return to_jsonable_python(value)
    except (PydanticSerializationError, ValueError):
        raise Unfit from None


def _is_rounded(text: str) -> bool:
    try:
        return not Decimal(text).is_finite() or Decimal(repr(float(text))) != Decimal(text)
    except InvalidOperation:
        return True


def _exactly(text: str) -> float:
    if _is_rounded(text):
        raise ValueError(f"{text:.60} would be rounded. Put it in quotes to keep every digit.")
    return float(text)


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'The key "{key:.60}" is there twice.')
        found[key] = value
    return found
