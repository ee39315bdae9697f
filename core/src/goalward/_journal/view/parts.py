"""The parts of a view, each with the `parent` that holds it. Only `TreeView.add` changes them.

`began` and `ended` are readings of the tree's clock, which counts seconds of work.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from goalward._declarations.values import Record
from goalward._journal.events import Event
from goalward._journal.payloads import Error, Inputs, QuestionAnswered, RunStopped
from goalward._journal.wording import narrate

PLANNER = "planner"
UNFINISHED = ("RUNNING", "WAITING", "OVER_BUDGET")
"""The statuses of a part that is not over, from the busiest."""


@dataclass(eq=False, repr=False)
class RunView:
    """A root run or a subagent's. `since` is when it was started or last resumed."""

    parent: "StepView | None"
    id: str
    agent: str
    planner: str
    goals: list[str]
    since: datetime
    status: str = "RUNNING"
    stop: RunStopped | None = None
    steps: dict[str, "StepView"] = field(default_factory=dict)
    values: dict[str, "ValueView"] = field(default_factory=dict)
    decisions: list["DecisionView"] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.planning = StepView(self, PLANNER, PLANNER, self.since)
        self._under_way: dict[str, StepView] = {}
        self._call: CallView | None = None
        # Since the last of `decisions`: the steps that have returned, and what to tell of that.
        self._returned: Counter[str] = Counter()
        self._news: list[str] = []

    @property
    def is_over(self) -> bool:
        """Whether it has stopped, other than to wait for an answer or a larger budget."""
        return self.status not in UNFINISHED

    @property
    def planned(self) -> list[str]:
        """The steps of its plan that have yet to start."""
        started = Counter(step.name for step in self._under_way.values())
        return [] if self.is_over else list(self._plan_without(self._returned + started))

    def _plan_without(self, taken: Counter[str]) -> Iterator[str]:
        for name in self.decisions[-1].plan if self.decisions else ():
            taken[name] -= 1
            if taken[name] < 0:
                yield name


@dataclass(eq=False, repr=False)
class StepView:
    """One start of a step, the undo of the step that it `undoes`, or all the work of a planner.

    `since` is when it was last taken up. A batch has a number of `items`, each of which is a child.
    """

    parent: RunView
    id: str
    name: str
    since: datetime
    inputs: Inputs = field(default_factory=dict)
    made: list[str] = field(default_factory=list)
    tries: list["TryView"] = field(default_factory=list)
    children: list[RunView] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    items: int = 0
    undoes: "StepView | None" = None
    is_undone: bool = False

    def __post_init__(self) -> None:
        self._started = 0  # The `seq` of its latest start.
        self._open: dict[str, CallView] = {}
        self._statuses: Counter[str] = Counter()  # Of its calls, so that `status` needs no search.

    @property
    def is_over(self) -> bool:
        """Whether it has no try under way. A resume may give it another."""
        return not self.tries or self.tries[-1].ended is not None

    @property
    def status(self) -> str:
        """That of its last try, or of the busiest call that it waits for."""
        awaited = (status for status in UNFINISHED if self._statuses[status])
        return self.tries[-1].status if self.is_over else next(awaited, "RUNNING")

    @property
    def calls(self) -> list["CallView"]:
        """The calls of all its tries."""
        return [call for each in self.tries for call in each.calls]


@dataclass(eq=False, repr=False)
class TryView:
    """One try of a step, or one decision of a planner. `ending` is the event that ended it."""

    parent: StepView
    began: float
    ended: float | None = None
    status: str = "RUNNING"
    error: Error | None = None
    ending: Event | None = None
    calls: list["CallView"] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class CallView:
    """Something that a try did or waited for, and the `event` that tells of it."""

    parent: TryView
    kind: str
    key: str
    event: Event
    began: float
    ended: float | None = None
    status: str = "RUNNING"
    pieces: list[str] = field(default_factory=list)
    answer: QuestionAnswered | None = None

    @property
    def summary(self) -> str | None:
        """Its event in a line of plain words, if there are any for it."""
        return narrate(self.event)


@dataclass(eq=False, repr=False)
class DecisionView:
    """A new plan, a choice of steps, or giving up. `expected` is what was left of the last plan."""

    parent: RunView
    event: Event
    began: float
    plan: list[str]
    expected: list[str]
    after: str


@dataclass(eq=False, repr=False)
class ValueView:
    """An entry of a run's blackboard, from the `seq` in `since` to its `fate` at `until`."""

    parent: RunView
    kind: Literal["value", "handed", "flag", "bound", "condition"]
    id: str
    record: Record
    step: StepView | None
    inputs: Inputs
    since: int
    until: int | None = None
    fate: Literal["replaced", "stale"] | None = None


Part: TypeAlias = RunView | StepView | TryView | CallView | DecisionView | ValueView
