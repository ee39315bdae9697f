"""Validates data as its type does, but holds each union to the branch that was chosen.

Left to itself, pydantic takes the first branch that fits, and `{"amount": 5}` fits both a charge
and a refund. Here each union in a copy of its schema asks which was chosen.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_core import (
    PydanticOmit,
    PydanticUseDefault,
    SchemaValidator,
    ValidationError,
    core_schema,
)

from goalward_ui._forms.reading import Chosen, Path
from goalward_ui._forms.schemas import branches_of, union_key

_TAG = "\0branch "
_UNCHOSEN = f"{_TAG}any"
_NOT_SCHEMAS = ("default", "metadata", "serialization", "expected", "members")


class Steering:
    """A validator for one reading of a draft."""

    def __init__(self, schema: Any, chosen: list[Chosen]) -> None:
        self._schema = schema
        self._unions: dict[int, Any] = {}
        self._waiting: dict[int, list[Chosen]] = defaultdict(list)
        for each in chosen:
            self._waiting[each.union].append(each)
        # The last argument keeps each class from using the validator that it has of its own.
        self._validator = SchemaValidator(self._steered(schema), None, False)

    def validate(self, text: bytes) -> Any:
        """The value that some JSON stands for. Raises pydantic's `ValidationError`."""
        return self._validator.validate_json(text)

    def overruled(self, as_json: Callable[[Any], bytes]) -> list[Path]:
        """The places where a choice was never asked for, and another branch may have been taken.

        A model that has its own `__init__` validates its fields out of this schema's reach.
        """
        definitions = self._schema.get("definitions", [])

        def outcome(schema: Any, data: Any) -> str:
            whole = core_schema.definitions_schema(schema, definitions)
            try:
                return repr(SchemaValidator(whole).validate_json(as_json(data)))
            except ValidationError:
                return ""

        return [
            each.place
            for key, left in self._waiting.items()
            for each in left
            if outcome(union := self._unions[key], each.data)
            != outcome(branches_of(union)[each.branch], each.data)
        ]

    def _steered(self, schema: Any) -> Any:
        if type(schema) in (list, tuple):
            return type(schema)(map(self._steered, schema))
        if type(schema) is not dict:
            return schema
        kind = schema.get("type") if isinstance(schema.get("type"), str) else None
        copy = {
            key: part if kind and key in _NOT_SCHEMAS else self._steered(part)
            for key, part in schema.items()
        }
        if kind in ("no-info", "with-info"):
            return copy | {"function": partial(_reporting, schema["function"])}
        if kind not in ("union", "tagged-union"):
            return copy
        self._unions[key := union_key(schema)] = schema
        branches = map(self._steered, branches_of(schema))
        choices = {f"{_TAG}{at}": branch for at, branch in enumerate(branches)}
        ref = copy.pop("ref", None)

        def pick(data: Any) -> str:
            return self._pick(key, data)

        return core_schema.tagged_union_schema(choices | {_UNCHOSEN: copy}, pick, ref=ref)

    def _pick(self, key: int, data: Any) -> str:
        """Unions are met in the order that they were read, unless a validator rearranges them."""
        if not (left := self._waiting[key]):
            return _UNCHOSEN
        at = next((at for at, each in enumerate(left) if each.data == data), 0)
        return f"{_TAG}{left.pop(at).branch}"


def without_tags(location: Path) -> Path:
    """The path in the data that one of pydantic's errors is about."""
    return tuple(step for step in location if not str(step).startswith(_TAG))


def _reporting(validator: Callable[..., Any], *arguments: Any) -> Any:
    """Pydantic says at which field a `ValueError` was raised, and lets any other error through."""
    try:
        return validator(*arguments)
    except (ValueError, AssertionError, PydanticOmit, PydanticUseDefault):
        raise
    except Exception as error:
        raise ValueError(f"its check raised {type(error).__name__}: {error}") from error
