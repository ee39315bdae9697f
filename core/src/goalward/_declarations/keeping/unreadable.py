"""Why a value's own JSON would not pass its type's validation."""

from typing import Any

from pydantic import ValidationError

from goalward._declarations.keeping.errors import BadValue, describe
from goalward._declarations.keeping.flaws import flaws_in
from goalward._declarations.keeping.nodes import users_serializer, users_validator
from goalward._declarations.keeping.schemas import codec_of

_NAMES_SHOWN = 3


def why_unreadable(name: str, form: Any, error: Exception) -> BadValue:
    """The error for a value whose JSON raised another when it was read back."""
    problems = error.errors() if isinstance(error, ValidationError) else []
    steps = {step for problem in problems for step in problem["loc"]}
    for flaw in flaws_in(form, name):
        if not flaw.is_avoidable or flaw.place.rpartition(".")[2] in steps:
            return BadValue(str(flaw))
    if isinstance(error, ValidationError):
        said = f"This is not a valid {name}: {describe(error)}"
    else:
        said = f"This {name} can't be read back from JSON: {type(error).__name__}: {error}"
    if "[key]" in steps:
        return BadValue(
            f"{said}. JSON has text for every key, and not every type is read back from that. "
            "Use keys that are text, numbers, dates or enums, or a list of pairs."
        )
    schema = codec_of(form).schema
    nodes = schema.within(schema.root, enters_records=True)
    code = {users_serializer(node) or users_validator(node) or "" for node in nodes} - {""}
    if not code:
        return BadValue(said)
    return BadValue(
        f"{said}. A value is written and validated again for each reader, so its validators and "
        f"serializers ({', '.join(sorted(code)[:_NAMES_SHOWN])}) must accept their own results."
    )
