"""The limit of effort, HiGHS, and getting the same plan every time."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from goalward import NoPlan, SearchLimit
from goalward_goap import solve
from goalward_goap._search import effort, milp, set_search
from tests.planners.goap import tasks
from tests.planners.goap.brute_force import replay

PRICES = {
    "tenths": lambda random: random.randint(1, 20) / 10,
    "free": lambda random: 0,
    "nine decimals": lambda random: random.random(),
    "nearly equal": lambda random: 1 + random.randint(0, 3) * 1e-9,
}


def output_of(code, hash_seed=0):
    imports = "import sys; from goalward_goap import solve; from tests.planners.goap import tasks"
    return subprocess.check_output(
        [sys.executable, "-c", f"{imports}\n{code}"],
        cwd=Path(__file__).parents[3],
        env={**os.environ, "PYTHONHASHSEED": str(hash_seed)},
        text=True,
    )


@pytest.fixture
def no_effort_for_proofs(monkeypatch):
    monkeypatch.setattr(effort, "_TO_PROVE", 0)
    monkeypatch.setattr(effort, "_PER_STEP", 0)


def test_a_plan_too_long_to_find_is_a_limit_and_not_a_dead_end():
    with pytest.raises(SearchLimit, match=r"may still exist: pass exact=True"):
        solve(tasks.counter(30))


@pytest.mark.usefixtures("no_effort_for_proofs")
@pytest.mark.parametrize("problem", [tasks.catalogue(300, 1), tasks.sessions(12, 1)])
def test_the_limit_gives_a_plan_that_works_and_exact_lifts_it(problem):
    limited, exact = solve(problem), solve(problem, exact=True)
    replay(limited, problem)
    assert (limited.optimal, exact.optimal) == (False, True)
    assert limited.cost >= exact.cost


@pytest.mark.usefixtures("no_effort_for_proofs")
def test_a_dead_end_can_still_be_proved_past_the_limit():
    with pytest.raises(NoPlan):
        solve(tasks.extended(tasks.sessions(3, 1), [], ["in_crm", "in_erp"]))


@pytest.mark.parametrize("price", PRICES.values(), ids=PRICES)
@pytest.mark.parametrize("family", [tasks.catalogue, tasks.tangle])
def test_highs_agrees_with_the_search(family, price, monkeypatch, capfd):
    problem, rounds, next_plan = family(150, 7, price), [], milp.Program.next_plan
    expected = solve(problem, exact=True)
    # With no work allowed to the search, only HiGHS can finish.
    monkeypatch.setattr(set_search, "_FIRST_TRY", 0)
    monkeypatch.setattr(set_search, "_PATIENCE", 0)
    monkeypatch.setattr(milp.Program, "next_plan", lambda self: rounds.append(1) or next_plan(self))
    plan = solve(problem, exact=True)
    replay(plan, problem)
    assert rounds
    assert (plan.cost, len(plan.actions)) == (expected.cost, len(expected.actions))
    assert plan.optimal
    assert capfd.readouterr() == ("", "")


def test_easy_tasks_do_not_import_highs():
    code = "solve(tasks.catalogue(120, 1), exact=True); print('highspy' in sys.modules)"
    assert output_of(code).strip() == "False"


def test_the_plan_does_not_depend_on_how_strings_hash():
    code = """
free = lambda random: 0
for task in tasks.services(300, 1), tasks.tangle(150, 3, free), tasks.sessions(12, 1):
    print(solve(task))
"""
    assert len({output_of(code, hash_seed) for hash_seed in (0, 1, 2)}) == 1


def test_threads_share_nothing():
    problems = [tasks.catalogue(120, seed) for seed in range(4)] * 2
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(solve, problems)) == list(map(solve, problems))
