"""A plan, and the forms in which it prints."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from goalward.planning._problem import Operator


@dataclass(frozen=True, init=False)
class Plan:
    """Steps in an order that works, their total cost, and whether none is cheaper.

    `after` has, for each step, the positions of the earlier steps that must finish before it
    starts; by default that is the one before it. `operators` are those that a search chose.
    Plans compare by `actions`, `cost` and `optimal`.
    """

    actions: list[str]
    cost: float
    optimal: bool
    after: tuple[tuple[int, ...], ...] = field(compare=False, repr=False)
    operators: tuple[Operator, ...] = field(compare=False, repr=False)

    def __init__(
        self,
        actions: Iterable[str],
        cost: float = 0,
        optimal: bool = True,
        *,
        after: Iterable[Iterable[int]] | None = None,
        operators: Iterable[Operator] = (),
    ) -> None:
        names = list(actions)
        if after is None:
            after = [[position - 1] if position else [] for position in range(len(names))]
        vars(self).update(
            actions=names,
            cost=round(float(cost), 9),
            optimal=optimal,
            after=tuple(map(tuple, after)),
            operators=tuple(operators),
        )

    def __hash__(self) -> int:
        return hash((tuple(self.actions), self.cost, self.optimal))

    def __str__(self) -> str:
        steps = " → ".join(self.actions) or "nothing to do"
        doubt = "" if self.optimal else ", not proved cheapest"
        return f"{steps} (cost {self.cost:.9g}{doubt})"

    def to_dict(self) -> dict[str, Any]:
        """The plan as JSON data."""
        return {
            "actions": list(self.actions),
            "cost": self.cost,
            "optimal": self.optimal,
            "after": list(map(list, self.after)),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The plan that `to_dict` wrote, as found in a run's events."""
        return cls(data["actions"], data["cost"], data["optimal"], after=data["after"])

    def to_json(self) -> str:
        """The plan as JSON text."""
        return json.dumps(self.to_dict())

    def to_mermaid(self) -> str:
        """The plan as a Mermaid flowchart, with an arrow from each step to those that await it."""
        nodes = [f'    s{at}["{_as_label(name)}"]' for at, name in enumerate(self.actions)]
        arrows = [f"    s{old} --> s{at}" for at, olds in enumerate(self.after) for old in olds]
        return "\n".join(["flowchart LR", *nodes, *arrows])


def _as_label(name: str) -> str:
    return "".join(c if c.isalnum() or c in " _-." else f"#{ord(c)};" for c in name)
