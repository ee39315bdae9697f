"""Reads the JSON or text of an argument, as typed or from `@file`."""

import json
import re
import unicodedata
from decimal import Decimal, InvalidOperation
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from goalward._cli.output import say
from goalward._declarations.codec import MAX_BYTES
from goalward._declarations.errors import GoalwardError
from goalward._declarations.incoming import NULS

# "C:\temp" is valid JSON, for a text with a tab in it.
_LOST_BACKSLASH = re.compile(r'"[C-Zc-z]:\\[bfnrt]\w+')


def read_json(source: str, what: str) -> Any:
    """JSON as typed, or from `@file`."""
    is_file = source.startswith("@")
    what += f" in {source[1:]}" * is_file
    try:
        text = _read_bytes(Path(source[1:])) if is_file else source
        data = json.loads(
            text, parse_float=Decimal, object_pairs_hook=lambda pairs: _without_repeats(pairs, what)
        )
        path = _LOST_BACKSLASH.search(json.dumps(data, default=str))
    except RecursionError:
        raise GoalwardError(f"{what} is nested too deeply. Flatten it.") from None
    except InvalidOperation:
        raise GoalwardError(f"{what} has a number whose exponent is out of range.") from None
    except UnicodeDecodeError:
        raise GoalwardError(f"{source[1:]} is not Unicode text. Save it as UTF-8.") from None
    except ValueError as error:
        shell = " In a shell, put single quotes around the whole argument." * (not is_file)
        raise GoalwardError(f"{what} is not valid JSON: {_explained(error)}{shell}") from None
    if path:
        say(
            f'warning: {path[0][:40]}…" has an escape for a control character. '
            "In a Windows path, write each backslash twice."
        )
    return data


def read_text(path: Path) -> str:
    """A text file, with any system's line ends."""
    try:
        text = TextIOWrapper(BytesIO(_read_bytes(path)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise GoalwardError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    # In UTF-16, a script other than Latin has NULs only in its spaces and line ends.
    if "\0" in text:
        raise GoalwardError(f"{path} {NULS}")
    return text


def _explained(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        if not error.doc.strip():
            return "it is empty."
        if "\0" in error.doc:
            return f"it {NULS}"
        if "escape" in error.msg:
            return f"{error}. In a Windows path, write each backslash twice."
        if not (found := error.doc[error.pos : error.pos + 1]).isascii():
            name = unicodedata.name(found, ascii(found))
            return f"{error}, at a {name}. JSON has straight double quotes and plain spaces."
    return f"{error}. JSON has straight double quotes, and no comments or trailing commas."


def _read_bytes(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise GoalwardError(f"The file {path} can't be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise GoalwardError(
            f"{path} is over {MAX_BYTES >> 20} MiB. Pass its path as a value instead."
        )
    return content


def _without_repeats(pairs: list[tuple[str, Any]], what: str) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise GoalwardError(f'{what} has the key "{key}" twice. Remove one of them.')
        table[key] = value
    return table
