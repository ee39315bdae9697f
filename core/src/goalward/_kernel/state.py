"""The state of a tree of runs. An event never changes a state, but gives a changed copy."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeVar

from goalward._declarations.blueprint import Blueprint, Target
from goalward._declarations.vocabulary import Budget, Status, Usage
from goalward._journal.events import ID_SEPARATOR, Data
from goalward._kernel.board import Board, Inputs, ids_in
from goalward.planning import Plan

if TYPE_CHECKING:
    from dataclasses import replace

    evolve = replace
else:

    def evolve(state, /, **changes):  # noqa: ANN001, ANN003, ANN202
        """`dataclasses.replace`, at a fifth of the cost."""
        copy = state.copy()
        for name, value in changes.items():
            setattr(copy, name, value)
        return copy


_V = TypeVar("_V")


def without(mapping: Mapping[str, _V], key: str) -> Mapping[str, _V]:
    """A mapping less one key."""
    if key not in mapping:
        return mapping
    rest = {**mapping}
    del rest[key]
    return rest


PLANNER = "planner"
"""The scope of the calls that the planner and the conditions make. A step's is its attempt's id."""

BUDGET = "budget"
"""What a suspended attempt waits on when it is not a question or a child."""

HANDOVER = "handover"
"""The call that stands for a returned `RunSubagent` or `WaitFor`."""

ENTERED = "entered"
"""The call that marks the start of a guarded action's own code."""

CONFIRM = "confirm"
"""The call that stands for the approval of a step."""

RETRIED = "retried"
"""The call that counts an attempt's failed tries."""

PAUSED = frozenset({Status.WAITING, Status.OVER_BUDGET})
"""The statuses of a run that has stopped for now, and whose parent still waits for it."""

Setback: TypeAlias = Literal["failed", "unavailable", "stuck", "declined", "cancelled"]


class Setup(NamedTuple):
    """What the kernel is told about a run's agent. `unavailable` has a reason for each step."""

    blueprint: Blueprint
    unavailable: Mapping[str, str]
    concurrency: int


class Request(NamedTuple):
    """A start that the planner asked for at `turn`, which waits for a slot or for its inputs.

    One that `is_planned` follows a plan from before that turn.
    """

    step: str
    turn: int
    again: bool = False
    handed: tuple[str, ...] = ()
    sees: frozenset[str] | None = None
    at_most: int | None = None
    is_planned: bool = False


class Attempt(NamedTuple):
    """One start of a step, through all its retries and restarts. Suspended if it `waits_on`.

    `effect` is empty if it only reads. It `uses` the committed results of some attempts, and was
    given the `kept` values although they were retired.
    """

    id: str
    step: str
    order: int
    inputs: Inputs
    waits_on: tuple[str, ...] = ()
    refusal: str | None = None
    effect: Literal["", "plain", "guarded"] = ""
    uses: frozenset[str] = frozenset()
    kept: frozenset[str] = frozenset()

    def is_outdated(self, board: Board) -> bool:
        """Whether one of its inputs has been replaced or gone stale since it started."""
        retired = board.retired
        return any(id in retired and id not in self.kept for id in ids_in(self.inputs))


class Ended(NamedTuple):
    """How an attempt ended. `values` has the ids of its results, with `None` for an empty place.

    What it posts carries the commitments in `posts`.
    """

    attempt: Attempt
    status: Literal["done", "empty"] | Setback
    values: tuple[str | None, ...] = ()
    is_tuple: bool = False
    error: Data | None = None
    posts: frozenset[str] = frozenset()


class Past(NamedTuple):
    """A step's ended attempts. While it is `closed` by one of them, it is left out of plans."""

    returns: tuple[Ended, ...] = ()
    setbacks: tuple[Ended, ...] = ()
    closed: Ended | None = None


NO_PAST = Past()


class Ending(NamedTuple):
    """How a run will stop once its steps have. A `soft` one gives way to the next decision.

    One that `drains` lets independent steps finish that were already asked for.
    """

    status: Status
    reason: str = ""
    result: Data | None = None
    error: Data | None = None
    soft: bool = False
    drains: bool = False


class Parent(NamedTuple):
    """The call that a child run answers."""

    run: str
    scope: str
    call: str


class Asked(NamedTuple):
    """A question. It is open until it has an `answer`, or its attempt ends."""

    id: str
    run_id: str
    data: Data
    answer: Data | None = None
    is_open: bool = True


_NO_USAGE = Usage()


