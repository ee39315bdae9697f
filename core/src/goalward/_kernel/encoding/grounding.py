"""The facts about values, told apart by which revisions would take them away.

`Status` made from an `Order` is lost when the order is revised, and `Status` made from a `Ticket`
is not. So a fact is a key and its *roots*: the revisable keys that it was made from. In an agent
without revisions no fact has roots, and each step has one way to be supplied.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod
from typing import NamedTuple, TypeAlias

from goalward._declarations.blueprint import Action, Blueprint, Branch, Need
from goalward._declarations.type_names import flag_key
from goalward._kernel.attempts import Attempt
from goalward._kernel.board import Board
from goalward._kernel.encoding.lineage import Lineage

Roots: TypeAlias = frozenset[str]

_NONE: Roots = frozenset()
_MOST_WAYS = 32


class Fact(NamedTuple):
    """That a value with a key is there, and what it would go stale with."""

    key: str
    roots: Roots

    def __str__(self) -> str:
        return f"{self.key} (from {', '.join(sorted(self.roots))})" if self.roots else self.key


class Supply(NamedTuple):
    """One way to give a step what it needs, and the roots that its results then have."""

    facts: tuple[Fact, ...]
    roots: Roots


class _TooManyWays(Exception):
    pass


class Grounding:
    """Every fact that some steps can bring about from a board, and the ways to supply each step."""

    def __init__(
        self, blueprint: Blueprint, board: Board, steps: list[Action], running: Iterable[Attempt]
    ) -> None:
        self._blueprint, self._board, self._steps = blueprint, board, steps
        self._running = list(running)
        self._lineage = Lineage(blueprint, board, steps, self._running)
        self._stale: dict[Roots, set[str]] = {_NONE: set()}
        self._unions: dict[str, list[str]] = {}
        for need in (need for step in steps for need in blueprint.needs_of(step)):
            for key in need.keys if self._is_merged(need) else ():
                self._unions.setdefault(key, []).append(_either(need))
        try:
            self._ground(exact=True)
        except _TooManyWays:
            # Count on losing only what is sure to be lost; the plan is checked after each revision.
            self._ground(exact=False)

    def facts(self, key: str) -> list[Fact]:
        """The facts that say that a key is there."""
        return [Fact(key, roots) for roots in self._known.get(key, ())]

    def supplies(self, step: Action) -> list[Supply]:
        """The ways to meet a step's needs, its conditions' needs, and the flags that it wants."""
        flags = (c.name for c in step.options.pre if c.holds and c.name not in self._conditions)
        own = [need for need in step.call.needs if need.required]
        others = [n for n in self._blueprint.needs_of(step)[len(step.call.needs) :] if n.required]
        choices = [self._choices(need) for need in (*own, *others)]
        choices += [self.facts(flag_key(name)) for name in flags]
        if self._exact and self._lineage.revisable and prod(map(len, choices)) > _MOST_WAYS:
            raise _TooManyWays
        at_hand = self._roots_of_optional_inputs(step)
        return [
            Supply(facts, at_hand.union(*map(self._roots_of_reading, facts[: len(own)])))
            for facts in product(*choices)
        ]

    def supply_of(self, attempt: Attempt) -> Supply:
        """A running step needs nothing more."""
        behind = self._lineage.behind(attempt.step, attempt.inputs, through_all=True)
        return Supply((), behind & self._lineage.revisable)

    def revised(self, step: Action, branch: Branch) -> Roots:
        """The keys whose values this branch of a step replaces."""
        return self._lineage.revised.get(step.name, _NONE) & {p.slot for p in branch.products}

    def gains(self, step: Action, branch: Branch, supply: Supply) -> list[Fact]:
        """The facts that a branch of a step brings about."""
        roots = supply.roots
        if revised := self.revised(step, branch):
            roots = frozenset(r for r in roots - revised if not self._lineage.before(r) & revised)
        keys = [key for made in branch.products for key in made.keys if key in self._read]
        keys += [
            flag_key(c.name)
            for c in step.options.post
            if c.holds and c.name not in self._conditions
        ]
        kept = (
            Fact(_kept(key), _NONE) for key in keys if step.is_guarded and self._is_gathered(key)
        )
        return [*self._facts_for(keys, roots), *kept]

    def losses(self, step: Action, branch: Branch) -> set[str]:
        """The facts that a branch of a step takes away: stale ones, and flags that it clears."""
        cleared = (flag_key(claim.name) for claim in step.options.post if not claim.holds)
        lost = {str(fact) for key in cleared for fact in self.facts(key)}
        if (revised := self.revised(step, branch)) not in self._stale:
            every = (fact for key in self._known for fact in self.facts(key))
            self._stale[revised] = {str(f) for f in every if f.key in revised or f.roots & revised}
        return lost | self._stale[revised]

    def _ground(self, *, exact: bool) -> None:
        self._exact = exact
        self._conditions, self._read = self._blueprint.conditions, self._blueprint.readers
        self._known: dict[str, dict[Roots, None]] = {}
        self.start = list(self._facts_on_board())
        self._learn(self.start)
        for attempt in self._running:
            self._learn_from(self._blueprint.steps[attempt.step], [self.supply_of(attempt)])
        if not self._lineage.revisable:
            for step in self._steps:
                self._learn_from(step, [Supply((), _NONE)])
            return
        while any([self._learn_from(step, self.supplies(step)) for step in self._steps]):  # noqa: C419
            pass

    def _learn_from(self, step: Action, supplies: list[Supply]) -> bool:
        gains = (self.gains(step, branch, way) for way in supplies for branch in step.branches)
        return self._learn([fact for facts in gains for fact in facts])

    def _learn(self, facts: list[Fact]) -> bool:
        new = [fact for fact in facts if fact.roots not in self._known.get(fact.key, ())]
        for key, roots in new:
            self._known.setdefault(key, {})[roots] = None
        return bool(new)

    def _facts_on_board(self) -> Iterator[Fact]:
        revisable = self._lineage.revisable
        yield from (Fact(_kept(key), _NONE) for key in self._board.kept if self._is_gathered(key))
        for key, values in self._board.fresh.items():
            for value in values if revisable else values[-1:]:
                if key in self._read or (value.record["data"] and key.startswith(flag_key(""))):
                    behind = revisable and self._lineage.behind(
                        value.step, value.inputs, through_all=True
                    )
                    yield from self._facts_for([key], behind & revisable)

    def _facts_for(self, keys: Iterable[str], roots: Roots) -> Iterator[Fact]:
        for key in keys:
            if not self._exact:
                roots = self._lineage.before(key) & self._lineage.revisable
            yield Fact(key, roots)
            yield from (Fact(union, roots) for union in self._unions.get(key, ()))

    def _choices(self, need: Need) -> list[Fact]:
        keys = [_either(need)] if self._is_merged(need) else need.keys
        keys = [*keys, *map(_kept, need.keys)] if need.gathers else keys
        return [fact for key in keys for fact in self.facts(key)]

    def _is_gathered(self, key: str) -> bool:
        return any(need.gathers for need in self._read.get(key, ()))

    def _is_merged(self, need: Need) -> bool:
        """A union gets one fact of its own, unless it matters which member was read."""
        return len(need.keys) > 1 and self._lineage.revisable.isdisjoint(need.keys)

    def _roots_of_reading(self, fact: Fact) -> Roots:
        return fact.roots | (self._lineage.revisable & {fact.key})

    def _roots_of_optional_inputs(self, step: Action) -> Roots:
        if not self._lineage.revisable:
            return _NONE
        keys = {key for need in step.call.needs if not need.required for key in need.keys}
        return _NONE.union(*(self._roots_of_reading(f) for f in self.start if f.key in keys))


def _kept(key: str) -> str:
    """A committed result, which `All` gets whatever is revised."""
    return f"{key} is kept"


def _either(need: Need) -> str:
    return " or ".join(need.keys)
