"""What a platform gives its engine: agents, planners, models and tool groups."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from goalward._ai.models import Models
from goalward._declarations.agents import Agent, declaration_of, instance_of
from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError, GoalwardError, NotFound, suggest
from goalward._declarations.family import descendants
from goalward._engine.audience import Audience
from goalward._kernel.state import Setup
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward._tools.groups import OpenGroups, ToolGroup
from goalward._tools.services import checked_providers
from goalward.planning import Planner, Problem


@dataclass(frozen=True)
class BoundAgent:
    """An agent that is ready to run: its methods have an instance, and its planner is found."""

    setup: Setup
    instance: object
    planner: Planner
    planner_name: str
    opening_problems: dict[object, Problem]

    @property
    def blueprint(self) -> Blueprint:
        """The agent's steps and types."""
        return self.setup.blueprint


class Host(Audience):
    """The surroundings of every run on one platform, its audience included."""

    def __init__(
        self,
        settings: Settings,
        registry: Registry,
        agents: Iterable[object],
        models: Mapping[str, Any],
        tool_groups: Iterable[ToolGroup],
        provides: object,
    ) -> None:
        super().__init__(settings, registry)
        roles = {**settings._core.models, **models}
        self.models = Models(
            roles, settings._core.providers, lambda n: registry.find("provider", n)
        )
        self.providers = checked_providers(provides)
        self.groups = OpenGroups(self.tool_group)
        self._own_groups = {group.name: group for group in tool_groups}
        self._served: dict[str, object] = {}
        for agent in agents:
            name = declaration_of(agent).name
            if self._served.setdefault(name, agent) is not agent:
                raise DefinitionError(f"Two agents are named {name}. Give one another name=.")
        self._has_run: dict[str, object] = {}
        self._planners: dict[str, Planner] = {}
        self._instances: dict[type, object] = {}
        self._setups: WeakKeyDictionary[Agent, dict[Blueprint, tuple[Setup, dict[object, Problem]]]]
        self._setups = WeakKeyDictionary()

    @property
    def served(self) -> dict[str, object]:
        """The agents that the platform was given or that plugins offer, by name."""
        names = self.registry.names("agent")
        return {name: self.registry.find("agent", name) for name in names} | self._served

    def agent(self, name: str) -> object:
        """An agent that is served or has been run here, or a subagent of one."""
        known = self.served | self._has_run | self._served
        for root in [] if name in known else list(known.values()):
            known = {declaration_of(child).name: child for child in descendants(root)} | known
        if name not in known:
            raise NotFound(
                f"This platform has no agent named {name}. List it in Platform(agents=[…]). "
                + (suggest(name, known) if known else "")
            )
        return known[name]

    def bind(self, agent: object, planner: object = None, *, is_root: bool = False) -> BoundAgent:
        """Get an agent, or the one of a name, ready to run under its own planner or another."""
        agent = self.agent(agent) if isinstance(agent, str) else agent
        if isinstance(agent, type) and agent not in self._instances:
            agent = self._served_instance(agent)
        declared = declaration_of(agent)
        found, name = self.planner(planner or declared.planner)
        blueprint, setups = blueprint_of(declared, found), self._setups.setdefault(declared, {})
        if blueprint not in setups:
            setups[blueprint] = self._set_up(blueprint), {}
        setup, problems = setups[blueprint]
        if is_root:
            self._has_run[declared.name] = agent
        instance = self._instances[agent] if isinstance(agent, type) else agent
        return BoundAgent(setup, instance, found, name, problems)

    def bind_again(self, name: str, planner_name: str) -> BoundAgent:
        """The agent of a stored run, under the planner that the run was started with."""
        agent = self.agent(name)
        own = declaration_of(agent).planner
        return self.bind(agent, own if name_of_planner(own) == planner_name else planner_name)

    def planner(self, choice: object) -> tuple[Planner, str]:
        """A planner, and the name that the journal has for it."""
        name = name_of_planner(choice)
        if isinstance(choice, str):
            if name not in self._planners:
                self._planners[name] = self._checked(self.registry.find("planner", name)())
            return self._planners[name], name
        return self._checked(choice() if isinstance(choice, type) else choice), name

    def tool_group(self, name: str) -> ToolGroup:
        """The platform's own group of that name, or else a plugin's."""
        if name in self._own_groups:
            return self._own_groups[name]
        group: ToolGroup = self.registry.find("tool group", name, also_known=self._own_groups)
        return group

    def why_unavailable(self, blueprint: Blueprint, step: Action) -> str | None:
        """Which model or tool group a step lacks, if any."""
        named = (blueprint.conditions.get(claim.name) for claim in step.options.pre)
        roles = [step.options.model] * step.call.needs_ai
        roles += ["default" for condition in named if condition and condition.call.needs_ai]
        try:
            for group in step.options.tool_groups:
                self.tool_group(group)
        except GoalwardError as error:
            return str(error)
        return next(filter(None, map(self.models.why_missing, roles)), None)

    def redact(self, text: str) -> str:
        """The text, without the secrets of the settings and the models."""
        return self.settings._secrets.redact(text, self.models.options())

    def _served_instance(self, cls: type) -> object:
        """A class stands for the instance of it that is served, or else for a new one."""
        served = self._served.get(declaration_of(cls).name)
        self._instances[cls] = served if type(served) is cls else instance_of(cls)
        return cls

    def _set_up(self, blueprint: Blueprint) -> Setup:
        reasons = ((n, self.why_unavailable(blueprint, s)) for n, s in blueprint.steps.items())
        unavailable = {name: reason for name, reason in reasons if reason}
        return Setup(blueprint, unavailable, self.settings._core.concurrency)

    @staticmethod
    def _checked(planner: Any) -> Planner:
        if not (hasattr(planner, "decide") and hasattr(planner, "needs_goals")):
            raise DefinitionError(
                f"{planner!r} is not a planner. Pass a planner's name, or an object with "
                "`needs_goals` and `async def decide(situation)`."
            )
        checked: Planner = planner
        return checked


def name_of_planner(planner: object) -> str:
    """What the journal calls a planner that is given by name, as a class or as an instance."""
    if isinstance(planner, str):
        return planner.lower()
    return f"{getattr(planner, '__name__', type(planner).__name__)}()"
