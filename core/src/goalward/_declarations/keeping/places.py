"""Places within a value, and why a copy may have lost what was in one."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from pydantic import Secret, SecretBytes, SecretStr

from goalward._declarations.declared_types import classes_of_field, is_among
from goalward._declarations.differences import spell_path
from goalward._declarations.keeping.errors import BadValue
from goalward._declarations.keeping.flaws import EXCLUDED, ITERATOR, SECRET
from goalward._declarations.keeping.limits import NOT_UNICODE
from goalward._declarations.keeping.nodes import (
    FIELD_LISTS,
    Node,
    fields_of,
    is_excluded,
    users_serializer,
    users_validator,
)
from goalward._declarations.keeping.schemas import codec_of


class Place:
    """One step from a parent. `holder` is the class whose field it is, or the root's type."""

    __slots__ = ("holder", "parent", "step")

    def __init__(self, parent: "Place | None", step: Any, holder: Any = None) -> None:
        self.parent, self.step, self.holder = parent, step, holder

    def __str__(self) -> str:
        return spell_path([place.step for place in self._outwards()][::-1])

    def declared(self) -> frozenset[type]:
        """The classes that the nearest annotation names."""
        if self.parent is None:
            return codec_of(self.holder).classes
        outer = self.parent.declared()
        return outer if self.holder is None else classes_of_field(self.holder, self.step, outer)

    def is_excluded(self) -> bool:
        """Whether it is, or is within, a field that is kept out of JSON."""
        nodes = (node for place in self._outwards() for node in place._nodes()[:1])
        if any(map(is_excluded, nodes)):
            return True
        # The fields of a `TypedDict` are keys, so they are among the nodes of an outer place.
        return any(is_excluded(field) for field in self._namesakes())

    def serializer(self) -> str | None:
        """The name of the nearest of the user's serializers that it passes through."""
        return self._nearest(users_serializer)

    def validator(self) -> str | None:
        """The name of the nearest of the user's validators that it passes through."""
        return self._nearest(users_validator)

    def _nearest(self, name_of: Callable[[Node], str | None]) -> str | None:
        names = (name_of(node) for place in self._outwards() for node in place._nodes())
        return next(filter(None, names), None)

    def _namesakes(self) -> Iterator[Node]:
        keys = set()
        for place in self._outwards():
            if place.holder is None and isinstance(place.step, str):
                keys.add(place.step)
            for node in place._nodes():
                if node["type"] == "typed-dict":
                    yield from (field for key, field in fields_of(node).items() if key in keys)

    def _outwards(self) -> Iterator["Place"]:
        place: Place | None = self
        while place:
            yield place
            place = place.parent

    def _nodes(self) -> tuple[Node, ...]:
        if self.holder is None:
            return ()
        return _nodes(self.holder, self.step if self.parent else None)


def why_lost(value: Any, copy: Any, place: Place) -> BadValue:
    """The error for a part whose copy is something else."""
    if isinstance(value, str) and value.encode(errors="replace").decode() != value:
        return BadValue(f"{place} {NOT_UNICODE}")
    return BadValue(f"{place} would not come back from JSON {_cause(value, copy, place)}")


def _cause(value: Any, copy: Any, place: Place) -> str:
    serializer, validator = place.serializer(), place.validator()
    if place.is_excluded():
        return f"as it is. It {EXCLUDED}"
    if isinstance(value, Secret | SecretStr | SecretBytes):
        return f"as it is. It {SECRET}"
    if isinstance(value, Iterator):
        return f"as it is. It {ITERATOR}"
    if type(value) is not type(copy) and not is_among(value, place.declared()):
        return (
            f"as the {type(value).__name__} that it is. Declare its exact type; take secrets and "
            "services as Provided."
        )
    if serializer:
        rival = f", or else {validator} changes it again each time it is read" if validator else ""
        return (
            f"as it is: the serializer {serializer} loses some of it{rival}. Have the serializer "
            "write all of it when `info.round_trip` is set."
        )
    if validator:
        return (
            f"as it is: {validator} changes it again each time it is read. A validator or "
            "post-init method must leave its own result as it is. Make the change in the step."
        )
    return (
        "as it is: its type reads it as another value. It may have been set without validation, "
        "or its class may write less than it holds. Build the value with its constructor."
    )


@lru_cache(maxsize=4096)
def _nodes(holder: Any, field: str | None) -> tuple[Node, ...]:
    """The nodes of a type or of one of its fields, the outermost first, down to any records."""
    try:
        schema = codec_of(holder).schema
    except BadValue:  # A dataclass may depend on the settings of the model that holds it.
        return ()
    own = tuple(schema.within(schema.root))
    if field is None:
        return own
    fields = next((fields_of(node) for node in own if node["type"] in FIELD_LISTS), {})
    return tuple(schema.within(fields[field])) if field in fields else ()
