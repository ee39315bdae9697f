"""Finds the services that an agent takes and a platform lacks, before any run starts."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from goalward._declarations.agents import declaration_of
from goalward._declarations.blueprint import Action, Condition, Service
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.decorators import members, step_mark, tool_mark
from goalward._declarations.errors import GoalwardError
from goalward._declarations.family import descendants
from goalward._declarations.forms import resolved_signature, runtime_class
from goalward._declarations.mentions import mentioned_by
from goalward._declarations.signatures import read_service
from goalward._tools.groups import ToolGroup
from goalward._tools.services import Providers, unprovided


def unprovided_in(
    agent: object, providers: Providers, find_group: Callable[[str], ToolGroup]
) -> Iterator[str]:
    """A sentence for each, in the agent's steps, conditions and tools, and in its subagents'."""
    for each in (agent, *descendants(agent)):
        try:
            blueprint = blueprint_of(each)
        except GoalwardError:  # It is reported when that agent is run or checked.
            continue
        parts: dict[str, Action | Condition] = {**blueprint.steps, **blueprint.conditions}
        for name, part in parts.items():
            yield from unprovided(providers, f"{blueprint.name}.{name}", part.call.services)
        for step in blueprint.steps.values():
            services = step.undo.services if step.undo else ()
            yield from unprovided(providers, f"The undo of {blueprint.name}.{step.name}", services)
            for tool in _tools_of(each, step, find_group):
                yield from unprovided(providers, f"The tool {tool.__name__}", _services_of(tool))


def _tools_of(
    agent: object, step: Action, find_group: Callable[[str], ToolGroup]
) -> Iterator[Callable[..., Any]]:
    """The functions that a step's declarations show it to have as tools."""
    sources: list[object] = []
    for name in step.options.tool_groups:
        with suppress(GoalwardError):
            tools = find_group(name).tools
            sources += tools if isinstance(tools, Iterable) else ()
    if step.call.ai:
        sources += filter(None, (runtime_class(need.form) for need in step.call.needs))
        sources += (v for v in mentioned_by(step.call.function) if not inspect.ismodule(v))
        sources.append(getattr(declaration_of(agent), "cls", None))
    for source in sources:
        if inspect.isfunction(source) or inspect.ismethod(source):
            yield from [] if step_mark(source) else [source]
        else:
            own = members(source if isinstance(source, type) else type(source)).values()
            yield from (getattr(m, "__func__", m) for m in own if tool_mark(m))


def _services_of(function: Callable[..., Any]) -> list[Service]:
    mark = tool_mark(function)
    try:
        signature = resolved_signature(function, "", mark.scope if mark else None)
    except (GoalwardError, ValueError):  # It may be no tool at all.
        return []
    return [service for service in map(read_service, signature.parameters.values()) if service]
