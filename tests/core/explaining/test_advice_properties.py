"""Whoever follows a piece of advice finds that the run has a plan again."""

import operator
from collections import Counter
from functools import reduce
from random import Random

from goalward import Agent, All, Platform, Status, ToolGroup, Unavailable
from tests.core.kit import aim, check, function, models, step

KINDS = models("K0 K1 K2 K3 K4")
[Out] = models("Out")
FORMS = {kind.__name__: kind for kind in (*KINDS, Out)}
CLAIMS = ["flag", "not flag", "even", "not even", "small"]


class Tangle:
    """A random agent with flags, unions, revisions and effects, and a world that can be mended."""

    def __init__(self, seed):
        self.seed, self.more_runs, self.mended, self.verdicts = seed, set(), set(), {}
        self.groups = []

    def agent(self):
        draw = Random(self.seed)
        self.inputs = [kind(n=draw.randrange(4)) for kind in KINDS[:2] if draw.random() < 0.85]
        parts = [self._step(draw, f"s{at}", 2 + at % 3) for at in range(draw.randint(3, 8))]
        parts += [self._step(draw, "mark", 3, post="flag"), self._step(draw, "end", 5)]
        for name, test in [("even", lambda n: n % 2 == 0), ("small", lambda n: n % 5 < 3)]:
            body = lambda value, name=name, test=test: self.verdicts.get(name, test(value.n))  # noqa: E731
            parts.append(check(name, [draw.choice(KINDS)], body))
        return Agent("Tangle", parts)

    def _step(self, draw, name, level, post=None):
        revises = name not in ("s0", "s1", "s2", "end") and draw.random() < 0.5
        needs = draw.sample(KINDS[:level], draw.randint(1, 2))
        gives = [Out if name == "end" else needs[0] if revises else KINDS[level]]
        if name != "end" and draw.random() < 0.3:
            gives.append(draw.choice([None, *(kind for kind in KINDS if kind not in gives)]))
        forms = [needs[0], *(draw.choice([k, k, k, k | None, All[k]]) for k in needs[1:])]
        salt, fault = draw.randrange(9), draw.choice([None] * 8 + [OSError(), Unavailable("no")])
        options = {
            "pre": draw.sample(CLAIMS, draw.random() < 0.4),
            "post": post or draw.sample(CLAIMS[:2], draw.random() < 0.15),
            "max_runs": draw.choice([1, 1, 2]) + 2 * (name in self.more_runs),
            "cost": draw.randrange(3),
            "tool_groups": ["kit"] * (draw.random() < 0.04),
        }
        undo = function(f"undo_{name}", [], None, lambda: None)
        options |= draw.choice(
            [{"read_only": True}] * 4 + [{}, {"at_most_once": True}, {"undo": undo}]
        )

        def body(first, *_):
            if fault and name not in self.mended:
                raise fault
            kind = gives[(salt + first.n) % len(gives)]
            return kind and kind(n=salt + first.n)

        return (aim if name == "end" else step)(
            name, forms, reduce(operator.or_, gives), body, **options
        )

    def follow(self, remedy):
        """Mends the world, and gives the inputs for the resume."""
        self.more_runs |= {*remedy.get("runs", ())}
        self.mended |= {*remedy.get("retry", ())}
        self.groups = [ToolGroup("kit", [])] * ("equip" in remedy)
        self.verdicts = {c.split()[-1]: " " not in c for c in remedy.get("provided", ())}
        return [FORMS[key](n=1000) for key in remedy.get("give", ())]

    def platform(self, store):
        return Platform(agents=[self.agent()], tool_groups=self.groups, store=store, concurrency=1)


async def decision_after(seed, at, store):
    """What the planner decides once one remedy is followed. With a `store`, code may change."""
    world = Tangle(seed)
    async with world.platform(store) as platform:
        run = await platform.run("Tangle", *world.inputs)
        inputs = world.follow(run.events[-1].data["remedies"][at])
        resumed = None if store else await platform.resume(run.id, *inputs)
    if store:
        async with world.platform(store) as platform:
            resumed = await platform.resume(run.id, *inputs)
    return next(
        e.data["decision"] for e in resumed.events[len(run.events) :] if e.kind == "decided"
    )


async def followed_remedies(seed, folder):
    world = Tangle(seed)
    async with world.platform(None) as platform:
        run = await platform.run("Tangle", *world.inputs)
    if run.status not in (Status.STUCK, Status.FAILED) or "can't reach" not in run.explain():
        return []
    stop = run.events[-1].data
    assert "did not choose" not in stop["explanation"], seed
    assert any(cause["is_root"] for cause in stop["causes"]) or stop["notes"], seed
    assert bool(stop["advice"]) == ("remedies" in stop), seed
    for at, remedy in enumerate(remedies := stop.get("remedies", [])):
        store = folder / f"{seed}-{at}.db" if remedy.keys() & {"runs", "equip"} else None
        assert await decision_after(seed, at, store) != "give_up", (
            f"{seed}: {remedy}\n{run.explain()}"
        )
    assert not any("forged" in remedy for remedy in remedies[:-1]), seed
    return remedies


async def test_following_any_advice_gives_a_plan(tmp_path):
    seen = Counter()
    for seed in range(60):
        seen.update(kind for remedy in await followed_remedies(seed, tmp_path) for kind in remedy)
    assert seen.keys() >= {"give", "forged", "retry", "equip", "runs", "provided"}
