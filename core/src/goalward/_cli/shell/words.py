"""Splits a shell command into words."""

import re
import shlex

# A backslash that escapes a quote or a space. Or one that escapes nothing, as in a Windows path.
_BACKSLASH = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\["'\s]|(\\)""")


def split_words(line: str) -> list[str]:
    """As a POSIX shell does, but outside quotes a backslash escapes only a quote or a space."""
    return shlex.split(_BACKSLASH.sub(lambda found: found[0] * (2 if found[1] else 1), line))
