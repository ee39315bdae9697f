"""The event with which a run starts."""

from typing import Any

from goalward._declarations.errors import DefinitionError
from goalward._declarations.targets import find_target
from goalward._declarations.values import Record
from goalward._engine.host import BoundAgent
from goalward._kernel.events import Data


def opening(agent: BoundAgent, goal: Any, inputs: list[Record]) -> Data:
    """The data of `run_started`, less what only a root or only a child has."""
    target = find_target(agent.blueprint, goal)
    if not target.steps and agent.planner.needs_goals:
        raise DefinitionError(
            f"{agent.blueprint.name} has no goal, and the planner {agent.planner_name} needs one. "
            "Put @goal on its last step, or ask for a type with goal=."
        )
    return {
        "agent": agent.blueprint.name,
        "planner": agent.planner_name,
        "goals": list(target.steps),
        "goal_keys": list(target.keys),
        "inputs": inputs,
    }
