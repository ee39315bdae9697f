"""Small values that declarations and runs are described with."""

import math
import sys
from dataclasses import dataclass, fields
from enum import Enum, StrEnum, auto
from typing import Annotated, TypeAlias, TypeVar

from pydantic import BaseModel

from goalward._declarations.errors import DefinitionError, GoalwardError

_T = TypeVar("_T")


class UserInput(BaseModel):
    """What a person typed."""

    content: str


@dataclass(frozen=True)
class Named:
    """In `Annotated[Draft, Named("final")]`: the value of that name, not the newest of its type."""

    name: str


class Mark(Enum):
    """What `All`, `Some` and `Provided` leave on a parameter."""

    ALL = auto()
    SOME = auto()
    PROVIDED = auto()


All: TypeAlias = Annotated[list[_T], Mark.ALL]
"""Every value of a type, oldest first. Its reader doesn't start while a producer's is missing."""

Some: TypeAlias = Annotated[list[_T], Mark.SOME]
"""The values of a type that there are, oldest first, even if some producers have failed."""

Provided: TypeAlias = Annotated[_T, Mark.PROVIDED]
"""A service from `Platform(provides=…)`, made for the run's caller and never stored."""


@dataclass(frozen=True)
class Retry:
    """Run an action up to `attempts` times while it raises one of `on`, with backoff."""

    attempts: int = 3
    on: type[Exception] | tuple[type[Exception], ...] = Exception

    def __post_init__(self) -> None:
        if not isinstance(self.attempts, int) or self.attempts < 1:
            raise DefinitionError(f"Retry needs 1 or more attempts, not {self.attempts!r}.")
        kinds = self.on if isinstance(self.on, tuple) else (self.on,)
        if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
            raise DefinitionError(
                f"Retry's `on` is an exception class or a tuple of them, not {self.on!r}."
            )


class _Unset(int):
    """A default that can be told from the same number when it is given."""


@dataclass(frozen=True)
class Budget:
    """Totals for a whole tree of runs. `depth` counts levels of subagents.

    A limit that is left out comes from the settings, and `math.inf` lifts one that they set.
    """

    actions: int | None = None
    tokens: int | None = None
    usd: float | None = None
    seconds: float | None = None
    depth: int = _Unset(8)

    def __post_init__(self) -> None:
        for field in fields(self):
            limit = getattr(self, field.name)
            if limit is None and field.name != "depth":
                continue
            if not isinstance(limit, int | float) or not limit >= 0:
                raise GoalwardError(f"Budget's {field.name} is a number from 0 up, not {limit!r}.")


def lifted(budget: Budget) -> Budget:
    """A budget with just its own limits, whatever the settings say."""
    limits = {name: math.inf if limit is None else limit for name, limit in vars(budget).items()}
    return Budget(**{**limits, "depth": budget.depth + 0})  # type: ignore[arg-type]


def overriding(own: Budget, general: Budget) -> Budget:
    """The limits that a run sets, and the general ones for the rest."""
    given = {n: v for n, v in vars(own).items() if not (v is None or isinstance(v, _Unset))}
    limits = vars(general) | given
    depth = int(min(limits.pop("depth"), sys.maxsize))
    return Budget(**{name: n for name, n in limits.items() if n != math.inf}, depth=depth)


@dataclass(frozen=True)
class Usage:
    """Actions started, and the tokens and US dollars that model calls took."""

    actions: int = 0
    tokens: int = 0
    usd: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        usd = round(self.usd + other.usd, 12)
        return Usage(self.actions + other.actions, self.tokens + other.tokens, usd)


class Status(StrEnum):
    """Where a run stands."""

    RUNNING = "RUNNING"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"
    WAITING = "WAITING"
    STUCK = "STUCK"
    DECLINED = "DECLINED"
    FAILED = "FAILED"
    OVER_BUDGET = "OVER_BUDGET"


class PlannerType(StrEnum):
    """The names of the main planners, each of which is a package of its own."""

    GOAP = "goap"
    UTILITY = "utility"
    HYBRID = "hybrid"
    SUPERVISOR = "supervisor"

    @property
    def needs_goals(self) -> bool:
        """Whether an agent must have a goal to run under this planner."""
        return self is not PlannerType.UTILITY
