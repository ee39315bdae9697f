"""Lists and counts, as reasons and errors word them."""

from collections.abc import Iterable

_NAMES_SHOWN = 6


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    """`a, b and c`."""
    words = list(names)
    if len(words) > _NAMES_SHOWN:
        words[_NAMES_SHOWN - 1 :] = [f"{len(words) - _NAMES_SHOWN + 1} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else "".join(words)


def counted(number: int, noun: str) -> str:
    """`1 round`, `2 rounds`."""
    return f"{number} {noun}{'s' * (number != 1)}"
