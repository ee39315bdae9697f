"""The state of a tree of runs. Only `fold` changes it, in place, by one event at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from goalward._declarations.blueprint import Blueprint, Target
from goalward._declarations.values import Record
from goalward._declarations.vocabulary import Budget, Status, Usage
from goalward._journal.events import ID_SEPARATOR
from goalward._journal.payloads import (
    BudgetReserved,
    ConditionEvaluated,
    Costs,
    Error,
    Parent,
    QuestionAnswered,
    QuestionAsked,
    ResultIds,
    RunStopped,
    SignalReceived,
    WaitStarted,
)
from goalward._kernel.attempts import NO_CALLS, Attempt, Calls, Ended, Hold, Past, Request, Wait
from goalward._kernel.board import Board
from goalward.planning import Plan

PAUSED = frozenset({Status.WAITING, Status.OVER_BUDGET})
"""The statuses of a run that has stopped for now, and whose parent still waits for it."""

FINAL = frozenset({Status.COMPLETED, Status.CANCELLED, Status.DECLINED})
"""The statuses of a root run that can't be resumed."""

_NEVER = datetime.min.replace(tzinfo=UTC)
_NO_USAGE, _NO_LIMITS = Usage(), Budget()


class Setup(NamedTuple):
    """What the kernel is told about a run's agent. `unavailable` has a reason for each step."""

    blueprint: Blueprint
    unavailable: Mapping[str, str]
    concurrency: int
    waits_hold_slots: bool = False
    """So it was in 0.1.0, whose Temporal histories are replayed."""


class Ending(NamedTuple):
    """How a run will stop once its steps have. A `soft` one gives way to the next decision.

    One that `drains` lets independent steps finish that were already asked for. `stop` is its
    last event, if that was worked out before its steps were undone.
    """

    status: Status
    reason: str = ""
    result: ResultIds | None = None
    error: Error | None = None
    soft: bool = False
    drains: bool = False
    stop: RunStopped | None = None


class Verdict(NamedTuple):
    """A condition's evaluation, and the `seq` of its event."""

    data: ConditionEvaluated
    seq: int


@dataclass(slots=True)
class Asked:
    """A question, or a `wait` for a time or a signal.

    It is open until it has an `answer`, it `has_expired` at `until`, or its attempt ends.
    `round` is the tree's when it was asked.
    """

    id: str
    run_id: str
    data: QuestionAsked
    at: datetime
    until: datetime | None
    round: int
    wait: WaitStarted | None = None
    answer: QuestionAnswered | None = None
    is_open: bool = True
    has_expired: bool = False

    @property
    def is_doubt(self) -> bool:
        """Whether it asks what to do about an effect that may have taken place."""
        return self.data["kind"] == "doubt"


@dataclass(slots=True)
class RunState:
    """One run. `number` is its place among the runs of its tree."""

    id: str
    number: int
    path: tuple[str, ...]
    planner: str
    target: Target
    parent: Parent | None
    instance: str | None
    bound: dict[str, Record]
    board: Board = field(default_factory=Board)
    verdicts: dict[str, dict[tuple[str, ...], Verdict]] = field(default_factory=dict)
    status: Status = Status.RUNNING
    ending: Ending | None = None
    stop: RunStopped | None = None
    actions: int = 0
    model_usage: Usage = _NO_USAGE
    costs: Costs | None = None

    # The planner. `turn` counts the changes after which it is to be asked.
    turn: int = 0
    decided_turn: int = -1
    planner_refusal: str | None = None
    memo: Any = None
    plan: Plan | None = None
    is_reserve: bool = False
    followed: list[str] = field(default_factory=list)
    followed_counts: dict[str, int] = field(default_factory=dict)
    unchecked: tuple[str, ...] = ()
    """The followed steps whose results may have turned a condition that the plan counts on."""
    worked_out: dict[str, Any] = field(default_factory=dict, compare=False)
    """What a planner's view keeps from one decision to the next, until the run is resumed."""
    queue: list[Request] = field(default_factory=list)

    # The attempts under way, by id and by step. Each is `working`, with its place in the order of
    # starts, or else in `waits`. The planner has asked for the `unwanted` ones to be stopped.
    attempts: dict[str, Attempt] = field(default_factory=dict)
    by_step: dict[str, dict[str, Attempt]] = field(default_factory=dict)
    working: dict[str, int] = field(default_factory=dict)
    waits: dict[str, Wait] = field(default_factory=dict)
    unwanted: set[str] = field(default_factory=set)
    starts: int = 0
    calls: dict[str, Calls] = field(default_factory=dict)

    # The attempts that have ended. Every later plan must use the results in `commitments`, by
    # step. The `unsettled` ones have no result, but may have taken effect.
    history: list[Ended] = field(default_factory=list)
    past: dict[str, Past] = field(default_factory=dict)
    commitments: dict[str, Ended] = field(default_factory=dict)
    unsettled: dict[str, Attempt] = field(default_factory=dict)

    # What could be undone, by attempt and by step. `outdated` holds are to be, before anything
    # starts. The returns in `owed` are taken back by the next resume.
    holds: dict[str, Hold] = field(default_factory=dict)
    holds_by_step: dict[str, dict[str, Hold]] = field(default_factory=dict)
    outdated: dict[str, None] = field(default_factory=dict)
    to_undo: tuple[Hold, ...] = ()
    undos_begun: int = 0
    undoing: Hold | None = None
    owed: tuple[str, ...] = ()
    taken_back: frozenset[str] = frozenset()
    # For `repeats.py`: the attempts that may run again, by step; that which each new one repeats;
    # the child of each call; and for a child, the one that it is in place of.
    repeatable: dict[str, dict[str, Attempt]] = field(default_factory=dict)
    repeats: dict[str, Attempt] = field(default_factory=dict)
    had_own_effects: set[str] = field(default_factory=set)
    started: dict[tuple[str, str], tuple[str, object]] = field(default_factory=dict)
    replaces: str = ""
    held: dict[str, int] = field(default_factory=dict)
    """How many of its own and its descendants' undoable attempts are in effect, by step."""
    undone: dict[int, str] = field(default_factory=dict)
    """The steps of those that have been undone, by the `seq` of that."""

    # The `seq` of its last unplanned outcome, and of the end of its last wait for a person.
    surprised_at: int = 0
    waited_at: int = 0

    # Its children. Live ones are running or paused, and `orphans` have lost their step.
    children: list[str] = field(default_factory=list)
    live_children: dict[str, None] = field(default_factory=dict)
    running_children: int = 0
    orphans: dict[str, None] = field(default_factory=dict)
    open_questions: dict[str, Asked] = field(default_factory=dict)
    """Its own questions and waits, and those of its descendants."""

    def calls_of(self, scope: str) -> Calls:
        """What an attempt or the planner has called so far, for reading."""
        return self.calls.get(scope, NO_CALLS)


