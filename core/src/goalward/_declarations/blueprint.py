"""An agent as the planner and the kernel see it: steps over keys.

A key is a type's name, or a value's or flag's name with a prefix. A value has several keys, and a
parameter asks for one.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from goalward._declarations.options import Claim, Options
from goalward._declarations.type_names import TypeNames, flag_key, label, name_key
from goalward._declarations.vocabulary import UserInput


class Need(NamedTuple):
    """A parameter that the blackboard fills with a value of any of `keys`, whose type is `form`.

    One that `gathers` takes a list, as `All` and `Some` do. `All` also `needs_all`.
    """

    parameter: str
    keys: tuple[str, ...]
    form: Any
    annotation: Any
    required: bool = True
    gathers: bool = False
    has_default: bool = False
    needs_all: bool = False

    def __str__(self) -> str:
        return " or ".join(map(label, self.keys))


class Service(NamedTuple):
    """A parameter that the platform fills, with what it provides for the type `form`."""

    parameter: str
    form: Any
    required: bool
    has_default: bool


class Product(NamedTuple):
    """A value that a step is declared to return. `keys` starts with its type's."""

    form: Any
    keys: tuple[str, ...]
    name: str | None = None
    constraints: tuple[Any, ...] = ()

    @property
    def slot(self) -> str:
        """What it would replace an earlier value by: its name, or else its type."""
        return name_key(self.name) if self.name else self.keys[0]


class Branch(NamedTuple):
    """One way that a step can return: a value, or a tuple in which `None` is an empty place."""

    places: tuple[Product | None, ...]
    is_tuple: bool = False

    @property
    def products(self) -> list[Product]:
        """The values that it gives."""
        return [place for place in self.places if place]

    @property
    def label(self) -> str:
        """What plans and measurements call it: its types, or `"done"` if it has none."""
        return ", ".join(place.keys[0] if place else "None" for place in self.places) or "done"


@dataclass(frozen=True, eq=False)
class Call:
    """A user's function, and what its parameters are filled with."""

    function: Callable[..., Any]
    needs: tuple[Need, ...] = ()
    takes_self: bool = False
    is_async: bool = False
    ai: str | None = None
    needs_ai: bool = False
    context: str | None = None
    services: tuple[Service, ...] = ()


@dataclass(frozen=True, eq=False)
class Condition:
    """A named test of blackboard values. `otherwise` is the message for when it is false."""

    name: str
    call: Call
    otherwise: str | None = None


class Items(NamedTuple):
    """How `Each` runs its subagent: for the list in a `parameter`, each item filling a `need`.

    `batch` and `failure` are the classes of its result.
    """

    parameter: str
    need: Need
    limit: int
    batch: Any
    failure: Any


@dataclass(frozen=True, eq=False)
class Action:
    """A step: an action, a goal or a declared subagent.

    The planner fills its `brief`, if any, and each parameter in `sources`, from that value.
    It `awaits` the types that it may get through `WaitFor`.
    One that `may_commit` is guarded, or runs a subagent with a step that is.
    """

    name: str
    description: str
    call: Call
    options: Options
    branches: tuple[Branch, ...]
    is_goal: bool = False
    may_be_none: bool = False
    asks: bool = False
    cost: float | Call = 0
    value: float | Call = 0
    subagent: Any = None
    brief: Need | None = None
    sources: Mapping[str, Need] = field(default_factory=dict)
    is_read_only: bool = False
    may_commit: bool = False
    undo: Call | None = None
    awaits: tuple[Any, ...] = ()
    batch: Items | None = None

    @cached_property
    def is_guarded(self) -> bool:
        """Whether it changes the world, and must not be repeated without a person's word."""
        return self.options.has_guard and not self.is_read_only

    @cached_property
    def is_irreversible(self) -> bool:
        """Whether it is a point of no return: once it has run, the run is committed to it."""
        is_final = self.is_guarded or (self.subagent is not None and self.may_commit)
        return is_final and self.undo is None

    @cached_property
    def products(self) -> tuple[Product, ...]:
        """Every value that it may return."""
        return tuple(product for branch in self.branches for product in branch.products)

    @cached_property
    def makes(self) -> frozenset[str]:
        """The keys that it may produce, with those of the flags and conditions that it posts."""
        posted = (flag_key(claim.name) for claim in self.options.post)
        return frozenset(posted).union(*(product.keys for product in self.products))

    @cached_property
    def by_exact_type(self) -> Mapping[Any, tuple[Branch, Product]]:
        """The branches that are one plain value, by its type."""
        alone = ((b, b.places[0]) for b in self.branches if b.places and not b.is_tuple)
        return {p.form: (branch, p) for branch, p in alone if p and not p.constraints}

    @cached_property
    def is_open(self) -> bool:
        """Whether its outcome can't be told in advance, short of a failure."""
        return len(self.branches) > 1 or self.may_be_none or self.asks


