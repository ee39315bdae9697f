"""The search against brute force, on the problems that conditions and revisions really give."""

import pytest

from goalward import NoPlan, Platform, SearchLimit
from goalward.planning import find_plan
from goalward_goap import Goap, solve
from goalward_goap._search import strategy
from tests.core.random_agents import RandomAgent
from tests.planners import shapes
from tests.planners.goap import tasks
from tests.planners.goap.brute_force import best_places, replay
from tests.planners.goap.test_solve_random import agent_like


class Watching:
    """GOAP, which keeps the problem at every point of a run."""

    needs_goals = True

    def __init__(self):
        self.problems = {}

    async def decide(self, situation):
        self.problems[situation.problem()] = None
        return await Goap().decide(situation)


def check(problem):
    """Gives whether there is a plan."""
    if (places := best_places(problem)) is None:
        for search in (solve, find_plan):
            with pytest.raises(NoPlan):
                search(problem)
        return False
    plan, least = solve(problem), sum(problem.operators[place].cost for place in places)
    replay(plan, problem)
    assert (plan.optimal, plan.cost, len(plan.actions)) == (True, round(least, 9), len(places))
    replay(find_plan(problem), problem)
    return True


async def test_random_agents_at_each_decision():
    planner = Watching()
    async with Platform() as platform:
        for made in map(RandomAgent, range(50)):
            await platform.run(made.agent(read_only=True), *made.inputs, planner=planner)
    solvable = [problem for problem in planner.problems if check(problem)]
    operators = [operator for problem in solvable for operator in problem.operators]
    assert any("even is true" in operator.guesses for operator in operators)
    assert any("(from " in fact for operator in operators for fact in operator.removes)


@pytest.mark.parametrize("few_revisers", [0, 8])
async def test_editors_at_each_decision(few_revisers, monkeypatch):
    monkeypatch.setattr(strategy, "_FEW_REVISERS", few_revisers)
    planner = Watching()
    async with Platform() as platform:
        for seed in range(3):
            await platform.run(*shapes.editor(4, faults=1 + seed, seed=seed), planner=planner)
    assert sum(map(check, planner.problems)) > 20


def test_the_bound_for_many_revisers_on_random_tasks(monkeypatch):
    monkeypatch.setattr(strategy, "_FEW_REVISERS", 0)
    assert sum(check(agent_like(seed)) for seed in range(200)) > 50


def test_finding_a_plan_has_a_limit_too():
    with pytest.raises(SearchLimit):
        find_plan(tasks.counter(30), effort=1000)
