"""The shapes that are made of others."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from goalward_ui._forms.reading import ABSENT, Chosen, Reading, Shape, Spot, Unfit


@dataclass
class Maybe(Shape):
    """A value, or else `nothing`, which the page words as `blank`. A draft is `{on, of}`."""

    shape: Shape
    nothing: Any
    blank: str

    def __post_init__(self) -> None:
        self.title = f"{self.shape.title} or none"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "maybe", "of": self.shape.to_dict(), "blank": self.blank}

    def draft_of(self, value: Any) -> Any:
        if value is self.nothing:
            return {"on": False}
        return {"on": True, "of": self.shape.draft_of(value)}

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        if not _part(draft, "on"):
            return self.nothing
        return self.shape.read(_part(draft, "of"), spot, reading)


@dataclass
class Union(Shape):
    """A draft is `{branch, of}`, where `of` keeps what was typed for each branch.

    `key` names the union in the type's validator, and each branch has its number there.
    """

    branches: dict[int, Shape]
    key: int | None

    def __post_init__(self) -> None:
        self.title = " or ".join(shape.title for shape in self.branches.values())

    def to_dict(self) -> dict[str, Any]:
        titles = [shape.title for shape in self.branches.values()]
        branches = [
            [str(at), f"{shape.title} ({n})" if titles.count(shape.title) > 1 else shape.title]
            for n, (at, shape) in enumerate(self.branches.items(), 1)
        ]
        shapes = {str(at): shape.to_dict() for at, shape in self.branches.items()}
        return {"kind": "union", "branches": branches, "of": shapes}

    def draft_of(self, value: Any) -> Any:
        # An int fits a float too, but only where nothing fits it better.
        exact_first = sorted(self.branches.items(), key=lambda each: each[1].title == "Number")
        for at, shape in exact_first:
            with suppress(Unfit):
                return {"branch": str(at), "of": {str(at): shape.draft_of(value)}}
        raise Unfit

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        name = _part(draft, "branch")
        at = next((at for at in self.branches if str(at) == name), None)
        if at is None:
            return reading.refuse(spot, "Choose which kind.")
        chosen = Chosen(self.key or 0, at, spot.place)
        if self.key is not None:
            reading.chosen.append(chosen)
        inner = Spot((*spot.place, name), spot.path)
        chosen.data = self.branches[at].read(_part(_part(draft, "of"), name), inner, reading)
        return chosen.data


@dataclass
class Items(Shape):
    """A list, a set or a tuple: the `first` places, and then any number of `rest`."""

    first: list[Shape]
    rest: Shape | None
    is_set: bool = False

    def __post_init__(self) -> None:
        parts = ", ".join(shape.title for shape in self.first)
        self.title = f"List of {self.rest.title}" if self.rest else f"({parts})"

    def to_dict(self) -> dict[str, Any]:
        first = [shape.to_dict() for shape in self.first]
        return {"kind": "items", "first": first, "rest": self.rest and self.rest.to_dict()}

    def draft_of(self, value: Any) -> Any:
        if not isinstance(value, list | tuple | set | frozenset | deque):
            raise Unfit
        items = sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)
        shapes = self._shapes(len(items))
        if len(shapes) != len(items):
            raise Unfit
        return [shape.draft_of(item) for shape, item in zip(shapes, items, strict=True)]

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        if not isinstance(draft, list) or len(shapes := self._shapes(len(draft))) != len(draft):
            return reading.refuse(spot, "Fill this in.")
        data, seen = [], set()
        for at, shape in enumerate(shapes):
            before = len(reading.chosen)
            data.append(item := shape.read(draft[at], spot.at(at), reading))
            whole = repr([item, *(each.branch for each in reading.chosen[before:])])
            if self.is_set and item is not ABSENT and whole in seen:
                reading.refuse(spot.at(at), "An earlier row has the same.")
            seen.add(whole)
        return data

    def _shapes(self, count: int) -> list[Shape]:
        return self.first + ([self.rest] * (count - len(self.first)) if self.rest else [])


@dataclass
class Entries(Shape):
    """A dict. A draft is a list of pairs, which keeps their order."""

    key: Shape
    value: Shape

    def __post_init__(self) -> None:
        self.title = f"Table of {self.value.title}"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "entries", "key": self.key.to_dict(), "value": self.value.to_dict()}

    def draft_of(self, value: Any) -> Any:
        if not isinstance(value, dict):
            raise Unfit
        return [[self.key.draft_of(key), self.value.draft_of(each)] for key, each in value.items()]

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        if not (isinstance(draft, list) and all(isinstance(p, list) and p[1:] for p in draft)):
            return reading.refuse(spot, "Fill this in.")
        data: dict[str, Any] = {}
        for at, pair in enumerate(draft):
            key_spot = Spot((*spot.place, at, 0), (*spot.path, at, "[key]"))
            key = self.key.read(pair[0], key_spot, reading)
            name = key if isinstance(key, str) else json.dumps(key, default=repr)
            if name in data and key is not ABSENT:
                reading.refuse(key_spot, "An earlier row has this key.")
            reading.places[*spot.path, name, "[key]"] = key_spot.place
            value_spot = Spot((*spot.place, at, 1), (*spot.path, name))
            data[name] = self.value.read(pair[1], value_spot, reading)
        return data


@dataclass
class Member:
    """A field of a record. One that `has_default` is left unset if it is sent as it started."""

    name: str
    label: str
    hint: str
    shape: Shape
    initial: Any = ABSENT
    has_default: bool = False

    def read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        """Its data, or `ABSENT`."""
        if self.has_default:
            given, default = Reading(), Reading()
            data = self.shape.read(draft, spot, given)
            usual = self.shape.read(self.initial, spot, default)
            # Equal data may be of two branches, so a union's is always sent.
            if not (given.problems or given.chosen) and repr(data) == repr(usual):
                return ABSENT
        return self.shape.read(draft, spot, reading)


@dataclass
class Record(Shape):
    """A model, a dataclass or a typed dict. `attributes` gives a value's fields by their names."""

    members: list[Member]
    title: str
    attributes: Callable[[Any], dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        members = [
            {"name": m.name, "label": m.label, "hint": m.hint, "shape": m.shape.to_dict()}
            | ({} if m.initial is ABSENT else {"initial": m.initial})
            for m in self.members
        ]
        return {"kind": "record", "members": members}

    def draft_of(self, value: Any) -> Any:
        found = self.attributes(value)
        return {m.name: m.shape.draft_of(found.get(m.name, ABSENT)) for m in self.members}

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        read = {
            m.name: m.read(_part(draft, m.name), spot.at(m.name), reading) for m in self.members
        }
        return {name: data for name, data in read.items() if data is not ABSENT}


@dataclass
class Reference(Shape):
    """A shape that is defined once, by name, as a type may contain itself."""

    name: str
    title: str
    find: Callable[[str], Shape]

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "reference", "name": self.name}

    def draft_of(self, value: Any) -> Any:
        return self.find(self.name).draft_of(value)

    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        return self.find(self.name).read(draft, spot, reading)


def _part(draft: Any, name: str) -> Any:
    """A part that the page didn't send is blank."""
    return draft.get(name, "") if isinstance(draft, dict) else ""
