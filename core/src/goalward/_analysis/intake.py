"""The inputs that a person may give a run, as arguments with a JSON Schema."""

from collections.abc import Iterable
from dataclasses import replace

from goalward._declarations.blueprint import Action, Blueprint, Call, Need, Target
from goalward._declarations.options import Options
from goalward._declarations.targets import declared_need, starting_inputs
from goalward._declarations.type_names import is_name_key, label
from goalward._execution.agent_tools import GoalArguments

_TAKER = "(its caller)"


def needs_to_start(blueprint: Blueprint, goals: tuple[str, ...]) -> list[Need]:
    """What some goals start from, required if all need it. With no goal, what no step makes."""
    if not goals:
        needs = (need for step in blueprint.steps.values() for need in blueprint.needs_of(step))
        unmade = (need for need in needs if blueprint.producers.keys().isdisjoint(need.keys))
        return [need._replace(required=False) for need in unmade]
    each = [starting_inputs(blueprint, Target((goal,))) for goal in goals]
    by_all = set.intersection(*({need.keys for need in needs if need.required} for needs in each))
    return [need._replace(required=need.keys in by_all) for needs in each for need in needs]


def need_for(blueprint: Blueprint, key: str) -> Need:
    """The need for one value of a key."""
    return declared_need(blueprint, label(key) if is_name_key(key) else blueprint.types.find(key))


def arguments_of(blueprint: Blueprint, needs: Iterable[Need]) -> GoalArguments:
    """Arguments for just these needs: those of a step that takes them, in an agent of its own."""
    step = Action(_TAKER, "", Call(tuple, tuple(needs)), Options(), ())
    alone = replace(blueprint, steps={_TAKER: step}, _routes={})
    return GoalArguments(blueprint.name, alone, Target((_TAKER,)))
