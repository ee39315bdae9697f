"""The blackboard: every value of a run, what it came from, and whether it still binds."""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from goalward._declarations.type_names import is_flag_key
from goalward._declarations.values import Record
from goalward._journal.payloads import Inputs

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
    inputs: Inputs = {}  # noqa: RUF012 - it is never changed
    place: int = 0
    carries: frozenset[str] = frozenset()

    @property
    def keys(self) -> list[str]:
        """The keys under which it is found."""
        keys: list[str] = self.record["keys"]
        return keys


@dataclass(slots=True)
class Board:
    """A run's values by id. `fresh` has those that bind, by key and oldest first.

    `retired` says why the others don't. `kept` has the committed results by key, which `All` and
    `Some` get even once they are retired. `readers` has the values made directly from each one.
    """

    values: dict[str, Value] = field(default_factory=dict)
    fresh: dict[str, list[Value]] = field(default_factory=dict)
    retired: dict[str, Literal["replaced", "stale"]] = field(default_factory=dict)
    kept: dict[str, list[Value]] = field(default_factory=dict)
    readers: dict[str, list[str]] = field(default_factory=dict)
    shortcuts: dict[tuple[str, bool], Any] = field(default_factory=dict, compare=False)
    """What `revisions.ancestors` has found behind retired values."""

    def add(self, value: Value) -> None:
        """Put a value on the board."""
        self.values[value.id] = value
        for key in value.record["keys"]:
            if key in self.fresh:
                insort(self.fresh[key], value, key=_BY_ORDER)
            else:
                self.fresh[key] = [value]
        for ids in value.inputs.values():
            for id in ids:
                self.readers.setdefault(id, []).append(value.id)

    def retire(self, replaced: Iterable[str], stale: Iterable[str]) -> None:
        """Take the values that a revision outdates off the board."""
        gone: dict[str, Literal["replaced", "stale"]] = dict.fromkeys(stale, "stale")
        gone.update(dict.fromkeys(replaced, "replaced"))
        for key in {key for id in gone for key in self.values[id].keys}:
            if left := [value for value in self.fresh.get(key, ()) if value.id not in gone]:
                self.fresh[key] = left
            else:
                self.fresh.pop(key, None)
        self.retired.update(gone)

    def without(self, stale: Iterable[str]) -> "Board":
        """The board as it would be if some values went stale."""
        board = replace(self, fresh={**self.fresh}, retired={**self.retired}, shortcuts={})
        board.retire((), stale)
        return board

    def showing(self, ids: frozenset[str]) -> "Board":
        """The board as it would be if only some values were on it, and the flags."""
        fresh = {
            key: values if is_flag_key(key) else [v for v in values if v.id in ids]
            for key, values in self.fresh.items()
        }
        return replace(self, fresh={key: values for key, values in fresh.items() if values})

    def matching(self, keys: tuple[str, ...]) -> Sequence[Value]:
        """The fresh values that have any of some keys, oldest first."""
        if len(keys) == 1:
            return self.fresh.get(keys[0], ())
        found = {value.id: value for key in keys for value in self.fresh.get(key, ())}
        return sorted(found.values(), key=_BY_ORDER)

    def gathered(self, keys: tuple[str, ...]) -> Sequence[Value]:
        """As `matching`, with the kept values that have been retired."""
        fresh = self.matching(keys)
        old = {v.id: v for key in keys for v in self.kept.get(key, ()) if v.id in self.retired}
        return sorted((*fresh, *old.values()), key=_BY_ORDER) if old else fresh

    def derived_from(self, sources: Iterable[str]) -> list[str]:
        """The ids of the values that came from some others, directly or not."""
        derived: dict[str, None] = {}
        pending = sorted(sources)
        for source in pending:
            new = [id for id in self.readers.get(source, ()) if id not in derived]
            derived.update(dict.fromkeys(new))
            pending += new
        return list(derived)


def ids_in(inputs: Inputs) -> Iterator[str]:
    """Every value id among a step's inputs."""
    return (id for ids in inputs.values() for id in ids)
