"""Random agents with effects, and a fault at each step in turn, held against a ledger.

Each value names the executions that it was made from, so the ledger needs nothing of the journal.
"""

import asyncio
import os
from dataclasses import dataclass, field
from random import Random

import pytest
from pydantic import create_model

from goalward import Agent, Platform, Status, Subagent
from goalward.planning import Finish, GiveUp, Start, Wait
from goalward.testing import ScriptedModel
from goalward_supervisor import Supervisor
from tests.core.kit import aim, step

KINDS = [create_model(f"K{level}", made_from=(frozenset[str], frozenset())) for level in range(5)]
EFFECTS = {
    "read-only": {"read_only": True},
    "plain": {},
    "once": {"at_most_once": True},
    "gated": {"confirm": "Go?"},
    "gated, or else": {"confirm": "Go?", "on_decline": "reroute"},
}
SEEDS = int(os.environ.get("EFFECT_SEEDS", "8"))
GUARDED = ("once", "gated", "gated, or else")


@dataclass
class World:
    """An agent whose steps each lead from lower kinds to a higher one, and what they have done."""

    seed: int
    faulty: str = ""
    fault: str = ""
    ledger: list = field(default_factory=list)

    def __post_init__(self):
        dice, self.effect, self.level, self.steps, self.subagents = (
            Random(self.seed),
            {},
            {},
            [],
            [],
        )
        levels = [*range(1, len(KINDS)), *(dice.randrange(1, len(KINDS)) for _ in range(4))]
        for number, level in enumerate(levels):
            name, effect = f"s{number}", dice.choice(list(EFFECTS))
            self.effect[name], self.level[name] = effect, level
            needs = dice.sample(KINDS[:level], min(level, dice.choice([1, 1, 2])))
            cost = dice.randrange(4)
            timeout = 0.02 if (name, "timeout") == (self.faulty, self.fault) else None
            own, outer = {**EFFECTS[effect], "timeout": timeout}, {"cost": cost, "value": 3}
            made = KINDS[level] | None, self._body(name, KINDS[level])
            if dice.random() < 0.25:
                child = Agent(f"child_{name}", [aim(name, needs, *made, **own)])
                rerouting = {"on_decline": own.get("on_decline", "stop")}
                self.subagents.append(Subagent(child, name=name, **outer, **rerouting))
            else:
                self.steps.append(step(name, needs, *made, **own, **outer))
        self.steps.append(aim("end", [KINDS[-1]], list[str], lambda last: sorted(last.made_from)))

    @property
    def functions(self):
        return [*self.steps, *(subagent.agent.functions[0] for subagent in self.subagents)]

    def agent(self, planner):
        return Agent("Random", self.steps, subagents=self.subagents, planner=planner)

    def _body(self, name, kind):
        async def body(*inputs):
            fault = self.fault if name == self.faulty else ""
            if fault == "None":
                return None
            self.ledger.append(("began", name))
            await asyncio.sleep(60 if fault == "timeout" else 0)
            if fault == "raise":
                raise OSError(name)
            self.ledger.append(("ended", name))
            return kind(made_from=frozenset({name}).union(*(each.made_from for each in inputs)))

        return body


class Whim(ScriptedModel):
    """A supervisor's model that names steps at random, whether or not they can start."""

    def _generate(self, messages, *args, **kwargs):
        dice = Random(str(messages[-1].content))
        offered = [
            n for n in (*(f"s{n}" for n in range(8)), "end") if f"- {n}" in messages[-1].content
        ]
        names = dice.sample(offered, min(len(offered), dice.choice([1, 1, 2])))
        choice = {"steps": [{"name": name} for name in names], "reason": "a whim"}
        return ScriptedModel(choice)._generate(messages, *args, **kwargs)


class Reckless:
    """Starts all that can start, and finishes as soon as it may."""

    needs_goals = True

    async def decide(self, situation):
        if situation.reached:
            return Finish()
        if names := [each.name for each in situation.runnable]:
            return Start(names[::-1])
        return Wait() if situation.running else GiveUp()


async def play(platform, world, planner):
    """The run's end, and the steps that were approved, each as often as it was."""
    run, approved = await platform.run(world.agent(planner), KINDS[0]()), []
    while run.questions:
        question = run.questions[0]
        asked = next(e for e in run.events if e.data.get("question") == question.id)
        name = asked.data["scope"].partition("#")[0]
        is_refused = (name, "refusal") == (world.faulty, world.fault)
        approved += [name] * (not is_refused)
        run = await platform.answer(question.id, not is_refused)
    return run, approved


@pytest.mark.parametrize("planner", ["goap", "hybrid", "utility", "supervisor", "reckless"])
@pytest.mark.parametrize(
    "seeds", [range(first, first + 4) for first in range(0, SEEDS, 4)], ids=str
)
async def test_no_effect_is_replaced_abandoned_or_unapproved(planner, seeds):
    planner = {"supervisor": Supervisor(model=Whim()), "reckless": Reckless()}.get(planner, planner)
    faults = [
        (f"s{n}", fault) for n in range(8) for fault in ("raise", "timeout", "None", "refusal")
    ]
    ends = set()
    async with Platform(settings={"backoff": 0}) as platform:
        for world in (World(seed, *fault) for seed in seeds for fault in faults):
            run, approved = await play(platform, world, planner)
            hold_against_the_ledger(world, run, approved)
            ends.add(run.status)
    assert len(ends) > 1


def hold_against_the_ledger(world, run, approved):
    ledger, effect = world.ledger, world.effect
    shape = [(f.__name__, effect.get(f.__name__), str(f.__signature__)) for f in world.functions]
    story = "\n".join(map(str, [world, *shape, run.explain()]))
    began = [name for what, name in ledger if what == "began"]
    ended = [name for what, name in ledger if what == "ended"]
    assert "planner_failed" not in [event.kind for event in run.events], story
    for name in (name for name in began if effect[name].startswith("gated")):
        assert began.count(name) <= approved.count(name), story
    failures = (e for e in run.events if e.kind == "step_failed" and e.data["status"] == "failed")
    for failed_at, name in ((event.seq, event.data["step"]) for event in failures):
        if name not in began or effect[name] == "read-only":
            continue
        assert run.status is not Status.COMPLETED, story
        later = [
            e.data["step"]
            for e in run.events[failed_at:]
            if e.kind == "step_started" and len(e.path) == 1
        ]
        assert all(world.level.get(other) != world.level[name] for other in later), story
    for name in (
        name for name in ended if effect[name] in GUARDED and leads_to_the_goal(world, name)
    ):
        assert run.status is not Status.COMPLETED or name in run.result, story
        after = ledger[ledger.index(("ended", name)) :]
        # What was started side by side with it is the planner's own choice.
        ended_at = next(
            e.seq for e in run.events if e.kind == "step_finished" and e.data["step"] == name
        )
        asked = {
            e.data["step"]
            for e in run.events[ended_at:]
            if e.kind == "step_started" and len(e.path) == 1
        }
        rivals = [other for what, other in after if what == "began" and other in asked]
        assert all(world.level[other] != world.level[name] for other in rivals), story


def leads_to_the_goal(world, name):
    reached = {KINDS[world.level[name]]}
    for function in sorted(world.functions, key=lambda each: world.level.get(each.__name__, 9)):
        needs = {parameter.annotation for parameter in function.__signature__.parameters.values()}
        if needs & reached and function.__name__ != "end":
            reached.add(KINDS[world.level[function.__name__]])
    return KINDS[-1] in reached
