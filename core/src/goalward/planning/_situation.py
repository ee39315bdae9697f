"""What a planner is shown, and what it must be."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar, overload, runtime_checkable

from typing_extensions import TypeForm

from goalward._declarations.interfaces import Ai
from goalward._declarations.outline import Outline
from goalward.planning._decisions import Decision
from goalward.planning._entry import Entry
from goalward.planning._plan import Plan
from goalward.planning._problem import Problem

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_T = TypeVar("_T")


@dataclass(frozen=True)
class Step:
    """A step as things stand. `is_goal` tells whether it is a goal of this run.

    Under a planner with `writes_briefs`, a subagent that takes `UserInput` has `takes_brief`. Its
    `spent_brief` is the last one that it got, as long as none of its other inputs is newer.
    """

    name: str
    description: str
    cost: float
    value: float
    is_goal: bool
    runs_left: int
    takes_brief: bool = False
    spent_brief: str | None = None


class Outcome(Protocol):
    """How one start of a step ended."""

    @property
    def step(self) -> str:
        """The step's name."""

    @property
    def status(self) -> Literal["done", "empty", "failed", "declined", "cancelled", "undone"]:
        """`"empty"` if it returned `None`; `"failed"` if it raised or could not run."""

    @property
    def value(self) -> Any:
        """A copy of what it returned, or `None`."""

    @property
    def error(self) -> str | None:
        """Why it failed."""

    @property
    def inputs(self) -> Sequence[Entry]:
        """The values that it started with."""

    @property
    def results(self) -> Sequence[Entry]:
        """The values that it returned, even if they have since been replaced."""


class Situation(ABC):
    """A run at one moment.

    Conditions are evaluated on demand: where `runnable`, `holds`, `plan` or `problem` needs one
    that has no value yet, `decide` is abandoned, and called again once that is in the journal.
    """

    @property
    @abstractmethod
    def outline(self) -> Outline:
        """What the steps take and give."""

    @property
    @abstractmethod
    def steps(self) -> Sequence[Step]:
        """Every step, as declared."""

    @property
    @abstractmethod
    def runnable(self) -> Sequence[Step]:
        """The steps that may start now."""

    @property
    @abstractmethod
    def supplied(self) -> Sequence[Step]:
        """The steps that have their inputs and a run left, whatever else stands in their way."""

    @property
    @abstractmethod
    def running(self) -> Sequence[Step]:
        """The steps that were started and have not ended, whether at work or waiting."""

    @property
    @abstractmethod
    def left_out(self) -> Sequence[Step]:
        """The steps that lack a model or tools, were declined, or failed and were not resumed."""

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many more steps can be at work at once. Further starts wait their turn."""

    @property
    @abstractmethod
    def goals(self) -> Sequence[Step]:
        """The steps that can end this run: those that the caller asked for, or else every goal."""

    @property
    @abstractmethod
    def reached(self) -> Sequence[Step]:
        """The goals that have returned a value, which is not stale."""

    @property
    @abstractmethod
    def history(self) -> Sequence[Outcome]:
        """The steps that have ended, in that order."""

    @property
    @abstractmethod
    def returns(self) -> Mapping[str, Sequence[Outcome]]:
        """Those of `history` that are `"done"` or `"empty"`, by step."""

    @property
    @abstractmethod
    def undone(self) -> int:
        """How many of `history` are `"undone"`."""

    @property
    @abstractmethod
    def given(self) -> Sequence[Entry]:
        """Those of `blackboard` that are the run's inputs."""

    @property
    @abstractmethod
    def blackboard(self) -> Sequence[Entry]:
        """Copies of the values that are not stale or replaced, oldest first."""

    @property
    @abstractmethod
    def memo(self) -> Any:
        """A copy of the last `memo` that the planner gave; `None` at first."""

    @property
    @abstractmethod
    def plan(self) -> Plan | None:
        """The last plan announced, while all that was uncertain has gone as it counted on."""

    @property
    @abstractmethod
    def followed(self) -> list[str]:
        """The names of the steps that have ended since `plan` was announced, in that order."""

    @property
    @abstractmethod
    def ai(self) -> Ai:
        """The default model. Its calls are recorded, and count against the budget."""

    @abstractmethod
    def ai_for(self, model: "str | BaseChatModel" = "default", *, requests: int = 3) -> Ai:
        """Like `ai`, for a role, a `"provider:name"` or a chat model.

        `requests` is how many it may make for one reply, counting retries and corrections.
        """

    @overload
    def get(self, key: str) -> Any: ...

    @overload
    def get(self, key: TypeForm[_T]) -> _T | None: ...

    @abstractmethod
    def get(self, key: Any) -> Any:
        """A copy of the newest value of a type or name, or `None`."""

    @abstractmethod
    def holds(self, condition: str) -> bool:
        """Whether `"name"` or `"not name"` holds. Until a condition has inputs, neither does."""

    @abstractmethod
    def seeing(self, entries: Iterable[Entry]) -> "Situation":
        """The situation with only some of the blackboard, as `Start(sees=…)` shows it to a step."""

    @abstractmethod
    def error_of(self, condition: str) -> str | None:
        """Why a condition that has its inputs holds neither way: it raised, or lacks its model."""

    @abstractmethod
    def obstacle(
        self, step: str | Step, inputs: Iterable[object] = (), *, again: bool = False
    ) -> str | None:
        """Why a `Start` of the step, with these options, would be refused; or `None`."""

    @abstractmethod
    def inputs_for(self, step: str | Step, inputs: Iterable[object] = ()) -> Sequence[Entry] | None:
        """The values that a step would get if it were handed `inputs`; `None` if it lacks one."""

    @abstractmethod
    def would_wait(self, step: str | Step, behind: Iterable[str | Step]) -> bool:
        """Whether a step, started right after others, would wait for one of them to end.

        It does if they may change what it reads, or it what they read. By then its inputs may
        differ, and if a precondition has lapsed it is dropped.
        """

    @abstractmethod
    def is_harmless(self, step: str | Step) -> bool:
        """Whether signatures show that a plan without a step still works once that has run."""

    @abstractmethod
    def problem(
        self,
        goal: str | Step | None = None,
        after: str | Step | Iterable[str | Step] = (),
        *,
        declared: bool = False,
    ) -> Problem:
        """The task of reaching a goal, or any goal, from here or once `after` has run.

        Its operators are named after steps. Running steps are among them, at no cost. It has
        the run's measured costs, if there are any, unless the `declared` ones are asked for.
        """


@runtime_checkable
class Planner(Protocol):
    """Chooses steps. It is asked at the start and after every step, and keeps no state but `memo`.

    One that plans ahead also has `async def plan(self, situation) -> Plan`. One that sets
    `writes_briefs = True` hands a `UserInput` to each step with `takes_brief` that it starts.

    Any `def check(self, outline)` gives a sentence for each fault in how it is set up for an agent;
    with one, no run starts. Any `def supplies(self, outline)` maps each `(step, parameter)` that it
    fills itself to the type or name of the value that it fills it from.
    """

    @property
    def needs_goals(self) -> bool:
        """Whether an agent must have a goal to run under this planner."""

    async def decide(self, situation: Situation) -> Decision:
        """Say what happens next."""
