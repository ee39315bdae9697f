"""Keeps a step that has no measured cost at its declared place among its alternatives.

Declared costs are in a unit of the author's, so only their order can be carried over.
"""

from collections.abc import Collection, Iterator, Mapping
from math import inf

from goalward._declarations.blueprint import Action, Blueprint, Target
from goalward._kernel.weighing.odds import producers_first


def with_places_kept(
    blueprint: Blueprint,
    target: Target,
    declared: Mapping[str, float],
    weights: Mapping[str, float],
    measured: Collection[str],
    gap: float,
) -> dict[str, float]:
    """The weights, changed as far as it takes to set alternatives at least a `gap` apart."""
    order = producers_first(blueprint, target)
    before, after = _Routes(blueprint, declared), _Routes(blueprint, weights)
    groups = list(_alternatives(blueprint, target, order))
    position = {step.name: at for at, step in enumerate(order)}
    closing: dict[str, list[list[str]]] = {}
    for group in groups:
        closing.setdefault(max(group, key=position.__getitem__), []).append(group)
    for step in order:
        before.add(step)
        after.add(step)
        for group in closing.get(step.name, ()):
            if any(name not in measured for name in group):
                _place(sorted(group, key=before.totals.__getitem__), after, measured, gap)
    return after.weights


class _Routes:
    """For each step, the cost of the cheapest route that ends with it."""

    def __init__(self, blueprint: Blueprint, weights: Mapping[str, float]) -> None:
        self._blueprint, self.weights = blueprint, dict(weights)
        self.totals: dict[str, float] = {}

    def add(self, step: Action) -> None:
        total, producers = self.weights[step.name], self._blueprint.producers
        for need in (need for need in step.call.needs if need.required):
            makers = (maker.name for key in need.keys for maker in producers.get(key, ()))
            total += min((self.totals[name] for name in makers if name in self.totals), default=0)
        self.totals[step.name] = total

    def move(self, name: str, total: float) -> None:
        change = max(total - self.totals[name], -self.weights[name])
        self.weights[name] += change
        self.totals[name] += change


def _alternatives(blueprint: Blueprint, target: Target, order: list[Action]) -> Iterator[list[str]]:
    """The goals, and for each value that is needed, the steps that can give it."""
    on_route = {step.name for step in order}
    needs = (need for step in order for need in step.call.needs if not need.gathers)
    wanted = dict.fromkeys(need.keys for need in needs if need.required)
    flags = (flag for step in order for flag in sorted(blueprint.reads[step.name]))
    wanted |= {(key,): None for key in flags if key not in blueprint.readers}
    makers = ({s.name for k in keys for s in blueprint.producers.get(k, ())} for keys in wanted)
    declared = {name: at for at, name in enumerate(blueprint.steps)}
    for names in (*makers, set(target.steps)):
        if len(names := names & on_route) > 1:
            yield sorted(names, key=declared.__getitem__)


def _place(declared: list[str], routes: _Routes, measured: Collection[str], gap: float) -> None:
    totals = routes.totals
    by_measure = iter(sorted((n for n in declared if n in measured), key=totals.__getitem__))
    order = [next(by_measure) if name in measured else name for name in declared]
    floor = -gap
    for at, name in enumerate(order):
        if name not in measured:
            ceiling = next((totals[later] for later in order[at:] if later in measured), inf)
            if not floor < totals[name] < ceiling:
                routes.move(name, (floor + ceiling) / 2 if ceiling < inf else 1.5 * floor)
        if totals[name] < floor + gap:
            routes.move(name, floor + gap)
        floor = totals[name]
