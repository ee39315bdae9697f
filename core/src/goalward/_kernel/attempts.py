"""The state of one start of a step: what it was given, has called, waits for and came to."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from goalward._journal.payloads import (
    Error,
    Inputs,
    ModelCalled,
    OnceCalled,
    RunStarted,
    Setback,
    ToolCalled,
)
from goalward._kernel.board import Board, ids_in

PLANNER = "planner"
"""The scope of the calls that the planner and the conditions make. A step's is its attempt's id."""

BUDGET = "budget"
"""What a suspended attempt waits on when it is not a question or a child."""

CHILDREN = "children"
"""What a suspended attempt waits on until every one of its children has ended."""

UNDO = "undo:"
"""With an attempt's id after it, the scope of that attempt's undo."""

HANDOVER = "handover"
"""The key of the call that a returned `RunSubagent` or `WaitFor` stands for."""

ENTERED = "entered"
"""The key of the entry into a guarded action's own code."""

CONFIRM = "confirm"
"""The key of the question that approves a step."""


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
    """One start of a step, through all its retries and restarts.

    `effect` is empty if it only reads. It `uses` the committed or held results of some attempts,
    and was given the `kept` values although they were retired.
    """

    id: str
    step: str
    order: int
    inputs: Inputs
    effect: Literal["", "plain", "guarded"] = ""
    uses: frozenset[str] = frozenset()
    kept: frozenset[str] = frozenset()
    is_undoable: bool = False

    def is_outdated(self, board: Board) -> bool:
        """Whether one of its inputs has been replaced or gone stale since it started."""
        retired = board.retired
        return any(id in retired and id not in self.kept for id in ids_in(self.inputs))

    def redoes(self, other: "Attempt", board: Board) -> bool:
        """Whether it is the same step as another attempt, on corrected or further inputs."""
        is_another = other.step == self.step and other.id != self.id
        return is_another and (
            other.is_outdated(board) or other.inputs.items() < self.inputs.items()
        )


@dataclass(slots=True)
class Wait:
    """What a suspended attempt waits for: any cause that it is `on`, or all the children of a join.

    `joins` has, for each such child, those of its join that have yet to complete.
    """

    on: set[str]
    joins: dict[str, set[str]]
    refusal: str | None
    place: int


@dataclass(slots=True)
class Entry:
    """The latest start of code that must not be repeated unasked, and how that `ended`, if it has.

    Unended code that `is_paused` stopped to wait, as opposed to being cut off by a crash.
    """

    count: int
    is_tool: bool = False
    ended: str | None = None
    is_paused: bool = False


@dataclass(slots=True)
class Calls:
    """What an attempt or a planner has called, by key, so that no call is made twice.

    The children in `reopen` are resumed by its next try, and `live` ones are running or paused.
    Of a batch's running children, some are `at_work` and the rest are `queued`.
    """

    results: dict[str, ModelCalled | ToolCalled | OnceCalled | RunStarted] = field(
        default_factory=dict
    )
    children: dict[str, str] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    streamed: set[str] = field(default_factory=set)
    reopen: set[str] = field(default_factory=set)
    live: set[str] = field(default_factory=set)
    at_work: dict[str, None] = field(default_factory=dict)
    queued: OrderedDict[str, None] = field(default_factory=OrderedDict)
    retries: int = 0

    @property
    def has_handed_over(self) -> bool:
        """Whether the action has returned, leaving its result to a child or a person."""
        return HANDOVER in self.children or HANDOVER in self.questions

    @property
    def is_in_doubt(self) -> bool:
        """Whether guarded code, a gated tool or a `ctx.once` function has begun, and not ended."""
        return any(entry.ended is None for entry in self.entries.values())

    @property
    def has_returned(self) -> bool:
        """Whether guarded code has run to its end, whatever then came of its handing over."""
        return ENTERED in self.entries and self.entries[ENTERED].ended is not None

    @property
    def has_own_effects(self) -> bool:
        """Whether guarded code, a gated tool, a `ctx.once` function or an awaited child began."""
        return bool(self.entries) or any(key.startswith("child:") for key in self.children)

    @property
    def has_unended_calls(self) -> bool:
        """Whether a gated tool or a `ctx.once` function has begun, and not ended."""
        return any(e.ended is None for key, e in self.entries.items() if key != ENTERED)


NO_CALLS = Calls()


class Ended(NamedTuple):
    """How an attempt ended. `values` has the ids of its results, with `None` for an empty place.

    What it posts carries the commitments in `posts`.
    """

    attempt: Attempt
    status: Literal["done", "empty"] | Setback
    values: tuple[str | None, ...] = ()
    is_tuple: bool = False
    error: Error | None = None
    posts: frozenset[str] = frozenset()


@dataclass(slots=True)
class Hold:
    """An ended attempt that `has_undo` yet to succeed, or whose `children` have holds.

    `part` says what of its result a goal needs. One that `is_kept` was used by a committed step.
    `tried_in` is the tree's round in which its undo last failed, with `error`.
    """

    run_id: str
    ended: Ended
    seq: int
    has_undo: bool
    children: list[str]
    part: Literal["values", "posts", "nothing"] = "nothing"
    is_kept: bool = False
    is_given_up: bool = False
    tried_in: int = -1
    error: Error | None = None


@dataclass(slots=True)
class Past:
    """A step's ended attempts. While it is `closed` by one of them, it is left out of plans.

    Some returns may have been `taken_back`, so that the step can run again.
    """

    returns: list[Ended] = field(default_factory=list)
    setbacks: dict[str, Ended] = field(default_factory=dict)
    closed: Ended | None = None
    taken_back: int = 0


NO_PAST = Past()
