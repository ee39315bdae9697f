"""An agent under a planner that fills some parameters itself, so that no step need make them."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.outline import outline_of
from goalward._declarations.targets import declared_need
from goalward._declarations.vocabulary import PlannerType

_SUPPLIED: WeakKeyDictionary[Blueprint, dict[object, Blueprint]] = WeakKeyDictionary()


def under(planner: object, blueprint: Blueprint) -> Blueprint:
    """The blueprint, given what a planner's `writes_briefs` and `supplies` promise."""
    # Only a platform can look a name up, so here just those of `PlannerType` are known.
    if isinstance(planner, str):
        return blueprint.briefed if planner.lower() == PlannerType.SUPERVISOR else blueprint
    if getattr(planner, "writes_briefs", False):
        blueprint = blueprint.briefed
    supplies = None if isinstance(planner, type) else getattr(planner, "supplies", None)
    if not (promised := supplies and supplies(outline_of(blueprint, blueprint.goals.steps))):
        return blueprint
    known, key = _SUPPLIED.setdefault(blueprint, {}), tuple(promised.items())
    if key not in known:
        steps = dict(blueprint.steps)
        for (name, parameter), source in promised.items():
            steps[name] = _supplied(blueprint, steps[name], parameter, source)
        known[key] = replace(blueprint, steps=steps, _routes={})
    return known[key]


def _supplied(blueprint: Blueprint, step: Action, parameter: str, source: Any) -> Action:
    needs = tuple(
        need._replace(required=False) if need.parameter == parameter else need
        for need in step.call.needs
    )
    sources = {**step.sources, parameter: declared_need(blueprint, source)}
    return replace(step, call=replace(step.call, needs=needs), sources=sources)
