"""Finds e-mail addresses and card numbers in text."""

import re
from typing import Any

# It starts only at the start of a word, or else one long word would take quadratic time.
_ADDRESS = re.compile(r"(?<![\w.%+-])[\w.%+-]+@(?:[\w-]+\.)+[^\W\d_]{2,}")
_NUMBERS = re.compile(r"(?<!\w)(?<!\d\.)\d+(?:[ \u00a0-]\d+)*(?!\w)")
_SHORTEST, _LONGEST = 13, 19


def masked(data: Any) -> Any:
    """Text or JSON, with `[email]` and `[card]` in place of those."""
    if isinstance(data, str):
        return _NUMBERS.sub(_without_cards, _ADDRESS.sub("[email]", data))
    if isinstance(data, list):
        return [masked(part) for part in data]
    if isinstance(data, dict):
        is_signed = data.get("type") == "thinking" and "signature" in data
        return data if is_signed else {masked(key): masked(part) for key, part in data.items()}
    return "[card]" if isinstance(data, int) and _is_card(str(data)) else data


def _without_cards(numbers: re.Match[str]) -> str:
    """A card's number may have others beside it, such as its date, so each stretch is tried."""
    parts = re.split(r"(\D)", numbers[0])
    groups, gaps, kept, start = parts[::2], [*parts[1::2], ""], "", 0
    while start < len(groups):
        # A card's digits come in one group, or in up to six that start with four.
        last = min(start + (6 if len(groups[start]) == 4 else 1), len(groups))
        ends = (end for end in range(last, start, -1) if _is_card("".join(groups[start:end])))
        end = next(ends, None)
        kept += "[card]" if end else groups[start]
        start = end or start + 1
        kept += gaps[start - 1]
    return kept


def _is_card(digits: str) -> bool:
    """Whether it has a payment card's length and first digit, and passes the Luhn check."""
    if not (_SHORTEST <= len(digits) <= _LONGEST and digits[0] in "23456"):
        return False
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(each, 10)) for each in weighted) % 10 == 0
