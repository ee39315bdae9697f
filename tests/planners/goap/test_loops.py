"""Loops as people write them, and revisions that must not run on a hope."""

import pytest

import goalward
from goalward import Agent, Platform, Status
from goalward_goap._search import effort
from tests.core.kit import aim, check, data_of, models, step
from tests.planners import shapes

Page, Saved, Filed, Order, Note = models("Page Saved Filed Order Note")
IS_LAST = check("is_last", [Page], lambda page: page.n == 3)
CLOSE = aim("close", [Page], int, lambda page: page.n, pre="is_last")


def passing(name, given, made, by=0, **options):
    options = {"max_runs": 9, **options}
    return step(name, [given], made, lambda value: made(n=value.n + by), **options)


def reader(*steps):
    return Agent("Reader", [IS_LAST, *steps, CLOSE])


SAVE = passing("save", Page, Saved, pre="not is_last")
LOOPS = {
    "two types": [SAVE, passing("turn", Saved, Page, 1)],
    "three types": [SAVE, passing("file", Saved, Filed), passing("turn", Filed, Page, 1)],
    "a flag": [
        step("save", [Page], None, pre="not is_last", post="saved", max_runs=9),
        passing("turn", Page, Page, 1, pre="saved"),
    ],
}


@pytest.mark.parametrize("steps", LOOPS.values(), ids=LOOPS)
def test_a_loop_that_its_first_step_guards(steps):
    run = goalward.run(reader(*steps), Page())
    assert (run.result, run.actions.count("save"), run.actions.count("turn")) == (3, 3, 3)
    assert [f for f in Platform().check(reader(*steps)) if f.level != "info"] == []


@pytest.mark.parametrize(
    "steps",
    [
        [passing("cancel", Order, Order, max_runs=1)],
        [passing("cancel", Order, Order)],
        [
            passing("remind", Order, Note, pre="not paid"),
            passing("cancel", Note, Order, max_runs=1),
        ],
    ],
)
def test_a_revision_never_runs_in_the_hope_of_a_condition(steps):
    paid = check("paid", [Order], lambda order: order.n > 0)
    run = goalward.run(
        Agent("Shop", [paid, *steps, aim("ship", [Order], int, pre="paid")]), Order()
    )
    assert (run.status, run.actions) == (Status.STUCK, [])


def test_a_loop_that_nothing_guards_is_told_what_it_lacks():
    agent = reader(passing("turn", Page, Page, 1))
    cure = 'is never run to change that. If it is meant to, give it pre="not is_last".'
    assert cure in goalward.run(agent, Page()).explain()
    assert any(cure in finding.message for finding in Platform().check(agent))


@pytest.mark.parametrize("limit", [1, 2])
def test_the_limit_that_stops_a_loop_comes_first(limit):
    run = goalward.run(reader(SAVE, passing("turn", Saved, Page, 1, max_runs=limit)), Page())
    stop = run.events[-1].data
    assert stop["headline"].endswith(f"Its loop is stopped by the max_runs of turn ({limit}).")
    assert stop["advice"][0] == "Raise the max_runs of turn, and resume the run."


@pytest.mark.parametrize("seed", [0, 2])
def test_twenty_checks_on_one_text(seed):
    run = goalward.run(*shapes.editor(20, seed=seed))
    assert (run.result, sum(name.startswith("fix") for name in run.actions)) == (0, 3)


def test_the_limit_costs_the_proof_and_never_the_run(monkeypatch):
    for allowance in ("_TO_PROVE", "_PER_STEP", "_TO_FIND", "_TO_IMPROVE"):
        monkeypatch.setattr(effort, allowance, 0)
    run = goalward.run(*shapes.editor(7, faults=2))
    assert run.result == 0
    assert not all(d["plan"]["optimal"] for d in data_of(run, "decided") if "plan" in d)


def test_many_checks_of_which_one_cannot_be_repeated_are_a_dead_end():
    agent, text = shapes.editor(30, faults=2, reviews=2)
    run = goalward.run(agent, text)
    assert run.status is Status.STUCK
    assert "stopped by the max_runs of review0 (2)" in run.explain()
