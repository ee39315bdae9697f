"""The facts that keep a plan from running a step more often than a run may.

They slow a search, so a step gets them only where a plan could want it twice: it has several
branches, it has just run, or it or its results take part in removals.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from goalward._declarations.blueprint import Action, Branch
from goalward.planning import Operator


class Way(NamedTuple):
    """An operator, the branch that it stands for, and whether it starts its step or ends it."""

    operator: Operator
    branch: Branch
    starts: bool


class Allowance(NamedTuple):
    """Whether a step may start more than once more, and whether it lacks a newer input now."""

    step: Action
    repeats: bool
    is_spent: bool


def with_limits_on_runs(
    ways: list[Way], allowances: Mapping[str, Allowance]
) -> tuple[list[Operator], set[str]]:
    """The operators with their limits, and the facts about those that hold at the start."""
    fragile = frozenset[str]().union(*(way.operator.removes for way in ways))
    tempting = {o.name for o, _, _ in ways if o.removes or not fragile.isdisjoint(o.adds)}
    limits = {
        name: _limits(allowance)
        for name, allowance in allowances.items()
        if allowance.is_spent or name in tempting or len(allowance.step.branches) > 1
    }
    renewed_by: dict[str, list[str]] = {}
    for name in (name for name, facts in limits.items() if _spent(name) in facts):
        for key in (key for need in allowances[name].step.call.needs for key in need.keys):
            renewed_by.setdefault(key, []).append(_spent(name))
    operators = []
    for operator, branch, starts in ways:
        own = limits.get(operator.name, set()) if starts else set()
        made = (key for product in branch.products for key in product.keys)
        renewed = {fact for key in made for fact in renewed_by.get(key, ())}
        operators.append(_limited(operator, own, renewed) if own or renewed else operator)
    return operators, {_spent(name) for name, allowance in allowances.items() if allowance.is_spent}


def _limits(allowance: Allowance) -> set[str]:
    step, repeats, is_spent = allowance
    facts = set() if repeats else {f"{step.name} has no runs left"}
    if step.call.needs and (repeats or is_spent):
        facts.add(_spent(step.name))
    return facts


def _limited(operator: Operator, own: set[str], renewed: set[str]) -> Operator:
    return replace(
        operator,
        forbids=operator.forbids | own,
        adds=operator.adds | (own - renewed),
        removes=operator.removes | renewed,
    )


def _spent(step: str) -> str:
    return f"{step} awaits a newer input"
