"""Writes a note of how a value differs from the copy that plain JSON gives.

A note is a tree in the shape of the value, with only the branches that differ.

| Key | Holds |
|---|---|
| `.name`, `#3` | The note for an attribute or a text key; for a position |
| `zone` | The key of a datetime's `ZoneInfo`, or 0 for `datetime.UTC` |
| `as` | A literal for an equal part, such as an enum in a field of type `str` |
| `is` | A literal for a part that the JSON doesn't tell, such as a private attribute |
| `unset`, `set` | A model's fields that were left to their defaults; those that were not |
| `absent` | The attributes that only the copy has |
| `into` | The literal of an empty container, to put the contents in |
| `order`, `keys` | A dict's text keys in order; literals for its other keys, by position |
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeAlias

from goalward._declarations.declared_types import is_among
from goalward._declarations.forms import is_record
from goalward._declarations.keeping.attributes import attributes, layout
from goalward._declarations.keeping.errors import BadValue
from goalward._declarations.keeping.kinds import (
    MAPPINGS,
    PLAIN,
    SEQUENCES,
    SETS,
    contents,
    kind_of,
    setting,
)
from goalward._declarations.keeping.likeness import Pairs, alike, is_same_class, same
from goalward._declarations.keeping.literals import Literals, Unwritable
from goalward._declarations.keeping.places import Place, why_lost
from goalward._declarations.keeping.zones import zone_between

Note: TypeAlias = dict[str, Any]

_ABSENT = object()


class Noter:
    """Compares one value with its copy. Raises `BadValue` where no note should bridge the two.

    `doubted` names the classes of the parts that came back as others, and may be in a wrong place.
    """

    def __init__(self, literals: Literals) -> None:
        self._literals = literals
        self._pairs: Pairs = {}
        self.has_literals = False
        self.doubted: set[str] = set()

    def note(self, value: Any, copy: Any, place: Place) -> Note:
        """The note for a part, which is empty if its copy is the same."""
        if value is copy:
            return {}
        if (
            type(value) is type(copy) is datetime
            and (zone := zone_between(value, copy)) is not None
        ):
            return {"zone": zone}
        if is_record(type(value)) and is_same_class(type(value), type(copy)):
            return self._of_record(value, copy, place)
        kinds = {kind_of(value), kind_of(copy)}
        if kinds <= MAPPINGS:
            return self._of_mapping(value, copy, place) | self._of_class(value, copy, place)
        if kinds <= SEQUENCES:
            return self._of_class(value, copy, place) | self._of_sequence(value, copy, place)
        if same(value, copy, self._pairs):
            return {}
        if alike(value, copy):
            return {"as": self._written(place, self._literals.write, value)}
        if kinds <= SETS and not (place.validator() or place.serializer() or place.is_excluded()):
            # Members have no positions to be compared by.
            self.doubted.update(type(member).__name__ for member in value - copy)
        else:
            self._require_other_class(value, copy, place)
        return {"is": self._written(place, self._literals.write, value)}

    def _of_record(self, value: Any, copy: Any, place: Place) -> Note:
        self._pairs[id(value)] = value, copy
        cls: type = type(value)
        ours, theirs = attributes(value), attributes(copy)
        is_model, given, _, _ = layout(cls)
        note: Note = {}
        if is_model:
            was_set, is_set = value.__pydantic_fields_set__, copy.__pydantic_fields_set__
            _list_in(note, "unset", is_set - was_set)
            _list_in(note, "set", was_set - is_set)
            given = given.union(value.__pydantic_extra__) if value.__pydantic_extra__ else given
        if ours.keys() != theirs.keys():
            _list_in(note, "absent", theirs.keys() - ours.keys())
        open_names = [n for n, p in ours.items() if not _is_plainly_same(p, theirs.get(n, _ABSENT))]
        if len(open_names) > 1:
            # What the constructor derives may refer to what it was given, so it is compared last.
            open_names.sort(key=lambda name: (name not in given, name))
        for name in open_names:
            part, other, inner = (
                ours[name],
                theirs.get(name, _ABSENT),
                Place(place, name, type(copy)),
            )
            if name in given:
                if found := self.note(part, other, inner):
                    note[f".{name}"] = found
            elif not same(part, other, self._pairs):
                if inner.is_excluded():
                    raise why_lost(part, other, inner)
                note[f".{name}"] = {"is": self._written(inner, self._literals.write, part)}
        return note

    def _of_sequence(self, value: Any, copy: Any, place: Place) -> Note:
        ours, theirs = contents(value, kind_of(value)), contents(copy, kind_of(copy))
        if len(ours) != len(theirs):
            raise why_lost(value, value, place)
        note = {}
        for position, (part, other) in enumerate(zip(ours, theirs, strict=True)):
            if not _is_plainly_same(part, other) and (
                found := self.note(part, other, Place(place, position))
            ):
                note[f"#{position}"] = found
        return note

    def _of_mapping(self, value: Any, copy: Any, place: Place) -> Note:
        ours, theirs = dict(contents(value, kind_of(value))), dict(contents(copy, kind_of(copy)))
        if not all(type(key) is str for key in (*ours, *theirs)):
            return self._by_position(ours, theirs, place)
        for key in sorted(ours.keys() - theirs.keys()):
            is_text = key.encode(errors="replace").decode() == key
            raise why_lost(key, key, Place(place, key if is_text else "keys()"))
        note: Note = {} if list(ours) == list(theirs) else {"order": list(ours)}
        _list_in(note, "absent", theirs.keys() - ours.keys())
        for key, part in ours.items():
            if not _is_plainly_same(part, theirs[key]) and (
                found := self.note(part, theirs[key], Place(place, key))
            ):
                note[f".{key}"] = found
        return note

    def _by_position(self, ours: dict[Any, Any], theirs: dict[Any, Any], place: Place) -> Note:
        if len(ours) > len(theirs) and not (place.validator() or place.is_excluded()):
            raise BadValue(
                f'{place} has keys that JSON writes alike, as it does 1 and "1". Give it keys of '
                "one type."
            )
        if len(ours) != len(theirs):
            raise why_lost(ours, theirs, place)
        note: Note = {}
        for position, (key, other) in enumerate(zip(ours, theirs, strict=True)):
            key_place = Place(place, "keys()")
            if not _is_plainly_same(key, other) and self.note(key, other, key_place):
                written = self._written(key_place, self._literals.write, key)
                note.setdefault("keys", {})[f"#{position}"] = written
            if found := self.note(ours[key], theirs[other], Place(place, key)):
                note[f"#{position}"] = found
        return note

    def _of_class(self, value: Any, copy: Any, place: Place) -> Note:
        """What a container has besides its contents."""
        kind = kind_of(value)
        if type(value) is type(copy) and setting(value, kind) == setting(copy, kind):
            if type(value) is kind or same(attributes(value), attributes(copy), self._pairs):
                return {}
        elif kind in SEQUENCES and kind is not kind_of(copy):
            self._require_other_class(value, copy, place)
        return {"into": self._written(place, self._literals.shell, value, [])}

    def _require_other_class(self, value: Any, copy: Any, place: Place) -> None:
        """Pass a part that JSON can't tell from another that is declared, as in `bytes | str`.

        What a serializer or `exclude` keeps out of the JSON must not get into a note.
        """
        if type(value) is not type(copy) and not (type(value) is int and type(copy) is float):
            self.doubted.add(type(value).__name__)
        is_declared = type(value) is not type(copy) and is_among(value, place.declared())
        if not is_declared or place.serializer() or place.is_excluded():
            raise why_lost(value, copy, place)

    def _written(self, place: Place, write: Callable[..., Any], *arguments: Any) -> Any:
        self.has_literals = True
        try:
            return write(*arguments)
        except Unwritable as error:
            raise BadValue(f"{place} {error}") from None
        except RecursionError:
            raise BadValue(f"{place} is nested too deep, or in a circle. Flatten it.") from None


def _is_plainly_same(part: Any, other: Any) -> bool:
    cls = type(part)
    # A float that is zero has a sign, which `==` doesn't see.
    return cls is type(other) and (cls in PLAIN or (cls is float and part != 0)) and part == other


def _list_in(note: Note, key: str, names: set[str]) -> None:
    if names:
        note[key] = sorted(names)
