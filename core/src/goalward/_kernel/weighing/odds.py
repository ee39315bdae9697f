"""Weights for steps that may come to nothing.

Of several routes to a value, it is best to try first the one with the least expected cost for each
success. A step's weight is what it adds to that ratio for the route that follows it. So the
weights along a route add up to its ratio, and a search for the cheapest plan finds the route to
try first.
"""

from collections.abc import Iterable, Mapping
from math import inf
from typing import NamedTuple

from goalward._declarations.blueprint import Action, Blueprint, Branch, Target
from goalward._declarations.type_names import flag_key

_MOST_WAYS = 6
# The chance of a long route of unsure steps can be too small to divide by.
_LEAST_CHANCE = 1e-9


class Odds(NamedTuple):
    """What one run of a step costs, and the chance of each of its branches."""

    cost: float
    chances: tuple[float, ...]


class _Way(NamedTuple):
    """One way to go on: the chance that it reaches a goal, and what it is expected to cost."""

    chance: float
    cost: float

    @property
    def ratio(self) -> float:
        return self.cost / max(self.chance, _LEAST_CHANCE) if self.chance else inf


def weights_by_odds(
    blueprint: Blueprint, target: Target, odds: Mapping[str, Odds]
) -> dict[str, float]:
    """A weight for each step in `odds`, which has those on the routes to a target."""
    ways: dict[str, list[_Way]] = {}
    weights: dict[str, float] = {}
    for step in reversed(producers_first(blueprint, target)):
        cost, chances = odds[step.name]
        own, onward = [_Way(0, cost)], inf
        for branch, chance in zip(step.branches, chances, strict=True):
            if after := _ways_after(blueprint, target, step, branch, ways, odds):
                onward = min(onward, after[0].ratio)
                followed = [
                    _Way(way.chance + chance * then.chance, way.cost + chance * then.cost)
                    for way in (*own, _Way(0, cost))
                    for then in after
                ]
                # A branch needn't be followed up, if another route is better from there.
                own = _best([*own, *followed])
        if own[0].chance:
            ways[step.name], weights[step.name] = own, max(own[0].ratio - onward, 0)
        else:  # It only leads back into a loop.
            weights[step.name] = cost / min(sum(chances), 1)
    return weights


def producers_first(blueprint: Blueprint, target: Target) -> list[Action]:
    """The steps on the routes to a target, each after those that feed it, bar within a loop."""
    on_route = {step.name for step in blueprint.routes(target.steps)}
    order: list[Action] = []
    seen: set[str] = set()
    pending = [(blueprint.steps[name], False) for name in reversed(target.steps)]
    while pending:
        step, is_fed = pending.pop()
        if is_fed:
            order.append(step)
        elif step.name in on_route and step.name not in seen:
            seen.add(step.name)
            pending.append((step, True))
            keys = sorted(blueprint.reads[step.name])
            pending += ((s, False) for key in keys for s in blueprint.producers.get(key, ()))
    return order


def _ways_after(
    blueprint: Blueprint,
    target: Target,
    step: Action,
    branch: Branch,
    ways: Mapping[str, list[_Way]],
    odds: Mapping[str, Odds],
) -> list[_Way]:
    keys = [key for product in branch.products for key in product.keys]
    if step.name in target.steps and any(key in (target.keys or keys) for key in keys):
        return [_Way(1, 0)]
    keys += (flag_key(claim.name) for claim in step.options.post)
    readers = (s for key in keys for s in blueprint.consumers.get(key, ()) if s.name in ways)
    alternatives: dict[frozenset[str], list[str]] = {}
    for reader in dict.fromkeys(readers):
        alternatives.setdefault(reader.makes, []).append(reader.name)
    found: list[_Way] = []
    for names in alternatives.values():
        in_turn, all_fail = _Way(0, 0), 1.0
        for name in sorted(names, key=lambda name: ways[name][0].ratio):
            chance, cost = ways[name][0]
            in_turn = _Way(in_turn.chance + all_fail * chance, in_turn.cost + all_fail * cost)
            all_fail *= max(1 - sum(odds[name].chances), 0)
            found += (*ways[name], in_turn)
    return _best(found)


def _best(ways: Iterable[_Way]) -> list[_Way]:
    """The way with the best ratio, then surer ones: those pay after a costly step."""
    kept: list[_Way] = []
    for way in sorted(ways, key=lambda way: (way.ratio, -way.chance)):
        if not kept or way.chance > kept[-1].chance:
            kept.append(way)
    return kept if len(kept) <= _MOST_WAYS else [*kept[: _MOST_WAYS - 1], kept[-1]]
