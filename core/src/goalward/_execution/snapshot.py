"""Runs and questions as callers see them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, overload

from typing_extensions import TypeForm, TypeVar

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import RunNotFinished
from goalward._declarations.type_names import TypeNames
from goalward._declarations.vocabulary import Status, Usage
from goalward._execution.arguments import newest, result_of
from goalward._journal.events import Event
from goalward._kernel.explaining.account import account_of
from goalward._kernel.state import Asked, RunState, TreeState

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True, default=Any)


@dataclass(frozen=True)
class Question:
    """What a run asks a person. An answer must fit `schema`, and applies to `values` alone."""

    id: str
    run_id: str
    kind: str
    message: str
    schema: dict[str, Any]
    values: dict[str, Any]

    @classmethod
    def _of(cls, asked: Asked) -> "Question":
        data = copy_json(asked.data)
        return cls(
            asked.id, asked.run_id, data["kind"], data["message"], data["schema"], data["values"]
        )


class Run(Generic[_T_co]):
    """A run as it stood when it was fetched. Values are copies, so changing one changes nothing."""

    def __init__(
        self,
        tree: TreeState,
        run_id: str,
        events: Sequence[Event],
        types_of: Callable[[RunState], TypeNames],
    ) -> None:
        self._tree, self._state = tree, tree.runs[run_id]
        self._journal, self._types_of = events, types_of

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.agent}: {self.status}>"

    @property
    def id(self) -> str:
        """Unique on its store."""
        return self._state.id

    @property
    def agent(self) -> str:
        """The name of its agent."""
        return self._state.path[-1]

    @property
    def status(self) -> Status:
        """Where it stands."""
        return self._state.status

    @cached_property
    def result(self) -> _T_co:
        """The goal's value. Raises `RunNotFinished`, with the explanation, if there is none."""
        self._check_completed()
        value: _T_co = result_of(self._state, self._types_of(self._state))
        return value

    @property
    def result_json(self) -> Any:
        """The result as the journal keeps it. It raises as `result` does."""
        self._check_completed()
        return self._result_as_json()

    @property
    def caller(self) -> Any:
        """The `caller` that the tree's root was started with, as JSON."""
        return copy_json(self._tree.caller)

    @property
    def actions(self) -> list[str]:
        """The names of the steps that have returned, in that order."""
        return [e.attempt.step for e in self._state.history if e.status in ("done", "empty")]

    @property
    def error(self) -> str | None:
        """What made it fail, with the traceback."""
        error = (self._state.stop or {}).get("error")
        if self.status is not Status.FAILED or not error:
            return None
        return str(error.get("traceback", error["message"]))

    @property
    def usage(self) -> Usage:
        """What it and its descendants have used."""
        runs = self._tree.subtree(self.id)
        return sum((run.model_usage for run in runs), Usage(sum(run.actions for run in runs)))

    @property
    def questions(self) -> list[Question]:
        """The open questions of it and its descendants."""
        return [Question._of(asked) for asked in self._tree.open_questions(self.id)]

    @property
    def children(self) -> list["Run[Any]"]:
        """The runs of its subagents, in the order that they were started."""
        children = self._tree.children(self.id)
        return [Run(self._tree, child.id, self._journal, self._types_of) for child in children]

    @property
    def events(self) -> list[Event]:
        """The journal of it and its descendants."""
        within = {run.id for run in self._tree.subtree(self.id)}
        events = (event for event in self._journal[: self._tree.seq] if event.run_id in within)
        return [event._replace(data=copy_json(event.data)) for event in events]

    @overload
    def get(self, key: str) -> Any: ...

    @overload
    def get(self, key: TypeForm[_T]) -> _T | None: ...

    def get(self, key: Any) -> Any:
        """The newest value of a type or name that is not stale, or `None`."""
        return newest(self._state.board, key, self._types_of(self._state))

    def explain(self) -> str:
        """What it did and, if it has no result, why not and what would help."""
        return account_of(self._tree, self._state)

    def _check_completed(self) -> None:
        if self.status is not Status.COMPLETED:
            raise RunNotFinished(
                f"The run is {self.status}, so it has no result.\n{self.explain()}"
            )

    def _result_as_json(self) -> Any:
        result = (self._state.stop or {}).get("result") or {"values": [], "tuple": False}
        values = [id and self._state.board.values[id].record["data"] for id in result["values"]]
        return copy_json(values if result["tuple"] else next(iter(values), None))
