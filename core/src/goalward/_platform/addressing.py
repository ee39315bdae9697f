"""Which agent and goal a name means."""

from collections.abc import Mapping
from typing import Any

from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import NotFound, suggest
from goalward._execution.host import Host


def addressed(host: Host, agent: object, goal: Any) -> tuple[object, Any]:
    """An agent as it is; or the one that is meant by its name, a goal's, or `"Agent.goal"`."""
    if not isinstance(agent, str):
        return agent, goal
    try:
        return host.agent(agent), goal
    except NotFound:
        if goal is not None or not host.served:
            raise
    return owner_of(host.served, agent), agent


def owner_of(agents: Mapping[str, object], goal: str) -> object:
    """The one agent that has a goal of this name, which may be written `"Agent.goal"`."""
    owners = {
        f"{name}.{own}": agent
        for name, agent in agents.items()
        for own in blueprint_of(agent).goals.steps
    }
    match [full for full in owners if goal in (full, full.rpartition(".")[2])]:
        case [only]:
            return owners[only]
        case []:
            raise NotFound(
                f"There is no agent or goal named {goal}. {suggest(goal, [*agents, *owners])}"
            )
        case several:
            raise NotFound(f"Several agents have a goal {goal}. Say which: {' or '.join(several)}.")
