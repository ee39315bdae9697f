"""Values in few words, for explanations."""

from collections.abc import Iterable, Mapping
from reprlib import Repr
from typing import Any

from goalward._declarations.values import Record

SETBACKS = {
    "failed": "failed",
    "unavailable": "could not run",
    "stuck": "came to nothing",
    "declined": "was declined",
    "cancelled": "was cancelled",
}

_SHORT = Repr()
_SHORT.maxstring = _SHORT.maxother = 60
_SHORT.maxlevel = 3
_FIELDS_SHOWN = 6


def brief(record: Record) -> str:
    """A stored value, much as Python would show it, cut to fit a line."""
    data, name = record["data"], record.get("name")
    if not isinstance(data, dict) or record["type"].startswith("dict"):
        if name or record["type"] in ("str", "int", "float", "bool"):
            return f"{name}={_SHORT.repr(data)}" if name else _SHORT.repr(data)
        return f"{record['type']}({_SHORT.repr(data)})"
    fields = [f"{key}={_SHORT.repr(value)}" for key, value in list(data.items())[:_FIELDS_SHOWN]]
    more = ", …" if len(data) > _FIELDS_SHOWN else ""
    return f"{name + '=' if name else ''}{record['type']}({', '.join(fields)}{more})"


def setback_line(status: str, error: Mapping[str, Any]) -> str:
    """Why a step has no result: the first line of its error, and where that came from."""
    place = f" ({error['where']})" if "where" in error else ""
    first = error["message"].partition("\n")[0]
    return f"{SETBACKS[status]}: {first}{place}"


def listed(items: Iterable[str], conjunction: str = "and", most: int = 6) -> str:
    """`a, b and c`."""
    words = list(dict.fromkeys(items))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else "".join(words)