class Target(NamedTuple):
    """The steps that can end a run, and the keys of which their value must have one, if any."""

    steps: tuple[str, ...]
    keys: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Blueprint:
    """An agent's steps and conditions, compiled once, with indexes over them."""

    name: str
    description: str
    steps: Mapping[str, Action]
    conditions: Mapping[str, Condition]
    types: TypeNames
    _routes: dict[tuple[str, ...], tuple[Action, ...]] = field(default_factory=dict)

    @cached_property
    def briefed(self) -> "Blueprint":
        """The agent under a planner that writes briefs: no subagent waits for a `UserInput`."""
        steps = dict(self.steps)
        for step in (step for step in self.steps.values() if step.subagent):
            for need in step.call.needs:
                if need.form is UserInput and need.keys == (self.types.name(UserInput),):
                    brief = need._replace(required=False, has_default=True)
                    needs = tuple(brief if other is need else other for other in step.call.needs)
                    call = replace(step.call, needs=needs)
                    steps[step.name] = replace(step, call=call, brief=brief)
        return self if steps == self.steps else replace(self, steps=steps, _routes={})

    @cached_property
    def goals(self) -> Target:
        """The declared goals."""
        return Target(tuple(name for name, step in self.steps.items() if step.is_goal))

    @cached_property
    def producers(self) -> Mapping[str, list[Action]]:
        """For each key, the steps that may produce it."""
        index: dict[str, list[Action]] = {}
        for step in self.steps.values():
            for key in step.makes:
                index.setdefault(key, []).append(step)
        return index

    @cached_property
    def readers(self) -> Mapping[str, list[Need]]:
        """For each key, the parameters that ask for it."""
        index: dict[str, list[Need]] = {}
        own = ((*step.call.needs, *step.sources.values()) for step in self.steps.values())
        for needs in (*own, *(call.needs for call in self._tests())):
            for need in needs:
                for key in need.keys:
                    index.setdefault(key, []).append(need)
        return index

    @cached_property
    def watched(self) -> frozenset[str]:
        """The keys whose values, not just whose presence, can change a plan."""
        keys = {key for call in self._tests() for need in call.needs for key in need.keys}
        return frozenset(keys.union(map(flag_key, self.conditions)))

    @cached_property
    def priced_by(self) -> frozenset[str]:
        """The keys that costs and values are worked out from."""
        amounts = (amount for step in self.steps.values() for amount in (step.cost, step.value))
        needs = (need for amount in amounts if isinstance(amount, Call) for need in amount.needs)
        return frozenset(key for need in needs for key in need.keys)

    @cached_property
    def testers(self) -> Mapping[str, list[str]]:
        """For each key, the conditions that a new value, or a post, may turn."""
        index: dict[str, list[str]] = {}
        for name, condition in self.conditions.items():
            for key in {flag_key(name)}.union(*(need.keys for need in condition.call.needs)):
                index.setdefault(key, []).append(name)
        return index

    @cached_property
    def claimants(self) -> Mapping[str, list[tuple[str, Claim]]]:
        """For each condition or flag, the steps that name it in `pre`, each with its claim."""
        index: dict[str, list[tuple[str, Claim]]] = {}
        for name, step in self.steps.items():
            for claim in step.options.pre:
                index.setdefault(claim.name, []).append((name, claim))
        return index

    @cached_property
    def has_inputless_tests(self) -> bool:
        """Whether a condition or cost can be evaluated on an empty blackboard."""
        return any(not any(need.required for need in call.needs) for call in self._tests())

    @cached_property
    def reads(self) -> Mapping[str, frozenset[str]]:
        """For each step, the keys that it or its preconditions look at."""
        return {
            name: frozenset(flag_key(claim.name) for claim in step.options.pre).union(
                *(need.keys for need in self.needs_of(step))
            )
            for name, step in self.steps.items()
        }

    @cached_property
    def consumers(self) -> Mapping[str, list[Action]]:
        """For each key, the steps that read it."""
        index: dict[str, list[Action]] = {}
        for name, keys in self.reads.items():
            for key in keys:
                index.setdefault(key, []).append(self.steps[name])
        return index

    @cached_property
    def all_needs(self) -> Mapping[str, list[Need]]:
        """The `All` parameters of the steps that have any, those of their conditions included."""
        found = {n: [x for x in self.needs_of(s) if x.needs_all] for n, s in self.steps.items()}
        return {name: needs for name, needs in found.items() if needs}

    @cached_property
    def has_loops(self) -> bool:
        """Whether any step can come to read what derives from its own kind of result."""
        graph: TopologicalSorter[object] = TopologicalSorter()
        for step in self.steps.values():
            graph.add(step, *(key for need in step.call.needs for key in need.keys))
            for key in step.makes:
                graph.add(key, step)
        try:
            graph.prepare()
        except CycleError:
            return True
        return False

    def roles_of(self, step: Action) -> list[str]:
        """The models that a step and its conditions can't do without."""
        named = (self.conditions.get(claim.name) for claim in step.options.pre)
        roles = [step.options.model] if step.call.needs_ai else []
        return roles + ["default" for condition in named if condition and condition.call.needs_ai]

    def needs_of(self, step: Action) -> list[Need]:
        """A step's own needs, then those of the conditions that it names, and of its planner."""
        named = (self.conditions.get(claim.name) for claim in step.options.pre)
        tested = (need for found in named if found for need in found.call.needs)
        return [*step.call.needs, *tested, *step.sources.values()]

    def downstream(self, step: str) -> set[str]:
        """The steps that may read what a step makes, directly or through others."""
        if step not in self._downstream:
            found, seen = set[str](), set[str]()
            pending = [self.steps[step]] if step in self.steps else []
            while pending:
                for key in pending.pop().makes - seen:
                    seen.add(key)
                    new = [s for s in self.consumers.get(key, ()) if s.name not in found]
                    found.update(other.name for other in new)
                    pending += new
            self._downstream[step] = found
        return self._downstream[step]

    @cached_property
    def _downstream(self) -> dict[str, set[str]]:
        return {}

    def routes(self, goals: Iterable[str]) -> tuple[Action, ...]:
        """The goals, and every step that can contribute to one, as declared."""
        names = tuple(goals)
        if names not in self._routes:
            found, pending, wanted = set(names), list(names), set[str]()
            while pending:
                for key in self._planned_for(self.steps[pending.pop()]) - wanted:
                    wanted.add(key)
                    new = {step.name for step in self.producers.get(key, ())} - found
                    found |= new
                    pending += new
            self._routes[names] = tuple(s for name, s in self.steps.items() if name in found)
        return self._routes[names]

    def _planned_for(self, step: Action) -> set[str]:
        keys = {flag_key(claim.name) for claim in step.options.pre}
        # A step that may run again can be owed a newer value for any of its parameters.
        loops = step.options.max_runs > 1
        needs = (need for need in self.needs_of(step) if need.required or need.gathers or loops)
        return keys.union(*(need.keys for need in needs))

    def _tests(self) -> Iterator[Call]:
        """The functions that planning calls: conditions, costs and values."""
        yield from (condition.call for condition in self.conditions.values())
        for step in self.steps.values():
            yield from (amount for amount in (step.cost, step.value) if isinstance(amount, Call))
