"""A plan, and the forms in which it prints."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import indent
from typing import Any, Self

from goalward._declarations.errors import DefinitionError
from goalward.planning._problem import Operator


@dataclass(frozen=True, init=False)
class Plan:
    """Steps in an order that works, their total cost, and whether none is cheaper.

    `after` has, for each step, the positions of the earlier steps that must finish before it
    starts; by default that is the one before it. `operators` are those that a search chose.
    `subagents` has the plan of each step that is a subagent, or why there is none to show.
    `irreversible` has the positions of the steps that can't be undone. `outcomes` may have the
    branch that each step is counted on to take, so that the plan outlasts those results.
    Plans compare by `actions`, `cost` and `optimal`.
    """

    actions: list[str]
    cost: float
    optimal: bool
    after: tuple[tuple[int, ...], ...] = field(compare=False, repr=False)
    operators: tuple[Operator, ...] = field(compare=False, repr=False)
    subagents: "Mapping[str, Plan | str]" = field(compare=False, repr=False)
    irreversible: tuple[int, ...] = field(compare=False, repr=False)
    outcomes: tuple[str, ...] = field(compare=False, repr=False)

    def __init__(
        self,
        actions: Iterable[str],
        cost: float = 0,
        optimal: bool = True,
        *,
        after: Iterable[Iterable[int]] | None = None,
        operators: Iterable[Operator] = (),
        subagents: "Mapping[str, Plan | str] | None" = None,
        irreversible: Iterable[int] = (),
        outcomes: Iterable[str] = (),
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
            subagents=subagents or {},
            irreversible=tuple(irreversible),
            outcomes=tuple(outcomes),
        )
        if self.outcomes and len(self.outcomes) != len(names):
            raise DefinitionError(
                f"A plan of {len(names)} steps has {len(self.outcomes)} outcomes. "
                "Give one for each step, or none."
            )

    def __hash__(self) -> int:
        return hash((tuple(self.actions), self.cost, self.optimal))

    def __str__(self) -> str:
        steps = " → ".join(self._labels(self.actions)) or "nothing to do"
        doubt = "" if self.optimal else ", not proved cheapest"
        below = (indent(f"{name}: {plan}", "  ") for name, plan in self.subagents.items())
        return "\n".join([f"{steps} (cost {self.cost:.9g}{doubt})", *below])

    def to_dict(self) -> dict[str, Any]:
        """The plan as JSON data."""
        data: dict[str, Any] = {
            "actions": list(self.actions),
            "cost": self.cost,
            "optimal": self.optimal,
            "after": list(map(list, self.after)),
        }
        if self.irreversible:
            data["irreversible"] = list(self.irreversible)
        if self.outcomes:
            data["outcomes"] = list(self.outcomes)
        if self.subagents:
            below = self.subagents.items()
            data["subagents"] = {n: p.to_dict() if isinstance(p, Plan) else p for n, p in below}
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The plan that `to_dict` wrote, as found in a run's events."""
        marks = {key: data[key] for key in ("after", "irreversible", "outcomes") if key in data}
        return cls(data["actions"], data["cost"], data["optimal"], **marks)

    def to_json(self) -> str:
        """The plan as JSON text."""
        return json.dumps(self.to_dict())

    def to_mermaid(self) -> str:
        """The plan as a Mermaid flowchart, with an arrow from each step to those that await it."""
        return "\n".join(["flowchart LR", *self._mermaid("s", "    ")])

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.actions):
            positions.setdefault(name, []).append(position)
        return positions

    def _labels(self, names: Iterable[str]) -> list[str]:
        labels = list(names)
        for at in self.irreversible:
            labels[at] += " (irreversible)"
        return labels

    def _mermaid(self, prefix: str, margin: str) -> Iterator[str]:
        labels = self._labels(map(_as_label, self.actions))
        for at, name in enumerate(self.actions):
            if isinstance(below := self.subagents.get(name), Plan):
                yield f'{margin}subgraph {prefix}{at} ["{labels[at]}"]'
                yield from below._mermaid(f"{prefix}{at}_", f"{margin}    ")
                yield f"{margin}end"
            else:
                yield f'{margin}{prefix}{at}["{labels[at]}"]'
        for at, earlier in enumerate(self.after):
            yield from (f"{margin}{prefix}{old} --> {prefix}{at}" for old in earlier)


def _as_label(name: str) -> str:
    return "".join(c if c.isalnum() or c in " _-." else f"#{ord(c)};" for c in name)
