"""Random agents with undoable steps, and a fault at each step in turn, held against a ledger."""

import asyncio
from random import Random

import pytest

from goalward import Agent, Platform, Status, Subagent
from goalward_supervisor import Supervisor
from tests.core.kernel.test_effect_properties import KINDS, SEEDS, Reckless, Whim
from tests.core.kit import aim, function, step


class World:
    """Each step leads from lower kinds to a higher one. A value names what it was made from."""

    def __init__(self, seed, faulty, fault):
        self.case, self.faulty, self.fault = (seed, faulty, fault), faulty, fault
        self.in_effect, self.paid_with, self.steps, self.subagents = {}, set(), [], []
        self.undoable, self.paid, self.undone_too_soon, dice = set(), set(), [], Random(seed)
        levels = [*range(1, len(KINDS)), *(dice.randrange(1, len(KINDS)) for _ in range(4))]
        signatures = []
        for number, level in enumerate(levels):
            name, kind = f"s{number}", KINDS[level]
            effect = dice.choice(["undo", "undo", "undo", "read_only", "at_most_once"])
            own = {effect: True}
            if effect == "undo":
                self.undoable.add(name)
                own = {
                    "undo": function("undo", [kind], None, lambda _, name=name: self._undo(name))
                }
            needs = dice.sample(KINDS[:level], min(level, dice.choice([1, 1, 2])))
            signatures.append((level, name, needs))
            made, outer = (
                (kind | None, self._body(name, kind, effect)),
                {"cost": dice.randrange(4), "value": 4},
            )
            if dice.random() < 0.25:
                child = Agent(f"child_{name}", [aim(name, needs, *made, **own)])
                self.subagents.append(Subagent(child, name=name, **outer))
            else:
                self.steps.append(step(name, needs, *made, **own, **outer))
        self.steps.append(aim("end", [KINDS[-1]], list[str], lambda last: sorted(last.made_from)))

        # A step that leads to no goal is a planner's own choice, and no route replaces it.
        wanted = {KINDS[-1]}
        for level, _, needs in sorted(signatures, reverse=True):
            wanted.update(needs if KINDS[level] in wanted else ())
        self.aside = {name for level, name, _ in signatures if KINDS[level] not in wanted}

    def _body(self, name, kind, effect):
        async def body(*inputs):
            await asyncio.sleep(0)
            if name == self.faulty:
                return None if self.fault == "None" else 1 / 0
            used = frozenset().union(*(each.made_from for each in inputs))
            assert used & self.undoable <= self.in_effect.keys(), "it was given an undone result"
            if effect == "undo":
                self.in_effect[name] = used
            if effect == "at_most_once":
                self.paid.add(name)
                self.paid_with |= used & self.undoable
            return kind(made_from=used | {name})

        return body

    def _undo(self, name):
        del self.in_effect[name]
        self.undone_too_soon += [name for used in self.in_effect.values() if name in used]


@pytest.mark.parametrize("planner", ["goap", "hybrid", "utility", "supervisor", "reckless"])
async def test_what_is_in_effect_at_the_end_is_what_is_used(planner):
    planner = {"supervisor": Supervisor(model=Whim()), "reckless": Reckless()}.get(planner, planner)
    faults = [(f"s{n}", fault) for n in range(8) for fault in ("raise", "None")]
    undone = 0
    async with Platform() as platform:
        for world in (World(seed, *fault) for seed in range(SEEDS) for fault in faults):
            agent = Agent("Random", world.steps, subagents=world.subagents, planner=planner)
            run = await platform.run(agent, KINDS[0]())
            run = run if run.status is Status.COMPLETED else await platform.cancel(run.id)
            story, undone = f"{world.case}\n{run.explain()}", undone + len(run.undone)
            assert "undone result" not in story, story
            assert not world.undone_too_soon, story
            if run.status is Status.COMPLETED:
                assert world.undoable.intersection(run.result) <= world.in_effect.keys(), story
                world.paid_with |= {*run.result, *world.aside}
            assert world.in_effect.keys() <= world.paid_with, story
    assert undone > SEEDS // 2
