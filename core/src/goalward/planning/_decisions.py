"""What a planner can decide. `reason` goes into the journal, and `memo` comes back next time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from goalward.planning._entry import Entry
from goalward.planning._plan import Plan


@dataclass
class Start:
    """Start steps, in this order, as slots come free.

    `inputs` hands steps values that take the place of the blackboard's: a list of them for each
    step's name or, to start one step several times, a list for each entry of `names`. `again` lets
    a step run with no newer input. `plan` announces what the planner means to do. A `reserve` comes
    back as `Situation.plan` too, but the planner may depart from it, and nobody is shown it.

    With `sees`, the steps get no other values of the blackboard, and so wait for no other step's
    results. None starts while `at_most` steps are under way. `stop` first drops the waiting starts
    of some steps and cancels those under way, unless an `at_most_once` action has begun.
    """

    names: Iterable[str]
    inputs: Mapping[str, Any] | Sequence[Any] | None = None
    _: KW_ONLY
    again: bool = False
    sees: Iterable[Entry] | None = None
    at_most: int | None = None
    stop: Iterable[str] = ()
    reason: str = ""
    memo: Any = None
    plan: Plan | None = None
    reserve: Plan | None = None


@dataclass
class Wait:
    """Start nothing until a running step ends."""

    memo: Any = None
    _: KW_ONLY
    reason: str = ""
    plan: Plan | None = None


@dataclass
class GiveUp:
    """Stop without a result. The run adds its own account of what is missing."""

    reason: str = ""


@dataclass
class Finish:
    """End the run with `result`, or the value of `goal`, or of the goal reached last.

    `result` may be an `Entry`. In an agent without goals, the default is the last value made.
    Running steps are cancelled.
    """

    goal: str | None = None
    result: Any = None
    reason: str = ""


Decision: TypeAlias = Start | Wait | GiveUp | Finish
