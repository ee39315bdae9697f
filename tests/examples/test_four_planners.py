import pytest

from goalward import run
from tests.core.cli.command import as_json

CHEAPEST = ["split", "take_first", "write_digest"]
WORTHWHILE = ["split", "find_keywords", "take_central", "write_digest"]
ROUTES = {
    "goap": CHEAPEST,
    "utility": [*WORTHWHILE, "measure"],
    "hybrid": WORTHWHILE,
    "supervisor": CHEAPEST,
}


@pytest.mark.parametrize("planner", ROUTES)
def test_each_planner_takes_its_own_route_from_the_command_line(example, planner):
    text = "It rained. Bees dance. A dance shows bees the way."
    ran = as_json(f"run examples/four_planners.py '{text}' --planner {planner}")
    cheap = ROUTES[planner] == CHEAPEST
    assert ran["actions"] == ROUTES[planner]
    assert ran["result"] == ("It rained." if cheap else "A dance shows bees the way. #bees #dance")


def test_the_script_shows_all_four_and_that_the_supervisor_has_no_model(example, capsys):
    example("four_planners").main()
    printed = capsys.readouterr().out
    for planner, route in ROUTES.items():
        assert f"{planner.upper()}: {' → '.join(route)}\n" in printed
    supervisor = printed.partition("SUPERVISOR")[2]
    assert "cheapest plan" in supervisor
    assert "model" in supervisor


def test_an_empty_text_gives_an_empty_digest(example):
    assert run(example("four_planners").Digest, "", planner="utility").result == ""