@dataclass(slots=True)
class TreeState:
    """A root run and its descendants, which share a budget, a caller and a journal."""

    root: str = ""
    budget: Budget = _NO_LIMITS
    caller: Any = None
    seq: int = 0
    now: datetime = _NEVER
    working_since: datetime = _NEVER
    seconds_before: float = 0.0
    runs: dict[str, RunState] = field(default_factory=dict)
    running: dict[str, RunState] = field(default_factory=dict)
    questions: dict[str, Asked] = field(default_factory=dict)
    actions: int = 0
    model_usage: Usage = _NO_USAGE
    unpriced: str | None = None
    reserved: dict[tuple[str, str, str], BudgetReserved] = field(default_factory=dict)
    """The claims of model calls on the budget, oldest first, by run, scope and call."""

    # A heap of the open questions and waits that have a deadline.
    deadlines: list[tuple[datetime, str]] = field(default_factory=list)
    open_waits: int = 0
    # The signals that no step has wanted yet, by `seq`; those who want one; and the keys used.
    signals: dict[int, SignalReceived] = field(default_factory=dict)
    listeners: dict[str, Asked] = field(default_factory=dict)
    signal_keys: set[str] = field(default_factory=set)

    # The attempts, by run, that may have taken effect, and of which no person has said anything.
    doubts: dict[tuple[str, str], str] = field(default_factory=dict)
    round: int = 0
    """How often a caller has resumed or cancelled it. A failed undo is tried once in each round."""
    is_forced: bool = False
    """Whether a cancellation no longer waits for the steps under way."""
    takeovers: int = 0
    """How often its process has died since a step last ended."""

    @property
    def due(self) -> datetime | None:
        """Its earliest deadline."""
        return self.deadlines[0][0] if self.deadlines else None

    @property
    def is_asking(self) -> bool:
        """Whether it has an open question for a person."""
        return len(self.top.open_questions) > self.open_waits

    @property
    def is_final(self) -> bool:
        """Whether it has ended for good, with nothing left to undo."""
        return self.top.status in FINAL and "left" not in (self.top.stop or ())

    @property
    def top(self) -> RunState:
        """The root run."""
        return self.runs[self.root]

    @property
    def next_child_id(self) -> str:
        """The id that the next child gets."""
        return f"{self.root}{ID_SEPARATOR}{len(self.runs)}"

    def next_wait_id(self, letter: str) -> str:
        """The id that the next question, or other wait, gets."""
        return f"{self.root}{ID_SEPARATOR}{letter}{len(self.questions) + 1}"

    def children_of(self, run: RunState, scope: str) -> list[RunState]:
        """The runs that an attempt has started, unless it has returned."""
        return [self.runs[id] for id in run.calls_of(scope).children.values()]

    def subtree(self, run: RunState) -> list[RunState]:
        """A run and its descendants, parents first."""
        found = [run]
        for each in found:
            found += (self.runs[id] for id in each.children)
        return found

    def lineage(self, run: RunState) -> Iterator[RunState]:
        """A run, then its ancestors."""
        yield run
        while run.parent:
            yield (run := self.runs[run.parent["run"]])
