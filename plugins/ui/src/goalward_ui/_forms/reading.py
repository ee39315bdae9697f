"""What every part of a form shares: its interface, and the notes taken while a draft is read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

Path: TypeAlias = tuple[str | int, ...]

ABSENT: Any = object()
"""In place of a value that is left out, or that couldn't be read."""


class Unfit(Exception):
    """A value can't be shown in some shape."""


class Spot(NamedTuple):
    """Where a part is in the draft, and where it goes in the data."""

    place: Path = ()
    path: Path = ()

    def at(self, step: str | int) -> "Spot":
        """The spot of a part that has one name in both."""
        return Spot((*self.place, step), (*self.path, step))


class Problem(NamedTuple):
    """What is wrong at a place in a draft. `detail` is for a reader who asks."""

    at: Path
    text: str
    detail: str | None = None


@dataclass
class Chosen:
    """The branch that was chosen of a union, and the data that was typed for it."""

    union: int
    branch: int
    place: Path
    data: Any = None


@dataclass
class Reading:
    """One reading of a draft. `places` leads back from the data's paths to the draft's."""

    has_decimal_comma: bool = False
    problems: dict[Path, Problem] = field(default_factory=dict)
    places: dict[Path, Path] = field(default_factory=dict)
    chosen: list[Chosen] = field(default_factory=list)

    def refuse(self, spot: Spot, text: str) -> Any:
        """Note a problem, and give what stands for the value."""
        self.problems.setdefault(spot.place, Problem(spot.place, text))
        return ABSENT


class Shape(ABC):
    """A kind of value, as a form asks for it."""

    title: str
    """What it is called in a union's menu."""

    def read(self, draft: Any, spot: Spot, reading: Reading) -> Any:
        """The JSON data that a draft stands for."""
        reading.places[spot.path] = spot.place
        return self._read(draft, spot, reading)

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the page needs to draw it."""

    @abstractmethod
    def draft_of(self, value: Any) -> Any:
        """The draft that shows a value. Raises `Unfit` if the value is of another kind."""

    @abstractmethod
    def _read(self, draft: Any, spot: Spot, reading: Reading) -> Any: ...
