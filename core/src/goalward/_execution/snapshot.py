"""Runs and questions as callers see them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, overload

from typing_extensions import TypeForm, TypeVar

from goalward._declarations.codec import copy_json
from goalward._declarations.errors import RunNotFinished
from goalward._declarations.type_names import TypeNames
from goalward._declarations.vocabulary import Status, Usage
from goalward._execution.arguments import newest, result_of
from goalward._journal.events import Event
from goalward._kernel.explaining.account import account_of
from goalward._kernel.explaining.explanation import Explanation
from goalward._kernel.fold import Journal
from goalward._kernel.state import Asked, RunState, TreeState

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True, default=Any)


@dataclass(frozen=True)
class Question:
    """What a run asks a person. An answer must fit `schema`, and applies to `values` alone.

    One that has an `approver` is not for the run's caller to answer.
    """

    id: str
    run_id: str
    kind: str
    message: str
    schema: dict[str, Any]
    values: dict[str, Any]
    asked_at: datetime
    expires_at: datetime | None
    approver: str | None

    @classmethod
    def _of(cls, asked: Asked) -> "Question":
        # A batch lists its open questions after each answer, so they are copied only when read.
        question = object.__new__(cls)
        vars(question)["_asked"] = asked
        return question

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in self.__dataclass_fields__:
                raise AttributeError(f"A Question has no attribute {name}.")
            asked = vars(self).pop("_asked")
            data = {
                "approver": None,
                **copy_json(asked.data),
                "id": asked.id,
                "run_id": asked.run_id,
            }
            data |= {"asked_at": asked.at, "expires_at": asked.until}
            vars(self).update((field, data[field]) for field in self.__dataclass_fields__)
            return vars(self)[name]


@dataclass(frozen=True)
class Wait:
    """A step's wait for the type of a `signal`, or else for a time. It ends by `until`."""

    run_id: str
    step: str
    signal: str | None
    until: datetime | None


class EventsView(Sequence[Event]):
    """A tree's events, or the first `limit` of them. Whoever reads one gets a copy."""

    def __init__(self, events: Sequence[Event], limit: int | None = None) -> None:
        self._events, self.limit = events, limit

    def __len__(self) -> int:
        return len(self._events) if self.limit is None else self.limit

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        event = self._events[places]
        return event._replace(data=copy_json(event.data))


class Moment:
    """A journal as it stands now. If it moves on, its earlier events are folded again when read."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self.seq = journal, journal.state.seq

    @property
    def latest(self) -> Journal:
        """The journal, perhaps moved on. For what is only ever added to, it spares a fold."""
        return self._journal

    @property
    def journal(self) -> Journal:
        """The journal as it stood."""
        if self._journal.state.seq != self.seq:
            self._journal = Journal(self._journal.events[: self.seq])
        return self._journal


class Run(Generic[_T_co]):
    """A run as it stood when it was fetched. Values are copies, so changing one changes nothing."""

    def __init__(
        self, moment: Moment, run_id: str, types_of: Callable[[RunState], TypeNames]
    ) -> None:
        self._moment, self._id, self._types_of = moment, run_id, types_of
        # What callers poll for is kept now, which spares folding the journal again.
        state = self._state
        self._agent, self._status = state.path[-1], state.status
        self._asked = list(state.open_questions.values())

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.agent}: {self.status}>"

    @property
    def id(self) -> str:
        """Unique on its store."""
        return self._id

    @property
    def agent(self) -> str:
        """The name of its agent."""
        return self._agent

    @property
    def status(self) -> Status:
        """Where it stands."""
        return self._status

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
        stop = self._state.stop if self.status is Status.FAILED else None
        error = stop.get("error") if stop else None
        return error.get("traceback", error["message"]) if error else None

    @property
    def reason(self) -> str | None:
        """Why it has stopped with no result: `explain()`, less its advice and its list of steps."""
        stop = self._state.stop if self.status is not Status.COMPLETED else None
        return Explanation.of(stop).text(advises=False) if stop else None

    @property
    def usage(self) -> Usage:
        """What it and its descendants have used."""
        runs = self._tree.subtree(self._state)
        return sum((run.model_usage for run in runs), Usage(sum(run.actions for run in runs)))

    @property
    def questions(self) -> list[Question]:
        """The open questions of it and its descendants."""
        return [Question._of(asked) for asked in self._asked if not asked.wait]

    @property
    def waits(self) -> list[Wait]:
        """The times and signals that it and its descendants wait for."""
        return [
            Wait(asked.run_id, wait["scope"].rpartition("#")[0], wait.get("signal"), asked.until)
            for asked in self._asked
            if (wait := asked.wait)
        ]

    @property
    def undone(self) -> list[str]:
        """The names of its and its descendants' steps that have been undone, in that order."""
        return list(self._state.undone.values())

    @property
    def children(self) -> list["Run[Any]"]:
        """The runs of its subagents, in the order that they were started."""
        return [Run(self._moment, id, self._types_of) for id in self._state.children]

    @property
    def events(self) -> list[Event]:
        """The journal of it and its descendants."""
        return self.events_after(0)

    def events_after(self, seq: int) -> list[Event]:
        """Those of its `events` that follow one that has been read."""
        journal = self._moment.latest
        events = journal.events[seq : self._moment.seq]
        if self._id != journal.state.root:
            within = {run.id for run in journal.state.subtree(journal.state.runs[self._id])}
            events = [event for event in events if event.run_id in within]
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

    @property
    def _tree(self) -> TreeState:
        return self._moment.journal.state

    @property
    def _state(self) -> RunState:
        return self._tree.runs[self._id]

    def _check_completed(self) -> None:
        if self.status is not Status.COMPLETED:
            raise RunNotFinished(
                f"The run is {self.status}, so it has no result.\n{self.explain()}"
            )

    def _result_as_json(self) -> Any:
        stop = self._state.stop
        if not stop or not (result := stop.get("result")):
            return None
        values = [id and self._state.board.values[id].record["data"] for id in result["values"]]
        return copy_json(values if result["tuple"] else next(iter(values), None))
