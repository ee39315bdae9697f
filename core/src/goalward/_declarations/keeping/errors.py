"""The error for a value that can't be kept, and the wording of pydantic's own."""

import re

from pydantic import ValidationError

from goalward._declarations.differences import spell_path
from goalward._declarations.errors import GoalwardError

_ERRORS_SHOWN = 5


class BadValue(GoalwardError):
    """A value contradicts its type, or can't be kept as JSON."""


def describe(error: ValidationError) -> str:
    """A validation error on one line, field by field, without the values."""
    problems = [
        f"{spell_path(problem['loc'])}: {problem['msg']}" if problem["loc"] else problem["msg"]
        for problem in error.errors()[:_ERRORS_SHOWN]
    ]
    more = error.error_count() - len(problems)
    return "; ".join(problems) + (f"; and {more} more" if more else "")


def mismatches(error: ValueError, classes: set[str]) -> str:
    """A serializer's warnings about the parts that are of some classes, without the values."""
    problems = re.findall(
        r"Expected (`.*?`).*?\[(?:field_name='(.*?)', )?.*?input_type=(\w+)", str(error)
    )
    lines = [
        f"{field or 'a part'} is a {got}, not {wanted}"
        for wanted, field, got in problems
        if got in classes
    ]
    return "; ".join(lines[:_ERRORS_SHOWN])
