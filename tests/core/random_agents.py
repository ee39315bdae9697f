"""Seeded random agents, whose actions check for themselves that they were entitled to start."""

import asyncio
import operator
from dataclasses import dataclass, field
from functools import reduce
from random import Random

from goalward import Agent, All
from tests.core.kit import aim, check, models, step

KINDS = models("K0 K1 K2 K3 K4 K5")
[Goal] = models("Goal")


@dataclass
class Spec:
    """What an action was declared with, for a test to hold the journal against."""

    needs: list
    pre: list
    post: list
    max_runs: int
    cost: int


@dataclass
class RandomAgent:
    """With `certain`, each action has one outcome: no unions, `None`, conditions or failures."""

    seed: int
    certain: bool = False
    loops: bool = True
    specs: dict = field(default_factory=dict)

    def __post_init__(self):
        rng = Random(self.seed)
        self.inputs = [kind(n=rng.randrange(4)) for kind in KINDS[: rng.randint(1, 2)]]
        self.tested = rng.choice(KINDS)
        self.claims = ["flag", "not flag"] + ["even", "not even"] * (not self.certain)
        self.functions = [self._step(rng, f"s{n}") for n in range(rng.randint(3, 8))]
        self.functions += [
            self._step(rng, f"goal{n}", is_goal=True) for n in range(rng.randint(1, 2))
        ]
        self.functions.append(self._step(rng, "raise_flag", post=["flag"]))
        self.functions.append(check("even", [self.tested], lambda value: value.n % 2 == 0))

    def agent(self, **options):
        return Agent(f"random{self.seed}", self.functions, **options)

    def _step(self, rng, name, *, is_goal=False, post=None):
        level = len(KINDS) if is_goal else rng.randrange(1, len(KINDS))
        pool = KINDS if self.loops and rng.random() < 0.3 else KINDS[:level]
        needs = rng.sample(pool, min(len(pool), rng.randint(is_goal, 2)))
        forms = [
            rng.choice([kind] * 8 + [kind | None] + [All[kind]] * self.loops) for kind in needs
        ]
        gives = [Goal] if is_goal else [KINDS[level]]
        if not self.certain and rng.random() < 0.3:
            gives.append(rng.choice([None, *[k for k in KINDS if k not in gives and not is_goal]]))
        pre = rng.sample(self.claims, 1) if rng.random() < 0.25 else []
        post = post or (rng.sample(self.claims, 1) if rng.random() < 0.15 else [])
        spec = self.specs[name] = Spec(forms, pre, post, rng.choice([1, 1, 2, 3]), rng.randrange(4))
        salt, fails, ticks = (
            rng.randrange(100),
            not self.certain and rng.random() < 0.1,
            rng.randrange(3),
        )

        async def body(*given):
            for _ in range(ticks):
                await asyncio.sleep(0)
            if fails:
                raise OSError(name)
            values = [
                v for each in given if each for v in (each if isinstance(each, list) else [each])
            ]
            n = salt + sum(value.n for value in values)
            kind = gives[n % len(gives)]
            return kind and kind(n=n)

        options = {"pre": pre, "post": post, "max_runs": spec.max_runs, "cost": spec.cost}
        return (aim if is_goal else step)(name, forms, reduce(operator.or_, gives), body, **options)
