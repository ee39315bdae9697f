"""Planning by a costs file."""

import itertools

import pytest

from goalward import Agent, GoalwardError, Platform, Status
from goalward._journal.events import event_to_json
from goalward.testing import assert_replays
from tests.core.costs.workloads import SHAPES, Spec, World, least_expected, workload
from tests.core.kit import aim, check, data_of, models, raises, step

In, A, B, Out = models("In A B Out")
END = aim("end", [A], Out)


def written(folder, agent="a", **steps):
    """Settings with a file in which each step has a cost, and a rate for its one type."""
    lines = [f"[{agent}]", 'unit = "usd"', f"[{agent}.steps]"]
    for name, (cost, rate, *kind) in steps.items():
        rates = f"{kind[0] if kind else 'A'} = {rate}, None = {1 - rate}"
        lines.append(f"{name} = {{ runs = 100, cost = {cost}, rates = {{ {rates} }} }}")
    (folder / "costs.toml").write_text("\n".join(lines))
    return {"costs": str(folder / "costs.toml")}


def missing(name, cost, **options):
    return step(name, [In], A | None, lambda _: None, cost=cost, **options)


async def order_of(steps, settings, **options):
    async with Platform(settings=settings) as platform:
        return (await platform.run(Agent("a", steps, **options), In())).actions


@pytest.mark.parametrize("shape", SHAPES)
async def test_tuned_plans_are_as_cheap_as_brute_force_finds(shape, tmp_path):
    for seed in range(3):
        world = World(specs := workload(shape, seed))
        (tmp_path / "costs.toml").write_text(world.known_costs())
        assert await world.expected(tmp_path / "costs.toml") <= 1.05 * least_expected(specs)


async def test_the_expected_saving_is_the_one_that_runs_have(tmp_path):
    specs = [Spec("cheap", ("In",), "Out", 1, 2, 0.1), Spec("dear", ("In",), "Out", 3, 5, 1)]
    world, turns = World(specs), itertools.cycle([True] + [False] * 9)
    world.succeeds = lambda spec: spec.rate == 1 or next(turns)
    async with Platform(clock=world.clock) as platform:
        for _ in range(30):
            await platform.run(world.agent, world.types["In"]())
        tuning = await platform.tune(world.agent, "seconds")
    [change] = tuning.changes
    assert (change.before, change.after) == (["cheap", "finish"], ["dear", "finish"])
    (tmp_path / "costs.toml").write_text(tuning.to_toml())
    real = [await world.expected(), await world.expected(tmp_path / "costs.toml")]
    assert [change.cost_before, change.cost_after] == pytest.approx(real) == [6.5, 5]


@pytest.mark.parametrize("declared", [0.5, 1.5, 2.5, 3.5])
async def test_a_step_without_figures_keeps_its_place(declared, tmp_path):
    steps = [missing("x", 1), missing("y", 2), missing("z", 3), missing("new", declared), END]
    expected = ["z", "y", "x"]
    expected.insert(int(declared), "new")
    settings = written(tmp_path, x=(0.01, 0.1), y=(0.02, 0.5), z=(0.003, 0.9))
    assert await order_of(steps, settings) == expected


async def test_a_route_without_figures_keeps_its_place_too(tmp_path):
    route = [step("far", [In], B, cost=1), step("near", [B], A | None, lambda _: None, cost=1)]
    steps = [*route, missing("x", 3), missing("y", 4), END]
    settings = written(tmp_path, x=(5, 0.5), y=(0.001, 0.5))
    assert await order_of(steps, settings) == ["far", "near", "y", "x"]


async def test_declared_costs_settle_what_the_measure_cannot(tmp_path):
    steps = [missing("x", 9), missing("y", 2), missing("z", 1), END]
    settings = written(tmp_path, x=(0, 0.5), y=(0, 0.5), z=(1, 0.5))
    assert await order_of(steps, settings) == ["y", "x", "z"]


async def test_no_figure_gets_round_a_gate_a_precondition_or_an_effect(tmp_path):
    settings = written(tmp_path, x=(9, 0.1), y=(0.001, 1))
    free = step("y", [In], A, cost=5)
    gated = [step("x", [In], A, cost=1, confirm="Go?"), free, END]
    async with Platform(settings=settings) as platform:
        assert (await platform.run(Agent("a", gated), In())).status is Status.WAITING
    closed = [check("may", [In], lambda _: False), step("y", [In], A, pre="may"), missing("x", 1)]
    assert await order_of([*closed, END], settings) == ["x"]
    unsafe = [step("x", [In], A), step("y", [In], A, raises(OSError()), cost=5), END]
    assert await order_of(unsafe, settings) == []


