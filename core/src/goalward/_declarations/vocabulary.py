"""Small values that declarations and runs are described with."""

from dataclasses import dataclass, fields
from enum import StrEnum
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


class Gathered:
    """The mark that `All` leaves on a parameter."""


All: TypeAlias = Annotated[list[_T], Gathered]
"""Every value of a type, oldest first."""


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


@dataclass(frozen=True)
class Budget:
    """Totals for a whole tree of runs. `None` is no limit; `depth` counts levels of subagents."""

    actions: int | None = None
    tokens: int | None = None
    usd: float | None = None
    seconds: float | None = None
    depth: int = 8

    def __post_init__(self) -> None:
        for field in fields(self):
            limit = getattr(self, field.name)
            if limit is None and field.name != "depth":
                continue
            if not isinstance(limit, int | float) or not limit >= 0:
                raise GoalwardError(f"Budget's {field.name} is a number from 0 up, not {limit!r}.")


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
