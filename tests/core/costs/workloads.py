"""Seeded agents whose steps have known costs and rates, and the best for each by brute force."""

import random
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from goalward import Agent, Platform
from goalward.testing import Clock
from tests.core.kit import aim, models, step

SHAPES = ("alternatives", "routes", "stages", "shared", "misses")


class Spec(NamedTuple):
    """A step that gives its value at a `rate`, and otherwise the value `miss`, or `None`."""

    name: str
    needs: tuple[str, ...]
    gives: str
    declared: float
    seconds: float
    rate: float
    miss: str | None = None


def workload(shape, seed):
    """Steps from In to Out. One route is sure, so that every order of them gets there."""
    draw, specs = random.Random(f"{shape} {seed}"), []

    def add(needs, gives, *, sure=False, miss=None, most=8):
        rate = 1 if sure else draw.choice([0.1, 0.2, 0.3, 0.5, 0.7, 0.9])
        seconds = round(draw.uniform(0.3, most) * (3 if sure else 1), 1)
        specs.append(Spec(f"s{len(specs)}", needs, gives, draw.randint(1, 9), seconds, rate, miss))

    def alternatives(needs, gives, count):
        for at in range(count):
            add(needs, gives, sure=at == count - 1)

    if shape == "alternatives":
        alternatives(("In",), "Out", draw.randint(3, 6))
    elif shape == "routes":
        for route in "ABC":
            add(("In",), route, most=4)
            add((route,), "Out", most=4)
        add(("In",), "Out", sure=True, most=16)
    elif shape == "stages":
        alternatives(("In",), "A", 3)
        alternatives(("A",), "B", 2)
        alternatives(("B",), "Out", 3)
    elif shape == "shared":
        add(("In",), "A", sure=draw.random() < 0.5, most=4)
        for needs in ("A", "A", "A", "In", "In"):
            add((needs,), "Out")
        add(("In",), "Out", sure=True, most=16)
    else:
        add(("In",), "Out", miss="A", most=3)
        add(("A",), "Out", sure=True)
        alternatives(("In",), "Out", 3)
    return specs


def least_expected(specs):
    """The least expected seconds of any way to choose the steps one after another."""

    @cache
    def best(have, tried):
        if "Out" in have:
            return 0
        return min(
            spec.seconds
            + spec.rate * best(have | {spec.gives}, tried | {spec.name})
            + (1 - spec.rate) * best(have | {spec.miss}, tried | {spec.name})
            if spec.rate < 1
            else spec.seconds + best(have | {spec.gives}, tried | {spec.name})
            for spec in specs
            if spec.name not in tried and have >= {*spec.needs} and spec.gives not in have
        )

    return best(frozenset({"In"}), frozenset())


class Stopwatch(Clock):
    """A clock that steps move on themselves."""

    def __init__(self):
        super().__init__()
        self.seconds = 0

    def now(self):
        return super().now() + timedelta(seconds=self.seconds)


class World:
    """An agent for some specs. `succeeds` says how each step turns out."""

    def __init__(self, specs):
        names = sorted({name for spec in specs for name in (*spec.needs, spec.gives)})
        self.types = dict(zip(names, models(" ".join(names)), strict=True))
        self.specs, self.clock, self.succeeds = specs, Stopwatch(), None
        steps = [*map(self._step, specs), aim("finish", [self.types["Out"]], int)]
        self.agent = Agent("Workload", steps, read_only=True)

    def _step(self, spec):
        gives, miss = self.types[spec.gives], self.types.get(spec.miss)

        def body(*_):
            self.clock.seconds += spec.seconds
            return gives() if self.succeeds(spec) else miss and miss()

        needs = [self.types[name] for name in spec.needs]
        return step(spec.name, needs, gives | miss, body, cost=spec.declared)

    def known_costs(self):
        """A costs file with the true figures."""
        lines = ["[Workload]", 'unit = "seconds"', "[Workload.steps]"]
        for spec in self.specs:
            rates = f"{spec.gives} = {spec.rate}, {spec.miss} = {1 - spec.rate:.3f}"
            figures = f"runs = 1000, cost = {spec.seconds}, rates = {{ {rates} }}"
            lines.append(f"{spec.name} = {{ {figures} }}")
        return "\n".join([*lines, "finish = { runs = 1000, cost = 0, rates = { int = 1 } }"])

    async def measured_costs(self, runs, seed):
        """The file that `tune` writes, once each step has had some runs."""
        draw = random.Random(seed)
        async with Platform(clock=self.clock, settings={"runs_in_memory": 10**6}) as platform:
            for wanted in self.specs:
                # It runs with no rival, so that even a last resort has its share of runs.
                alone = [self._step(wanted), aim("finish", [self.types[wanted.gives]], int)]
                agent = Agent("Workload", alone, read_only=True)
                self.succeeds = lambda spec: draw.random() < spec.rate
                for _ in range(runs):
                    await platform.run(agent, *(self.types[name]() for name in wanted.needs))
            return (await platform.tune(self.agent, "seconds", limit=None)).to_toml()

    async def expected(self, costs=None):
        """The exact mean of real runs: one for each way that the steps can turn out."""
        total, pending = 0, [({}, 1)]
        async with Platform(clock=self.clock, settings={"costs": costs and str(costs)}) as platform:
            while pending:
                total += await self._one_way(platform, pending, *pending.pop())
        return total

    async def _one_way(self, platform, pending, fixed, chance):
        def succeeds(spec):
            nonlocal chance
            if spec.name not in fixed and spec.rate < 1:
                pending.append((fixed | {spec.name: False}, chance * (1 - spec.rate)))
                fixed[spec.name], chance = True, chance * spec.rate
            return fixed.get(spec.name, True)

        self.succeeds, began = succeeds, self.clock.seconds
        assert (await platform.run(self.agent, self.types["In"]())).result == 0
        return chance * (self.clock.seconds - began)
