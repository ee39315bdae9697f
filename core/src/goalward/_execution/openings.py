"""The event with which a run starts."""

from typing import Any

from goalward._declarations.blueprint import Blueprint, Target
from goalward._declarations.errors import DefinitionError
from goalward._declarations.outline import outline_of
from goalward._declarations.targets import find_target
from goalward._declarations.values import Record
from goalward._execution.host import BoundAgent
from goalward._journal.payloads import RunStarted


def faults_of_setup(planner: object, blueprint: Blueprint, target: Target) -> list[str]:
    """What a planner's own `check`, if it has one, finds wrong with an agent."""
    check = getattr(planner, "check", None)
    faults = check(outline_of(blueprint, target.steps)) if check else ()
    return [f"{blueprint.name}: {fault}" for fault in faults]


def opening(agent: BoundAgent, goal: Any, inputs: list[Record]) -> RunStarted:
    """The data of `run_started`, less what only a root or only a child has."""
    target = find_target(agent.blueprint, goal)
    if not target.steps and agent.planner.needs_goals:
        raise DefinitionError(
            f"{agent.blueprint.name} has no goal, and the planner {agent.planner_name} needs one. "
            "Put @goal on its last step, or ask for a type with goal=."
        )
    if faults := faults_of_setup(agent.planner, agent.blueprint, target):
        raise DefinitionError("\n".join(faults))
    return {
        "agent": agent.blueprint.name,
        "planner": agent.planner_name,
        "goals": list(target.steps),
        "goal_keys": list(target.keys),
        "inputs": inputs,
    }
