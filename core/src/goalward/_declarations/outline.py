"""An agent's declarations, as a planner may read them before or during a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any
from weakref import WeakKeyDictionary

from goalward._declarations.blueprint import Action, Blueprint, Need
from goalward._declarations.type_names import TypeNames, flag_key, keys_for, label


@dataclass(frozen=True)
class Parameter:
    """It takes a value with any of `keys`. `label` is that value's name, or else its type's."""

    name: str
    label: str
    type: str
    keys: frozenset[str]
    is_required: bool
    gathers: bool
    needs_all: bool


@dataclass(frozen=True)
class Signature:
    """A step as declared. One step feeds another if its `gives` and the other's `reads` meet.

    Both hold opaque keys, and count conditions and flags. `returns` has the names of its types.
    """

    name: str
    parameters: tuple[Parameter, ...]
    reads: frozenset[str]
    gives: frozenset[str]
    returns: tuple[str, ...]
    pre: tuple[str, ...]
    max_runs: int
    is_goal: bool
    is_subagent: bool


@dataclass(frozen=True, eq=False)
class Outline:
    """An agent's steps in declared order, and the keys that each condition or flag reads.

    `goals` names the steps that can end the run: those asked for, or else every goal.
    """

    agent: str
    steps: Mapping[str, Signature]
    conditions: Mapping[str, frozenset[str]]
    flags: Mapping[str, frozenset[str]]
    goals: tuple[str, ...]
    _types: TypeNames = field(repr=False)

    def keys(self, value: Any) -> frozenset[str]:
        """The keys under which `Situation.get` looks for a type or a name."""
        return frozenset(keys_for(value, self._types))


_OUTLINES: WeakKeyDictionary[Blueprint, dict[tuple[str, ...], Outline]] = WeakKeyDictionary()


def outline_of(blueprint: Blueprint, goals: tuple[str, ...]) -> Outline:
    """The outline for runs that aim at some goals."""
    known = _OUTLINES.setdefault(blueprint, {})
    if goals not in known:
        steps = blueprint.steps
        conditions = {
            name: frozenset({flag_key(name)}).union(*(need.keys for need in test.call.needs))
            for name, test in blueprint.conditions.items()
        }
        posted = (claim.name for step in steps.values() for claim in step.options.post)
        flags = {name: frozenset({flag_key(name)}) for name in posted if name not in conditions}
        known[goals] = Outline(
            blueprint.name,
            MappingProxyType({name: _signature(blueprint, s) for name, s in steps.items()}),
            MappingProxyType(conditions),
            MappingProxyType(flags),
            goals,
            blueprint.types,
        )
    return known[goals]


def _signature(blueprint: Blueprint, step: Action) -> Signature:
    return Signature(
        step.name,
        tuple(parameter_of(blueprint, need) for need in step.call.needs),
        blueprint.reads[step.name],
        step.makes,
        tuple(dict.fromkeys(product.keys[0] for product in step.products)),
        tuple(map(str, step.options.pre)),
        step.options.max_runs,
        step.is_goal,
        step.subagent is not None,
    )


def parameter_of(blueprint: Blueprint, need: Need) -> Parameter:
    keys, kind = frozenset(need.keys), blueprint.types.name(need.form)
    options = need.required, need.gathers, need.needs_all
    return Parameter(need.parameter, label(need.keys[0]), kind, keys, *options)
