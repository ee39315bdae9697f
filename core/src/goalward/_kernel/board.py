"""The blackboard: every value of a run, what it came from, and whether it still binds."""

from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from types import MappingProxyType
from typing import Literal, NamedTuple, Self, TypeAlias

from goalward._declarations.type_names import is_flag_key
from goalward._declarations.values import Record

Inputs: TypeAlias = Mapping[str, list[str]]
"""For each parameter, the ids of the values that fill it."""

_BY_ORDER = attrgetter("order", "place")


class Value(NamedTuple):
    """A value, or a flag's setting. `order` is when the step that made it was started.

    Of those that came together, as inputs or in a tuple, the one in the later `place` is newer.
    It `carries` the attempts whose committed results it is, or was made from.
    """

    id: str
    order: int
    record: Record
    step: str | None = None
    inputs: Inputs = MappingProxyType({})
    place: int = 0
    carries: frozenset[str] = frozenset()

    @property
    def keys(self) -> list[str]:
        """The keys under which it is found."""
        keys: list[str] = self.record["keys"]
        return keys


class Board(NamedTuple):
    """`fresh` has the values that bind, by key, oldest first; `retired` says why others don't.

    `kept` has the committed results, by key. `All` and `Some` get those even once they are retired.
    """

    values: Mapping[str, Value] = {}
    fresh: Mapping[str, tuple[Value, ...]] = {}
    retired: Mapping[str, Literal["replaced", "stale"]] = {}
    kept: Mapping[str, tuple[Value, ...]] = {}

    def adding(self, new: Iterable[Value], *, binds: bool = True) -> "Board":
        """The board with more values. Those that don't bind can be found by id alone."""
        values, fresh = {**self.values}, {**self.fresh}
        for value in new:
            values[value.id] = value
            for key in value.record["keys"] if binds else ():
                older = fresh.get(key)
                fresh[key] = tuple(sorted((*older, value), key=_BY_ORDER)) if older else (value,)
        return Board(values, fresh, self.retired, self.kept)

    def keeping(self, facts: Iterable[Value]) -> Self:
        """The board on which some values are gathered whatever is revised."""
        kept = {**self.kept}
        for value in facts:
            kept |= {key: (*kept.get(key, ()), value) for key in value.keys}
        return self._replace(kept=kept)

    def retiring(self, replaced: Iterable[str], stale: Iterable[str]) -> Self:
        """The board after a revision."""
        gone: dict[str, Literal["replaced", "stale"]] = dict.fromkeys(stale, "stale")
        gone.update(dict.fromkeys(replaced, "replaced"))
        fresh = {**self.fresh}
        for key in {key for id in gone for key in self.values[id].keys}:
            if left := tuple(value for value in fresh.get(key, ()) if value.id not in gone):
                fresh[key] = left
            else:
                fresh.pop(key, None)
        return self._replace(fresh=fresh, retired={**self.retired, **gone})

    def showing(self, ids: frozenset[str]) -> Self:
        """The board on which only some values bind, and the flags."""
        fresh = {
            key: values if is_flag_key(key) else tuple(v for v in values if v.id in ids)
            for key, values in self.fresh.items()
        }
        return self._replace(fresh={key: values for key, values in fresh.items() if values})

    def matching(self, keys: tuple[str, ...]) -> tuple[Value, ...]:
        """The fresh values that have any of some keys, oldest first."""
        if len(keys) == 1:
            return self.fresh.get(keys[0], ())
        found = {value.id: value for key in keys for value in self.fresh.get(key, ())}
        return tuple(sorted(found.values(), key=_BY_ORDER))

    def gathered(self, keys: tuple[str, ...]) -> tuple[Value, ...]:
        """As `matching`, with the kept values that have been retired."""
        fresh = self.matching(keys)
        old = {v.id: v for key in keys for v in self.kept.get(key, ()) if v.id in self.retired}
        return tuple(sorted((*fresh, *old.values()), key=_BY_ORDER)) if old else fresh

    def derived_from(self, sources: Iterable[str]) -> list[str]:
        """The ids of the values that came from some others, directly or not."""
        tainted, derived = set(sources), []
        for value in self.values.values():
            if not tainted.isdisjoint(ids_in(value.inputs)):
                tainted.add(value.id)
                derived.append(value.id)
        return derived


def ids_in(inputs: Inputs) -> Iterator[str]:
    """Every value id among a step's inputs."""
    return (id for ids in inputs.values() for id in ids)
