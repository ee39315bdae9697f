"""`goalward stats` and `goalward tune`."""

import tomllib
from pathlib import Path

from tests.core.cli.command import as_json, goalward

FILE = Path("goalward.costs.toml")


def test_stats_has_a_row_for_each_step():
    for item in ("tea", "fault"):
        goalward(f"run shop.py {item} --goal bill")
    heading, read, bill, label = map(str.split, goalward("stats shop.py").stdout.splitlines()[1:])
    assert heading == ["STEP", "RUNS", "MEDIAN", "SLOW", "TOKENS", "USD", "COST", "OUTCOMES"]
    assert (read[:2], read[-5:]) == (["read", "2"], ["0", "0", "2", "Order", "100%"])
    assert sorted(bill[-4::2]) == ["Bill", "failed"]
    assert label == ["label", "0", "-", "-", "-", "-", "5"]
    assert as_json("stats shop.py")["agents"]["Shop"][1]["outcomes"] == {"Bill": 1, "failed": 1}


def test_with_no_runs_nothing_is_written():
    assert "No step of shop.py has run" in goalward("stats shop.py").stderr
    tuned = goalward("tune shop.py --for usd")
    assert (tuned.exit_code, FILE.exists()) == (2, False)
    assert "usd or seconds" in goalward("tune shop.py --for tokens").stderr


def test_tune_names_the_steps_with_too_few_runs_and_keeps_other_agents(monkeypatch):
    FILE.write_text('["Other one"]\nunit = "usd"\nsteps.x = { runs = 1, cost = 1, rates.A = 1 }')
    goalward("run shop.py tea --goal bill")
    assert (
        "read and bill keep their declared places: only 1 of the 20"
        in goalward("tune shop.py --for seconds").stdout
    )
    tuned = goalward("tune shop.py --for seconds --min-runs 1")
    assert "costs = 'goalward.costs.toml'" in tuned.stderr
    tables = tomllib.loads(FILE.read_text())
    assert [[*table["steps"]] for table in tables.values()] == [["x"], ["read", "bill"]]
    assert "TUNED" not in goalward("stats shop.py").stdout
    monkeypatch.setenv("GOALWARD_COSTS", str(FILE))
    assert "TUNED" in goalward("stats shop.py").stdout


def test_tuning_again_loses_no_figure_that_it_cannot_replace(monkeypatch):
    steps = "steps.label = { runs = 250, cost = 9.0, rates = { str = 1.0 } }"
    FILE.write_text(f'[Shop]\nunit = "seconds"\n{steps}')
    earlier = tomllib.loads(FILE.read_text())["Shop"]
    monkeypatch.setenv("GOALWARD_COSTS", str(FILE))
    goalward("run shop.py tea --goal bill")

    assert "Shop keeps its figures" in goalward("tune shop.py --for usd --min-runs 1").stderr
    assert tomllib.loads(FILE.read_text())["Shop"] == earlier

    goalward("tune shop.py --for seconds --min-runs 1")
    steps = tomllib.loads(FILE.read_text())["Shop"]["steps"]
    assert (steps["label"], steps["read"]["runs"]) == (earlier["steps"]["label"], 1)


def test_tune_overwrites_no_other_kind_of_file():
    goalward("run shop.py tea --goal bill")
    Path("notes.toml").write_text('title = "mine"')
    assert goalward("tune shop.py --for seconds --out notes.toml").exit_code == 2
    assert Path("notes.toml").read_text() == 'title = "mine"'
