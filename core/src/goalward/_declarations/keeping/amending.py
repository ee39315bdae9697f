"""Corrects a copy that came from plain JSON, by the note that `noting` wrote.

A class may have changed since, so a note about a part that is no longer there is passed over.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from goalward._declarations.forms import is_record
from goalward._declarations.keeping.attributes import attributes, drop_attribute, set_attribute
from goalward._declarations.keeping.kinds import (
    MAPPINGS,
    SEQUENCES,
    contents,
    filled,
    kind_of,
    setting,
)
from goalward._declarations.keeping.likeness import alike
from goalward._declarations.keeping.literals import Literals
from goalward._declarations.keeping.zones import in_zone


def amended(copy: Any, note: Mapping[str, Any], literals: Literals) -> Any:
    """The value that a copy and its note stand for. The copy is used up."""
    if "is" in note:
        return literals.read(note["is"])
    if "zone" in note:
        return in_zone(copy, note["zone"])
    if "as" in note:
        exact = literals.read(note["as"])
        # If they differ now, a newer validator has converted the stored form, and that stands.
        return exact if alike(exact, copy) else copy
    if is_record(type(copy)):
        _amend_record(copy, note, literals)
        return copy
    kind = kind_of(copy)
    if kind in MAPPINGS:
        items = _amended_pairs(contents(copy, kind), note, literals)
    elif kind in SEQUENCES:
        items = [
            amended(item, note[f"#{position}"], literals) if f"#{position}" in note else item
            for position, item in enumerate(contents(copy, kind))
        ]
    else:
        return copy
    if "into" in note:
        return literals.read(note["into"], items)
    rebuilt = filled(type(copy), kind, setting(copy, kind), items)
    for name, part in attributes(copy).items():
        set_attribute(rebuilt, name, part)
    return rebuilt


def _amend_record(copy: Any, note: Mapping[str, Any], literals: Literals) -> None:
    held = attributes(copy)
    for key, inner in note.items():
        name = key[1:]
        if key.startswith(".") and (name in held or ("is" in inner and _has_room(copy, name))):
            set_attribute(copy, name, amended(held.get(name), inner, literals))
    for name in note.get("absent", ()):
        drop_attribute(copy, name)
    if ("unset" in note or "set" in note) and isinstance(copy, BaseModel):
        copy.__pydantic_fields_set__.difference_update(note.get("unset", ()))
        copy.__pydantic_fields_set__.update(note.get("set", ()))


def _has_room(record: Any, name: str) -> bool:
    return hasattr(record, "__dict__") or hasattr(type(record), name)


def _amended_pairs(pairs: list[Any], note: Mapping[str, Any], literals: Literals) -> list[Any]:
    keys, absent, items = note.get("keys", {}), set(note.get("absent", ())), []
    for position, (key, item) in enumerate(pairs):
        inner = note.get(f"#{position}") or (type(key) is str and note.get(f".{key}"))
        exact = literals.read(keys[f"#{position}"]) if f"#{position}" in keys else key
        if key not in absent:
            items.append((exact, amended(item, inner, literals) if inner else item))
    if "order" in note:
        ranks = {key: rank for rank, key in enumerate(note["order"])}
        items.sort(key=lambda pair: ranks.get(pair[0], len(ranks)))
    return items
