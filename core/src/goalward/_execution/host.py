"""What a platform gives its engine: agents, planners, models and tool groups."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary, WeakValueDictionary

from pydantic import SecretStr

from goalward._ai.models import Models
from goalward._declarations.agents import Agent, declaration_of, instance_of
from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError, GoalwardError, NotFound, suggest
from goalward._declarations.family import descendants
from goalward._declarations.instances import has_state, token_of
from goalward._declarations.mentions import mentioned_by
from goalward._declarations.times import TellsTime
from goalward._execution.loggers import logger
from goalward._execution.observers import Observers
from goalward._execution.provision import unprovided_in
from goalward._journal.payloads import Costs
from goalward._kernel.state import RunState, Setup
from goalward._kernel.weighing.weights import misfits
from goalward._registry.costs_file import read_costs
from goalward._registry.registry import Registry
from goalward._registry.secrets import Secrets
from goalward._registry.settings import Settings
from goalward._tools.groups import OpenGroups, ToolGroup
from goalward._tools.services import checked_providers
from goalward.planning import Planner, Problem

_OR_LISTED = " or listed"


@dataclass(frozen=True)
class BoundAgent:
    """An agent that is ready to run: its methods have an instance, and its planner is found.

    `source` is the agent as it was given, and `token` names that object, if the platform couldn't
    find it again by name. One that `is_stand_in` is another object than a stored run's own, and is
    good only for its types. `unprovided` has a sentence for each service that it lacks.
    """

    setup: Setup
    instance: object
    planner: Planner
    planner_name: str
    opening_problems: dict[object, Problem]
    secrets: Secrets
    source: object = None
    unprovided: tuple[str, ...] = ()
    token: str | None = None
    is_stand_in: bool = False

    @property
    def blueprint(self) -> Blueprint:
        """The agent's steps and types."""
        return self.setup.blueprint


class HasHost(Protocol):
    """A platform, as the layers below it know it."""

    @property
    def _host(self) -> "Host": ...


class _Prepared(NamedTuple):
    """What all runs of a blueprint share on one platform."""

    setup: Setup
    opening_problems: dict[object, Problem]
    secrets: Secrets
    unprovided: tuple[str, ...]


