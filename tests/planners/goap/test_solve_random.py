"""The search against brute force."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalward import NoPlan
from goalward.planning import Operator, Problem
from goalward_goap import solve
from goalward_goap._search import conflicts, ordering, set_search, task
from tests.planners.goap import tasks
from tests.planners.goap.brute_force import best_places, replay

COSTS = [0, 0, 1e-9, 0.1, 0.2, 0.3, 1]


def facts(least, most):
    return st.frozensets(st.sampled_from("abcdefg"), min_size=least, max_size=most)


def problems(most_removed):
    rare = st.just(frozenset()) | facts(0, most_removed)
    names, costs = st.sampled_from("xyz"), st.sampled_from(COSTS)
    operator = st.builds(Operator, names, facts(0, 2), facts(1, 2), costs, rare, rare)
    return st.builds(Problem, st.lists(operator, min_size=4, max_size=12), facts(0, 2), facts(1, 4))


def agent_like(seed):
    """Steps that mostly lead forwards, with unions, and some removed and forbidden facts."""
    random, names, steps = Random(seed), [f"f{at}" for at in range(9)], []

    def some(facts, least=1):
        return random.sample(facts, min(len(facts), random.randint(least, 2)))

    for at in range(random.randint(6, 14)):
        middle, cost = random.randrange(1, len(names)), random.choice(COSTS)
        needs, adds = some(names[max(0, middle - 3) : middle], 0), some(names[middle : middle + 3])
        removes, forbids = (some(names) if random.random() < odds else [] for odds in (0.3, 0.1))
        plain = [Operator(f"a{at}", needs, adds, cost, removes, forbids)]
        steps += tasks.either(f"a{at}", needs, adds, cost) if random.random() < 0.2 else plain
    return Problem(steps, names[:2], random.sample(names, 3))


def solved_and_expected(problem):
    """The places of the operators in our plan and in brute force's. Empty if neither has one."""
    expected = best_places(problem)
    if expected is None:
        with pytest.raises(NoPlan):
            solve(problem)
        return [], []
    plan = solve(problem)
    replay(plan, problem)
    assert plan.optimal
    place = {id(operator): at for at, operator in enumerate(problem.operators)}
    return [place[id(operator)] for operator in plan.operators], expected


def check(problem):
    found, expected = solved_and_expected(problem)
    assert sorted(found) == sorted(expected)
    assert found <= expected


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(problems(most_removed=0))
def test_where_nothing_is_removed(problem):
    check(problem)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(problems(most_removed=2))
def test_with_removed_and_forbidden_facts(problem):
    check(problem)


def test_tasks_like_those_of_agents():
    for seed in range(600):
        check(agent_like(seed))


@pytest.mark.parametrize("seed", range(5))
def test_ties_among_forty_free_steps(seed):
    check(tasks.tangle(40, seed, price=lambda random: 0))


@pytest.mark.parametrize("seed", range(5))
def test_sessions(seed):
    check(tasks.sessions(7, seed))


# The tests below send small tasks down the paths meant for ones too large for brute force.


def test_deciding_on_delicate_steps(monkeypatch):
    monkeypatch.setattr(conflicts, "_FEW", 0)
    for seed in range(600):
        check(agent_like(seed))


def test_the_thorough_kind_of_search(monkeypatch):
    monkeypatch.setattr(set_search, "_FIRST_TRY", 0)
    for seed in range(10):
        check(tasks.tangle(36, seed))


def test_giving_up_on_the_most_declared_order(monkeypatch):
    monkeypatch.setattr(ordering, "_TRIES", 0)
    monkeypatch.setattr(ordering, "_TRIES_PER_STEP", 0)
    for seed in range(300):
        found, expected = solved_and_expected(agent_like(seed))
        assert sorted(found) == sorted(expected)


def test_cost_and_length_stay_exact_without_exact_ties(monkeypatch):
    monkeypatch.setattr(task, "MOST_STEPS_FOR_EXACT_TIES", 0)
    for problem in map(agent_like, range(600)):
        found, expected = solved_and_expected(problem)
        costs = [sum(problem.operators[at].cost for at in plan) for plan in (found, expected)]
        assert (round(costs[0], 9), len(found)) == (round(costs[1], 9), len(expected))
