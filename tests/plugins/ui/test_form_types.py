"""Forms for types whose own code, aliases or strictness could change what was entered."""

import pytest

from goalward import Platform
from tests.plugins.ui import awkward
from tests.plugins.ui.served import client_for, serving


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    with serving(folder, awkward.__file__) as url:
        yield url, folder


def branch(number, draft):
    return {"branch": str(number), "of": {str(number): draft}}


async def started(served, goal, draft):
    """What the run got, or the problems with the draft."""
    url, folder = served
    async with client_for(url) as api, Platform(store=folder / "runs.db") as platform:
        body = {"agent": "Awkward", "goal": goal, "draft": {goal: draft}}
        reply = (await api.post("start", json=body)).json()
        if "problems" in reply:
            return [(problem["at"][1:], problem["text"]) for problem in reply["problems"]]
        return (await platform.wait(reply["id"])).result_json


DAY, TWIN = "2030-01-31", {"amount": "5"}


@pytest.mark.parametrize(
    ("goal", "draft", "outcome"),
    [
        ("strict", {"When": branch(1, DAY)}, "Strict(when=datetime.date(2030, 1, 31))"),
        ("strict", {"When": branch(0, DAY)}, "Strict(when='2030-01-31')"),
        ("strict", {"When": branch(1, "20300131")}, [(["When", "1"], "Write it like 2030-01-31.")]),
        (
            "sorting",
            {"entries": [branch(1, {"amount": "9"}), branch(0, TWIN)]},
            "Sorting(entries=[Charge(amount=5.0), Refund(amount=9.0)])",
        ),
        ("tagged", {"pet": branch(1, {"kind": '"dog"'})}, "Tagged(pet=Dog(kind='dog'))"),
        ("built", {"entry": branch(0, TWIN)}, "Built(entry=Charge(amount=5.0))"),
        (
            "built",
            {"entry": branch(1, TWIN)},
            [
                (
                    ["entry"],
                    "This type's own code would read it as another kind. Give it from Python.",
                )
            ],
        ),
        ("checked", {"size": "1"}, [([], "Its check raised KeyError: 1")]),
        (
            "loose",
            {"ids": ["1", "01"], "extra": '{"a": 1, "a": 2}'},
            [
                (["ids", 1], "An earlier row has the same."),
                (["extra"], 'The key "a" is there twice.'),
            ],
        ),
        (
            "loose",
            {"ids": [], "extra": "[9007199254740993, 2.5]"},
            "Loose(ids=set(), extra=[9007199254740993, 2.5])",
        ),
        (
            "loose",
            {"ids": 5, "extra": []},
            [(["ids"], "Fill this in."), (["extra"], "Fill this in.")],
        ),
    ],
)
async def test_a_draft_gives_what_was_entered_or_says_why_not(served, goal, draft, outcome):
    assert await started(served, goal, draft) == outcome
