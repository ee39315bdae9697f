"""What `check` finds in agents that run, but not as meant."""

import pytest

from goalward import Agent, Platform
from tests.core.kit import aim, check, models, step

In, A, B, Out = models("In A B Out")


def by_size(size: int) -> float:
    return size


@pytest.mark.parametrize(
    ("steps", "says"),
    [
        ([step("sort", [In], A | B), aim("end", [A, B], Out)], "error: a.end is unreachable"),
        (
            [step("fee", {"one": A}, B), aim("end", {"source": A, "sink": A, "fee": B}, Out)],
            "gets whichever of source and sink was given last as one",
        ),
        ([aim("end", [In], Out, cost=by_size)], "cost of 0 unless the run is given size"),
        (
            [
                check("paid", [In], bool),
                step("pay", [], A, post="payed"),
                aim("end", [A], Out, pre="paid"),
            ],
            "Did you mean paid",
        ),
        (
            [
                step("review", [A], B),
                check("good", [B], bool),
                step("fix", [A, B], A, pre="not good", max_runs=3),
                aim("end", [A], Out, pre="good"),
            ],
            "Raise the max_runs of review",
        ),
    ],
)
def test_it_is_reported(steps, says):
    assert says in "\n".join(map(str, Platform().check(Agent("a", steps))))
