"""An agent as it is seen by a plugin that builds on it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from goalward._declarations.agents import Agent, declaration_of
from goalward._declarations.blueprint import Blueprint
from goalward._declarations.codec import decode
from goalward._declarations.compiler import blueprint_of, extended
from goalward._declarations.family import descendants
from goalward._declarations.outline import Outline, Parameter, outline_of, parameter_of
from goalward._declarations.targets import reachable_keys
from goalward._declarations.values import Record, input_records
from goalward._execution.host import HasHost


@dataclass(frozen=True)
class Goal:
    """A goal as declared. `scopes` are those that a remote caller needs."""

    name: str
    description: str
    scopes: tuple[str, ...]


class Interface:
    """What an agent takes and gives. It makes no instance, and calls none of its functions."""

    def __init__(self, agent: object) -> None:
        self._agent, self._name = agent, declaration_of(agent).name

    @property
    def name(self) -> str:
        """The agent's name."""
        return self._name

    @cached_property
    def outline(self) -> Outline:
        """Its steps and conditions, as a planner sees them."""
        return outline_of(self._blueprint, self._blueprint.goals.steps)

    @cached_property
    def goals(self) -> list[Goal]:
        """Its goals, in declared order."""
        steps = (step for step in self._blueprint.steps.values() if step.is_goal)
        return [Goal(step.name, step.description, step.options.scopes) for step in steps]

    @cached_property
    def descriptions(self) -> Mapping[str, str]:
        """The description of each step, by its name."""
        return {name: step.description for name, step in self._blueprint.steps.items()}

    @cached_property
    def subagents(self) -> Mapping[str, "Interface"]:
        """The agents that it may start, at any depth, by name."""
        return {each.name: each for each in map(Interface, descendants(self._agent))}

    def requires(self, step: str) -> list[Parameter]:
        """The parameters that a step can't start without: its own, and its conditions'."""
        needs = self._blueprint.needs_of(self._blueprint.steps[step])
        return [parameter_of(self._blueprint, need) for need in needs if need.required]

    def keys(self, form: Any) -> frozenset[str]:
        """The keys that a value of a type has: the type's own, and those of its bases."""
        return frozenset(self._blueprint.types.keys(form))

    def within_reach(self, keys: Iterable[str]) -> frozenset[str]:
        """The keys that its steps could make from some others, if each step went every way."""
        blueprint = self._blueprint
        return frozenset(reachable_keys(blueprint, blueprint.steps.values(), keys))

    def records(self, *inputs: object) -> list[Record]:
        """Inputs as the journal would keep them: JSON from which they come back exactly."""
        return input_records(self._blueprint, inputs)

    def value(self, record: Record) -> Any:
        """The value that a record stands for, whether it is from `records` or from an event."""
        return decode(record, self._blueprint.types)

    def input(self, record: Record) -> dict[Any, Any]:
        """That value as an input for a run, under its name or its type."""
        return {
            record.get("name") or self._blueprint.types.find(record["type"]): self.value(record)
        }

    def extended(self, name: str, functions: Iterable[Callable[..., Any]]) -> Agent:
        """A new agent with this one's steps, options and instance, and some more functions."""
        return extended(self._agent, name, functions)

    @cached_property
    def _blueprint(self) -> Blueprint:
        return blueprint_of(self._agent)


def agents_of(platform: HasHost) -> dict[str, object]:
    """The agents that a platform serves, as they were given to it, by name."""
    return {**platform._host.served}
