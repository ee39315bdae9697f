"""Honest planners pass the contract, and each kind of dishonest one is told what it broke."""

import asyncio
import random
import threading

import pytest

from goalward import NoPlan, NotFound, hookimpl
from goalward.planning import Finish, GiveUp, Plan, Start, Wait
from goalward.testing import check_planner
from goalward_goap import Goap


class Alphabetical:
    needs_goals = False

    async def decide(self, situation):
        if situation.running:
            return Wait()
        names = sorted(step.name for step in situation.runnable)
        return Start(names[:1], reason="first by name") if names else Finish()


class AllAtOnce(Alphabetical):
    async def decide(self, situation):
        if names := [step.name for step in situation.runnable]:
            return Start(names, reason="it can run", memo=(situation.memo or 0) + 1)
        return Wait() if situation.running else Finish()


class ByLot(Alphabetical):
    lots = random.Random(0)

    async def decide(self, situation):
        if situation.reached or not situation.runnable:
            return Finish()
        return Start([self.lots.choice(situation.runnable).name], reason="drawn by lot")


def deciding(decide):
    """Alphabetical, except where `decide` has a decision."""

    class Broken(Alphabetical):
        async def decide(self, situation):
            return decide(situation) or await super().decide(situation)

    return Broken()


def planning(change):
    class Broken(Alphabetical):
        async def plan(self, situation):
            return change(await Goap().plan(situation))

    return Broken()


class Remembers(Alphabetical):
    def __init__(self):
        self.started = set()

    async def decide(self, situation):
        names = [step.name for step in situation.runnable if step.name not in self.started]
        self.started.update(names[:1])
        return Start(names[:1], reason="not yet tried") if names else Finish()


class RemembersOneRun(Remembers):
    async def decide(self, situation):
        if not situation.history:
            self.started.clear()
        return await super().decide(situation)


class Hopeful(Alphabetical):
    async def plan(self, situation):
        try:
            return await Goap().plan(situation)
        except NoPlan:
            return Plan([])


class Synchronous:
    def decide(self, situation):
        return Finish()


def complaint(planner, **options):
    with pytest.raises(AssertionError) as raised:
        check_planner(planner, **options)
    return str(raised.value)


def broken_clauses(planner, **options):
    return [line for line in complaint(planner, **options).splitlines() if line.startswith("- ")]


@pytest.mark.parametrize("planner", ["goap", Alphabetical, AllAtOnce(), ByLot()])
def test_honest_planners_pass(planner):
    assert check_planner(planner) is None


async def test_a_plugins_planner_is_found_by_name_from_an_async_test():
    class Plugin:
        @hookimpl
        def goalward_planners(self):
            return {"abc": Alphabetical}

    assert check_planner("abc", plugins=[Plugin()]) is None
    with pytest.raises(NotFound, match="no planner named abc"):
        check_planner("abc")


@pytest.mark.parametrize(
    ("planner", "clause"),
    [
        (Synchronous(), "Planner protocol"),
        (deciding(lambda s: Start([s.steps[-1].name], reason="last")), "legal"),
        (deciding(lambda s: Wait()), "legal"),
        (deciding(lambda s: s.runnable and Start([s.runnable[0].name], memo=object())), "legal"),
        (deciding(lambda s: [each.value.item for each in s.history] and None), "legal"),
        (deciding(lambda s: 1 / (s.slots - 1) and None), "legal"),
        (deciding(lambda s: GiveUp("too hard")), "nothing goes wrong"),
        (deciding(lambda s: not s.runnable and Finish(result="done")), "short of its goal"),
        (deciding(lambda s: s.runnable and Start([s.runnable[0].name])), "says why"),
        (RemembersOneRun(), "no state"),
        (planning(lambda p: Plan(p.actions[::-1], p.cost)), "Its plan"),
        (planning(lambda p: Plan(p.actions[:-1], p.cost)), "Its plan"),
        (planning(lambda p: Plan(p.actions, 0)), "Its plan"),
        (planning(lambda p: Plan(p.actions, p.cost, after=[[]] * len(p.actions))), "Its plan"),
        (planning(lambda p: Plan(p.actions, p.cost, after=[[9]] * len(p.actions))), "Its plan"),
        (planning(lambda p: p.actions), "Its plan"),
        (Hopeful(), "Its plan"),
    ],
)
def test_a_fault_breaks_its_own_clause_and_no_other(planner, clause):
    [broken] = broken_clauses(planner)

    assert clause in broken


def test_the_error_lists_each_clause_with_its_cases_and_cure():
    text = complaint(Remembers())

    assert text.startswith("The planner Remembers breaks its contract.")
    assert "a second run of one agent: STUCK after no step" in text
    assert "read situation.memo" in text
    assert "- It completes a run in which nothing goes wrong." in text


@pytest.mark.parametrize("blocks_the_loop", [False, True])
def test_a_planner_that_never_answers_does_not_hang_the_test(blocks_the_loop):
    released = threading.Event()

    class Silent(Alphabetical):
        async def decide(self, situation):
            if blocks_the_loop:
                released.wait()
            await asyncio.Event().wait()

    try:
        assert broken_clauses(Silent(), timeout=0.2) == ["- Every run ends."]
    finally:
        released.set()


def test_the_settings_models_and_budget_play_no_part(monkeypatch):
    made = []

    class Asking(Alphabetical):
        async def decide(self, situation):
            try:
                await situation.ai.text("Which step?")
            except Exception as error:
                made.append(str(error))
            return await super().decide(situation)

    monkeypatch.setenv("GOALWARD_MODELS__DEFAULT", "absent:model")
    monkeypatch.setenv("GOALWARD_BUDGET__ACTIONS", "1")
    check_planner(Asking())

    assert made
    assert all("The script has no reply" in error for error in made)
