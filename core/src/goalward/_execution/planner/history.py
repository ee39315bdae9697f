"""A run's past, as a planner is shown it. Values are copied only when they are read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, overload

from goalward._declarations.codec import copy_json
from goalward._declarations.type_names import TypeNames
from goalward._execution.arguments import returned
from goalward._kernel.attempts import Ended
from goalward._kernel.board import Value, ids_in
from goalward._kernel.state import RunState
from goalward.planning import Entry, Outcome


def entries(values: Iterable[Value]) -> list[Entry]:
    """Copies of some values."""
    return [
        Entry(
            value.record["type"],
            value.record.get("name"),
            value.step,
            copy_json(value.record["data"]),
            value.id,
            frozenset(value.keys),
        )
        for value in values
    ]


class _Outcome:
    def __init__(self, ended: Ended, run: RunState, types: TypeNames) -> None:
        self._ended, self._board, self._types = ended, run.board, types
        self._is_undone = ended.attempt.id in run.taken_back
        self.step = ended.attempt.step

    def __repr__(self) -> str:
        return f"Outcome({self.step!r}, {self.status!r})"

    @property
    def status(self) -> Literal["done", "empty", "failed", "declined", "cancelled", "undone"]:
        if self._is_undone:
            return "undone"
        status = self._ended.status
        return "failed" if status == "unavailable" or status == "stuck" else status

    @property
    def value(self) -> Any:
        return returned(self._board, self._ended.values, self._ended.is_tuple, self._types)

    @property
    def error(self) -> str | None:
        return str(self._ended.error["message"]) if self._ended.error else None

    @property
    def inputs(self) -> Sequence[Entry]:
        return entries(self._board.values[id] for id in ids_in(self._ended.attempt.inputs))

    @property
    def results(self) -> Sequence[Entry]:
        return entries(self._board.values[id] for id in self._ended.values if id)


class Returns(Mapping[str, Sequence[Outcome]]):
    """Some ended steps, by name."""

    def __init__(self, ended: Mapping[str, list[Ended]], run: RunState, types: TypeNames) -> None:
        self._ended, self._run, self._types = ended, run, types

    def __len__(self) -> int:
        return len(self._ended)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ended)

    def __contains__(self, step: object) -> bool:
        return step in self._ended

    def __getitem__(self, step: str) -> Sequence[Outcome]:
        return History(self._run, self._types, self._ended[step])


class History(Sequence[Outcome]):
    """Some steps that have ended, in that order."""

    def __init__(self, run: RunState, types: TypeNames, ended: list[Ended]) -> None:
        self._run, self._types, self._ended = run, types, ended

    def __len__(self) -> int:
        return len(self._ended)

    @overload
    def __getitem__(self, index: int) -> Outcome: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Outcome]: ...

    def __getitem__(self, index: int | slice) -> Outcome | Sequence[Outcome]:
        history, run = self._ended, self._run
        if isinstance(index, slice):
            return [_Outcome(ended, run, self._types) for ended in history[index]]
        return _Outcome(history[index], run, self._types)
