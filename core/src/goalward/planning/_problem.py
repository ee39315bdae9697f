"""A planning task over opaque facts, with no trace of agents or types."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import inf

from goalward._declarations.errors import DefinitionError


@dataclass(frozen=True, init=False)
class Operator:
    """One way that a step can turn out. Several operators may share a step's name.

    It applies where all of `needs` and none of `forbids` hold. It then takes away `removes`,
    and puts in `adds`.

    The keywords don't change which plans are valid; they tell a planner how to run one.
    `guesses` are the added facts that are only hoped for. `reads` are the facts whose newest
    value the step takes, needed or not. `awaits` are facts to bring about first where possible.
    One that `is_irreversible` can't be undone, and so should come as late as it can.
    `outcome` says which branch of the step's return type it stands for.
    """

    name: str
    needs: frozenset[str]
    adds: frozenset[str]
    cost: float
    removes: frozenset[str]
    forbids: frozenset[str]
    guesses: frozenset[str]
    reads: frozenset[str]
    awaits: frozenset[str]
    is_irreversible: bool
    outcome: str

    def __init__(
        self,
        name: str,
        needs: Iterable[str] = (),
        adds: Iterable[str] = (),
        cost: float = 0,
        removes: Iterable[str] = (),
        forbids: Iterable[str] = (),
        *,
        guesses: Iterable[str] = (),
        reads: Iterable[str] = (),
        awaits: Iterable[str] = (),
        is_irreversible: bool = False,
        outcome: str = "",
    ) -> None:
        if not 0 <= cost < inf:
            raise DefinitionError(f"{name} costs {cost}. A cost is a finite number, 0 or more.")
        vars(self).update(
            name=name,
            needs=_facts(needs),
            adds=_facts(adds),
            cost=cost,
            removes=_facts(removes),
            forbids=_facts(forbids),
            guesses=_facts(guesses),
            reads=_facts(reads),
            awaits=_facts(awaits),
            is_irreversible=is_irreversible,
            outcome=outcome,
        )


@dataclass(frozen=True, init=False)
class Problem:
    """Operators in declared order, the facts that hold now, and the facts to bring about.

    With a `unit`, such as `"usd"`, the costs are measured ones, and can't be set against values.
    """

    operators: tuple[Operator, ...]
    start: frozenset[str]
    goal: frozenset[str]
    unit: str

    def __init__(
        self,
        operators: Iterable[Operator],
        start: Iterable[str],
        goal: Iterable[str],
        unit: str = "",
    ) -> None:
        vars(self).update(
            operators=tuple(operators), start=_facts(start), goal=_facts(goal), unit=unit
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        # Planners key their caches by problem, and one can have thousands of operators.
        return hash((self.operators, self.start, self.goal))


def _facts(facts: Iterable[str]) -> frozenset[str]:
    if isinstance(facts, str):
        raise DefinitionError(f"Facts come as a set of strings: write {{{facts!r}}}.")
    return frozenset(facts)
