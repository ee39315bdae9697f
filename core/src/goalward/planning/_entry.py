"""A value, as a planner refers to it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    """A value of the run, as JSON `data`. `step` made it, unless it is an input or was handed over.

    It can be handed to a step as it is. `id` is its id in the journal, and `keys` has those of the
    parameters that it fits.
    """

    type: str
    name: str | None
    step: str | None
    data: Any
    id: str = field(default="", compare=False)
    keys: frozenset[str] = field(default=frozenset(), compare=False)