async def test_values_are_still_set_against_declared_costs(tmp_path):
    settings = written(tmp_path, rich=(0.001, 1, "Out"), x=(0.5, 1, "Out"), y=(0.1, 1, "Out"))
    rich = aim("rich", [In], Out, value=10, cost=9)
    goals = [rich, aim("x", [In], Out, value=5, cost=1), aim("y", [In], Out, value=5, cost=2)]
    assert await order_of(goals, settings) == ["y"]
    assert await order_of(goals, settings, planner="hybrid") == ["x"]


async def test_a_run_and_its_children_keep_the_costs_that_they_started_with(tmp_path):
    ask = step("ask", [In], B, confirm="Go?")
    rivals = [step(name, [B], A | None, lambda _: None, cost=1 + (name == "y")) for name in "xy"]
    child = Agent("a", [ask, *rivals, step("z", [B], A, cost=9), END])
    parent = Agent("parent", [aim("tell", [Out], int)], subagents=[child])
    options = {"agents": [parent], "store": tmp_path / "runs.db"}
    async with Platform(**options, settings=written(tmp_path, x=(2, 0.5), y=(1, 0.5))) as platform:
        run = await platform.run(parent, In())
    async with Platform(**options, settings=written(tmp_path, x=(1, 0.5), y=(2, 0.5))) as platform:
        run = await platform.answer(run.questions[0].id, True)
    assert run.children[0].actions == ["ask", "y", "x", "z", "end"]
    assert data_of(run, "run_started")[1]["costs"]["steps"]["x"]["cost"] == 2
    (tmp_path / "run.jsonl").write_text("".join(f"{event_to_json(e)}\n" for e in run.events))
    assert_replays(tmp_path / "run.jsonl", parent)


async def test_figures_that_no_longer_fit_are_reported(tmp_path, caplog):
    settings = written(tmp_path, gone=(1, 1), x=(9, 0.1, "Old"), y=(0.1, 0.5))
    steps = [missing("x", 1), missing("y", 2), END]
    assert await order_of(steps, settings) == ["x", "y"]
    warnings = [f.message for f in Platform(settings=settings).check(Agent("a", steps))][:2]
    assert ["a.gone, which is no step" in warnings[0], "rate for Old" in warnings[1]] == [True] * 2
    assert "costs are out of date" in caplog.text
    misspelt = Platform(settings=written(tmp_path, "Lokup", x=(1, 1)))
    assert "has Lokup, but nothing for Lookup" in misspelt.check(Agent("Lookup", steps))[0].message


GOOD = '[a]\nunit = "usd"\n[a.steps]\nx = { runs = 9, cost = 0.5, rates = { A = 1 } }\n'


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, "doesn't exist. Write it with `goalward tune`"),
        (b"\n", "is empty"),
        (GOOD.replace("0.5", "0,5").encode(), "decimals have a point"),
        (GOOD.encode("utf-16"), "Save it as UTF-8"),
        (GOOD.replace("0.5", "-1").encode(), "steps.x.cost"),
        (GOOD.replace("0.5", "nan").encode(), "finite"),
        (GOOD.replace("A = 1", "A = 0.5").encode(), "add up to 0.5"),
        (GOOD.replace("A = 1", "A = 90").encode(), "less than or equal to 1"),
        (GOOD.replace("usd", "eur").encode(), "'usd' or 'seconds'"),
        (GOOD.replace("cost =", "costs =").encode(), "steps.x.costs"),
    ],
)
async def test_a_bad_file_names_its_fault(content, says, tmp_path):
    if content:
        (tmp_path / "costs.toml").write_bytes(content)
    with pytest.raises(GoalwardError, match=says):
        await order_of([END], {"costs": str(tmp_path / "costs.toml")})


async def test_a_file_as_windows_saves_it_is_read(tmp_path):
    settings = written(tmp_path, x=(2, 0.5), y=(1, 0.5))
    file = tmp_path / "costs.toml"
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert await order_of([missing("x", 1), missing("y", 2), END], settings) == ["y", "x"]