class Host(Observers):
    """The surroundings of every run on one platform."""

    does_the_work = True
    """Whether actions run in this process, and so with its services and instances."""

    def __init__(
        self,
        settings: Settings,
        registry: Registry,
        agents: Iterable[object],
        models: Mapping[str, Any],
        tool_groups: Iterable[ToolGroup],
        provides: object,
        clock: TellsTime,
    ) -> None:
        super().__init__(settings, registry)
        self.now = clock.now
        roles = {**settings._core.models, **models}
        find_provider = partial(registry.find, "provider")
        self.models = Models(roles, settings._core.providers, find_provider, self.secrets.note)
        self.providers = checked_providers(provides)
        self.groups = OpenGroups(self.tool_group)
        self._own_groups = {group.name: group for group in tool_groups}
        self._served: dict[str, object] = {}
        for agent in agents:
            name = declaration_of(agent).name
            if self._served.setdefault(name, agent) is not agent:
                raise DefinitionError(f"Two agents are named {name}. Give one another name=.")
        # These are looked up for each of their runs, which is too often to search the code.
        listed = (each for agent in self._served.values() for each in declaration_of(agent).starts)
        self._started = {declaration_of(agent).name: agent for agent in listed}
        self._has_run: dict[str, object] = {}
        self._fitted: set[str] = set()
        self._planners: dict[str, Planner] = {}
        self._instances: dict[type, object] = {}
        self._prepared: WeakKeyDictionary[Agent, dict[Blueprint, _Prepared]] = WeakKeyDictionary()
        self._by_token: WeakValueDictionary[str, object] = WeakValueDictionary()

    @cached_property
    def served(self) -> dict[str, object]:
        """The agents that the platform was given or that plugins offer, by name."""
        names = self.registry.names("agent")
        return {name: self.registry.find("agent", name) for name in names} | self._served

    @cached_property
    def costs(self) -> Mapping[str, Costs]:
        """The measured costs that the settings load, by agent."""
        path = self.settings._core.costs
        costs = read_costs(Path(path)) if path else {}
        if path and not costs:
            raise GoalwardError(
                f"The costs file {path} is empty. Write it with `goalward tune`, or unset `costs`."
            )
        return costs

    def costs_of(self, blueprint: Blueprint) -> Costs | None:
        """The measured costs that a new run of an agent plans by, if it has any."""
        if self.costs and blueprint.name not in self._fitted:
            self._fitted.add(blueprint.name)
            for misfit in misfits(blueprint, self.costs):
                logger(agent=blueprint.name).warning("costs are out of date", error=misfit)
        costs = self.costs.get(blueprint.name)
        return costs if costs and costs["steps"] else None

    def agent(self, name: str) -> object:
        """An agent that is served or has been run here, or a subagent of one."""
        known = self._has_run | self._started | self.served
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
        blueprint, known = blueprint_of(declared, found), self._prepared.setdefault(declared, {})
        if blueprint not in known:
            known[blueprint] = self._prepare(agent, blueprint)
        setup, problems, secrets, unprovided = known[blueprint]
        owner = agent if declared._base is None else declared._base
        if isinstance(owner, type) and owner not in self._instances:
            self._served_instance(owner)
        instance = self._instances[owner] if isinstance(owner, type) else owner
        if instance is not declared:
            secrets = Secrets(secrets)
            secrets.note_held_by(instance)
        token = self._note_root(declared.name, agent) if is_root else None
        return BoundAgent(setup, instance, found, name, problems, secrets, agent, unprovided, token)

    def child_of(self, root: BoundAgent, name: str) -> object:
        """The agent that a name stands for within a tree, or `None` if it could be another's."""
        if not self.is_found_by_name(root.source):
            for child in (root.source, *descendants(root.source)):
                if declaration_of(child).name == name:
                    return child
        return found if self.is_found_by_name(found := self.agent(name)) else None

    def bind_again(self, run: RunState, supplied: object = None) -> BoundAgent:
        """The agent of a stored run, under the planner that the run was started with."""
        name = run.path[-1]
        agent = (
            supplied
            or self._by_token.get((run.instance or "").removesuffix(_OR_LISTED))
            or self.agent(name)
        )
        if (other := declaration_of(agent).name) != name:
            raise GoalwardError(f"The run {run.id} is of {name}, so it can't go on with {other}.")
        own = declaration_of(agent).planner
        bound = self.bind(agent, own if name_of_planner(own) == run.planner else run.planner)
        if supplied is not None:
            return bound
        if run.instance and run.instance.removesuffix(_OR_LISTED) == token_of(agent):
            return bound
        if run.instance and not run.instance.endswith(_OR_LISTED):
            return replace(bound, is_stand_in=True)
        return replace(bound, is_stand_in=not self.is_found_by_name(agent))

    def is_found_by_name(self, agent: object) -> bool:
        """Whether it is as good as any that a platform with the same `agents` finds by its name."""
        if agent is self._started.get(declaration_of(agent).name) or not has_state(agent):
            return True
        roots = [*self.served.values(), *(a for a in self._has_run.values() if not has_state(a))]
        return any(agent is root for root in roots) or any(
            agent is child for root in roots for child in descendants(root)
        )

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
        try:
            for group in step.options.tool_groups:
                self.tool_group(group)
        except GoalwardError as error:
            return str(error)
        return next(filter(None, map(self.models.why_missing, blueprint.roles_of(step))), None)

    def _note_root(self, name: str, agent: object) -> str | None:
        """Its token, unless it can be found again by name."""
        self._has_run[name] = agent
        if agent is self._served.get(name) or self.is_found_by_name(agent):
            return None
        with suppress(TypeError):  # It has no weak references, so only its run keeps it.
            self._by_token[token_of(agent)] = agent
        # An `Agent` is a declaration, which a later process can only make anew and list.
        is_declaration = isinstance(agent, Agent) and name not in self.served
        return token_of(agent) + _OR_LISTED * is_declaration

    def _served_instance(self, cls: type) -> object:
        """A class stands for the instance of it that is served, or else for a new one."""
        served = self._served.get(declaration_of(cls).name)
        self._instances[cls] = served if type(served) is cls else instance_of(cls)
        return cls

    def _prepare(self, agent: object, blueprint: Blueprint) -> _Prepared:
        reasons = ((n, self.why_unavailable(blueprint, s)) for n, s in blueprint.steps.items())
        unavailable = {name: reason for name, reason in reasons if reason}
        setup, secrets = (
            Setup(blueprint, unavailable, self.settings._core.concurrency),
            self.secrets,
        )
        named = (v for f in declaration_of(agent).functions for v in mentioned_by(f))
        if held := [value for value in named if isinstance(value, SecretStr)]:
            secrets = Secrets(secrets)
            secrets.note(held, f"a SecretStr of {blueprint.name}")
        lacking = dict.fromkeys(unprovided_in(agent, self.providers, self.tool_group))
        return _Prepared(setup, {}, secrets, tuple(lacking))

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
