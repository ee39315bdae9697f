"""What a person can ask an assistant for, and what each of those goals can use."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from goalward import Agent, DefinitionError
from goalward.extending import Interface
from goalward.planning import Outline, Signature
from goalward_chat._asks import Ask
from goalward_chat._fields import spoken


@dataclass(frozen=True)
class Offer:
    """A goal, under the `name` that commands use for it."""

    name: str
    agent: str
    goal: str
    title: str
    description: str
    scopes: tuple[str, ...]


class Performer:
    """One of an assistant's agents, with a step to ask for each of the `asks` that it requires."""

    def __init__(self, assistant: str, agent: object, asks: Iterable[Ask]) -> None:
        self.declared = declared = Interface(agent)
        needs = (need for step in declared.outline.steps for need in declared.requires(step))
        required = {key for need in needs for key in need.keys}
        wanted = [ask for ask in asks if not required.isdisjoint(declared.keys(ask.form))]
        steps = [ask.step() for ask in wanted]
        self.asking_steps = {step.__name__ for step in steps}
        self.agent: Agent = declared.extended(f"{assistant}.{declared.name}", steps)
        self.interface = Interface(self.agent)
        self._routes: dict[tuple[str, frozenset[str]], list[Signature]] = {}

    @cached_property
    def reads(self) -> frozenset[str]:
        """The keys that any of its steps looks at."""
        return frozenset[str]().union(*(s.reads for s in self.interface.outline.steps.values()))

    def route(self, goal: str, held: frozenset[str]) -> list[Signature]:
        """The steps that can serve a goal, or make a type, if some keys are at hand."""
        if (goal, held) not in self._routes:
            self._routes[goal, held] = route_to(self.interface.outline, goal, held)
        return self._routes[goal, held]


class Offers:
    """The goals of some agents. One that several have is named `Agent.goal`."""

    def __init__(
        self, assistant: str, agents: Iterable[object], asks: Mapping[str, Ask], keeps: list[type]
    ) -> None:
        self.asks, self.keeps = asks, {form.__name__: form for form in keeps}
        self.performers: dict[str, Performer] = {}
        for agent in agents:
            performer = Performer(assistant, agent, asks.values())
            if self.performers.setdefault(performer.declared.name, performer) is not performer:
                raise DefinitionError(
                    f"{assistant} has two agents named {performer.declared.name}."
                )
        goals = [(n, goal) for n, each in self.performers.items() for goal in each.declared.goals]
        if not goals:
            raise DefinitionError(
                f"{assistant} has nothing to offer. Give it an agent with a @goal."
            )
        counts = Counter(goal.name for _, goal in goals)
        self.all: dict[str, Offer] = {}
        for agent, goal in goals:
            name = goal.name if counts[goal.name] == 1 else f"{agent}.{goal.name}"
            title = (
                goal.description.partition("\n")[0].rstrip(".") or spoken(goal.name).capitalize()
            )
            self.all[name] = Offer(name, agent, goal.name, title, goal.description, goal.scopes)

    def find(self, name: str) -> Offer | None:
        """The goal of a name, with or without its agent's."""
        full = (offer for offer in self.all.values() if f"{offer.agent}.{offer.goal}" == name)
        return self.all.get(name) or next(full, None)

    def open_to(self, scopes: Collection[str] | None, held: frozenset[str]) -> list[Offer]:
        """The goals that a person may ask for now."""
        offers = self.all.values()
        return [o for o in offers if is_allowed(o, scopes) and not self.is_settled(o, held)]

    def is_settled(self, offer: Offer, held: frozenset[str]) -> bool:
        """Whether a goal would make a kept value anew, as signing in again would."""
        performer = self.performers[offer.agent]
        made = performer.interface.outline.steps[offer.goal].gives & held & self.keeps.keys()
        route = performer.route(offer.goal, held) if made else []
        return any(all(key not in step.reads for step in route) for key in made)

    def useful(self, agent: str, goal: str, held: frozenset[str]) -> list[str]:
        """The asks that can serve a goal. One that only leads to what is held cannot."""
        performer = self.performers[agent]
        wanted = frozenset[str]().union(*(s.reads for s in performer.route(goal, held))) - held
        keys = performer.interface.keys
        return [name for name, ask in self.asks.items() if not wanted.isdisjoint(keys(ask.form))]

    def maker_of(self, kept: str, preferred: str) -> str | None:
        """An agent with a step that makes a kept type."""
        for agent in dict.fromkeys([preferred, *self.performers]):
            if any(
                kept in s.gives for s in self.performers[agent].interface.outline.steps.values()
            ):
                return agent
        return None


def is_allowed(offer: Offer, scopes: Collection[str] | None) -> bool:
    """Whether a caller has a goal's scopes. One who isn't remote has no list, and needs none."""
    return scopes is None or all(scope in scopes for scope in offer.scopes)


def route_to(outline: Outline, goal: str, held: frozenset[str]) -> list[Signature]:
    """A goal, or the makers of a type, and then what feeds those. What is held is only revised."""
    steps = outline.steps
    route = [steps[goal]] if goal in steps else [s for s in steps.values() if goal in s.gives]
    names = {step.name for step in route}
    for step in route:
        for other in steps.values():
            passed = other.gives & step.reads
            if other.name not in names and passed - (held - other.reads):
                names.add(other.name)
                route.append(other)
    return route