@dataclass(slots=True)
class RunState:
    """One run. `turn` counts the changes after which the planner is to be asked.

    `commitments` has, by step, the results that every later plan must use. `unsettled` has the
    attempts that ended without a result, but may have taken effect. `surprised_at` and `waited_at`
    are the `seq` of its last unplanned outcome, and of the end of its last wait for a person.
    """

    id: str
    path: tuple[str, ...]
    planner: str
    target: Target
    parent: Parent | None
    board: Board
    bound: Mapping[str, Data]
    instance: str | None = None
    status: Status = Status.RUNNING
    turn: int = 0
    decided_turn: int = -1
    planner_refusal: str | None = None
    memo: Any = None
    plan: Plan | None = None
    followed: tuple[str, ...] = ()
    queue: tuple[Request, ...] = ()
    attempts: Mapping[str, Attempt] = field(default_factory=dict)
    unwanted: tuple[Attempt, ...] = ()
    calls: Mapping[str, Mapping[str, Data]] = field(default_factory=dict)
    history: tuple[Ended, ...] = ()
    past: Mapping[str, Past] = field(default_factory=dict)
    verdicts: Mapping[tuple[str, ...], Data] = field(default_factory=dict)
    live_children: Mapping[str, str] = field(default_factory=dict)
    commitments: Mapping[str, Ended] = field(default_factory=dict)
    unsettled: Mapping[str, Attempt] = field(default_factory=dict)
    surprised_at: int = 0
    waited_at: int = 0
    actions: int = 0
    model_usage: Usage = _NO_USAGE
    ending: Ending | None = None
    stop: Data | None = None

    def copy(self) -> "RunState":
        """A state to make the next one from. It may be changed until it is handed on."""
        new = object.__new__(RunState)
        new.id = self.id
        new.path = self.path
        new.planner = self.planner
        new.target = self.target
        new.parent = self.parent
        new.board = self.board
        new.bound = self.bound
        new.instance = self.instance
        new.status = self.status
        new.turn = self.turn
        new.decided_turn = self.decided_turn
        new.planner_refusal = self.planner_refusal
        new.memo = self.memo
        new.plan = self.plan
        new.followed = self.followed
        new.queue = self.queue
        new.attempts = self.attempts
        new.unwanted = self.unwanted
        new.calls = self.calls
        new.history = self.history
        new.past = self.past
        new.verdicts = self.verdicts
        new.live_children = self.live_children
        new.commitments = self.commitments
        new.unsettled = self.unsettled
        new.surprised_at = self.surprised_at
        new.waited_at = self.waited_at
        new.actions = self.actions
        new.model_usage = self.model_usage
        new.ending = self.ending
        new.stop = self.stop
        return new


@dataclass(slots=True)
class TreeState:
    """A root run and its descendants, which share a budget, a caller and a journal."""

    root: str
    budget: Budget
    caller: Any
    now: datetime
    working_since: datetime
    seconds_before: float = 0.0
    seq: int = 0
    runs: Mapping[str, RunState] = field(default_factory=dict)
    questions: Mapping[str, Asked] = field(default_factory=dict)
    model_usage: Usage = _NO_USAGE
    unpriced: str | None = None

    def copy(self) -> "TreeState":
        """A state to make the next one from. It may be changed until it is handed on."""
        new = object.__new__(TreeState)
        new.root = self.root
        new.budget = self.budget
        new.caller = self.caller
        new.now = self.now
        new.working_since = self.working_since
        new.seconds_before = self.seconds_before
        new.seq = self.seq
        new.runs = self.runs
        new.questions = self.questions
        new.model_usage = self.model_usage
        new.unpriced = self.unpriced
        return new

    @property
    def next_child_id(self) -> str:
        """The id that the next child gets."""
        return f"{self.root}{ID_SEPARATOR}{len(self.runs)}"

    @property
    def next_question_id(self) -> str:
        """The id that the next question gets."""
        return f"{self.root}{ID_SEPARATOR}q{len(self.questions) + 1}"

    def path_for(self, run_id: str, data: Data) -> tuple[str, ...]:
        """The path of a run, or of one that an event with this data is about to start."""
        if run := self.runs.get(run_id):
            return run.path
        above = self.runs[data["parent"]["run"]].path if "parent" in data else ()
        return (*above, data["agent"])

    def children(self, run_id: str) -> list[RunState]:
        """A run's children, in the order that they were started."""
        return [run for run in self.runs.values() if run.parent and run.parent.run == run_id]

    def subtree(self, run_id: str) -> list[RunState]:
        """A run and its descendants."""
        found = {run_id: self.runs[run_id]}
        for run in self.runs.values():
            if run.parent and run.parent.run in found:
                found[run.id] = run
        return list(found.values())

    def lineage(self, run_id: str) -> Iterator[RunState]:
        """A run, then its ancestors."""
        run = self.runs[run_id]
        yield run
        while run.parent:
            yield (run := self.runs[run.parent.run])

    def open_questions(self, run_id: str) -> list[Asked]:
        """The questions that a run and its descendants wait for."""
        if not self.questions:
            return []
        within = {run.id for run in self.subtree(run_id)}
        return [q for q in self.questions.values() if q.is_open and q.run_id in within]


_NEVER = datetime.min.replace(tzinfo=UTC)

NO_TREE = TreeState("", Budget(), None, _NEVER, _NEVER)
"""The state before a journal's first event."""
