"""What a platform gives its engine: agents, planners, models, tool groups and listeners."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import from_json, to_json

from goalward._ai.models import Models
from goalward._declarations.agents import Agent, declaration_of, instance_of
from goalward._declarations.blueprint import Action, Blueprint
from goalward._declarations.codec import copy_json
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError, GoalwardError, NotFound, suggest
from goalward._declarations.family import descendants
from goalward._engine.logs import is_heard, logger
from goalward._engine.run_log import RunLog
from goalward._kernel.events import Data, Event
from goalward._kernel.state import Setup
from goalward._registry.hooks import Carrier
from goalward._registry.loading import Plugin
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward._tools.groups import OpenGroups, ToolGroup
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


class EventsView(Sequence[Event]):
    """A tree's events, or the first `limit` of them. Whoever reads one gets a copy."""

    def __init__(self, events: Sequence[Event], limit: int | None = None) -> None:
        self._events, self.limit = events, limit

    def __len__(self) -> int:
        return len(self._events) if self.limit is None else self.limit

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        event = self._events[places]
        return event._replace(data=copy_json(event.data))


class Host:
    """The surroundings of every run on one platform."""

    def __init__(
        self,
        settings: Settings,
        registry: Registry,
        agents: Iterable[object],
        models: Mapping[str, Any],
        tool_groups: Iterable[ToolGroup],
    ) -> None:
        self.settings, self.registry = settings, registry
        roles = {**settings.core.models, **models}
        self.models = Models(roles, settings.core.providers, lambda n: registry.find("provider", n))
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
        return self.bind(agent, own if _name_of(own) == planner_name else planner_name)

    def planner(self, choice: object) -> tuple[Planner, str]:
        """A planner, and the name that the journal has for it."""
        name = _name_of(choice)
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
        return self.settings.redact(text, self.models.options())

    def announce(self, event: Event, earlier: Sequence[Event]) -> None:
        """Let every listening plugin hear an event. None of them can harm the run, or another."""
        for plugin, hear in self.listeners:
            try:
                hear(event=event._replace(data=copy_json(event.data)), earlier=earlier)
            except Exception as error:
                self._log_error("goalward_event raised", error, plugin=plugin.name)

    def with_carried(self, opening: Data) -> Data:
        """The data of `run_started`, with what the carriers capture of the caller's context."""
        carried = {}
        for name, carrier in self.carriers.items():
            with self._harmless(name):
                text = to_json(carrier.capture(copy_json(opening)))
                if any(secret in text for secret in self.settings.secrets.credentials):
                    raise GoalwardError("It captured a secret, which the journal must not hold.")
                if (kept := from_json(text)) is not None:
                    carried[name] = kept
        return {**opening, "carried": carried} if carried else opening

    @contextmanager
    def restored(
        self, events: Sequence[Event], run_id: str, scope: str, call: Data | None = None
    ) -> Iterator[None]:
        """Enter what the carriers give for some work. None can fail it, or swallow its error."""

        def leave(name: str, entered: AbstractContextManager[object], *ending: Any) -> None:
            with self._harmless(name):
                entered.__exit__(*ending)

        with ExitStack() as stack:
            for name, carrier in self.carriers.items():
                with self._harmless(name):
                    manager = carrier.restore(events, run_id, scope, call and {**call})
                    manager.__enter__()
                    stack.push(partial(leave, name, manager))
            yield

    @cached_property
    def listeners(self) -> list[Any]:
        """The plugins that implement `goalward_event`, or offer a carrier; and the log, if on."""
        log = [(Plugin("log"), RunLog())] if is_heard() else []
        return [*self.registry.listeners(), *log]

    @cached_property
    def carriers(self) -> dict[str, Carrier]:
        """The listeners' carriers, by name."""
        names = (name for plugin, _ in self.listeners for name in plugin.offers.get("carrier", ()))
        return {name: self.registry.find("carrier", name) for name in names}

    @contextmanager
    def _harmless(self, carrier: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._log_error("carrier raised", error, carrier=carrier)

    def _log_error(self, what: str, error: Exception, **context: str) -> None:
        logger(**context).error(what, error=self.redact(f"{type(error).__name__}: {error}"))

    def _served_instance(self, cls: type) -> object:
        """A class stands for the instance of it that is served, or else for a new one."""
        served = self._served.get(declaration_of(cls).name)
        self._instances[cls] = served if type(served) is cls else instance_of(cls)
        return cls

    def _set_up(self, blueprint: Blueprint) -> Setup:
        reasons = ((n, self.why_unavailable(blueprint, s)) for n, s in blueprint.steps.items())
        unavailable = {name: reason for name, reason in reasons if reason}
        return Setup(blueprint, unavailable, self.settings.core.concurrency)

    @staticmethod
    def _checked(planner: Any) -> Planner:
        if not (hasattr(planner, "decide") and hasattr(planner, "needs_goals")):
            raise DefinitionError(
                f"{planner!r} is not a planner. Pass a planner's name, or an object with "
                "`needs_goals` and `async def decide(situation)`."
            )
        checked: Planner = planner
        return checked


def _name_of(planner: object) -> str:
    if isinstance(planner, str):
        return planner.lower()
    return f"{getattr(planner, '__name__', type(planner).__name__)}()"
