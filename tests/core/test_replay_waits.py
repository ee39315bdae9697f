"""Replays of runs that waited for a time or a signal, or undid their steps."""

from datetime import timedelta

import pytest

from goalward import Agent, Platform, Status, WaitFor
from goalward.testing import Clock, assert_replays
from tests.core.kit import aim, function, models, step
from tests.core.test_replay import exported

Room, Late, Paid, Other, Out = models("Room Late Paid Other Out")


def stay(log, *, at, signal=Paid, has_undo=True, **guard):
    undo = function("free", [Room], None, lambda _: log.append("freed")) if has_undo else None
    hear = lambda _: WaitFor.signal(signal, expires=timedelta(days=5))  # noqa: E731
    steps = [
        step("book", [], Room, lambda: log.append("booked") or Room(), undo=undo, **guard),
        step("rest", [Room], WaitFor[Late], lambda _: WaitFor.time(at, Late())),
        step("hear", [Late], WaitFor[Paid | Other], hear),
        aim("end", [Paid], Out),
    ]
    return Agent("stay", steps)


async def test_a_replay_does_not_spend_an_approval_again(tmp_path):
    paid = []
    agent = Agent("a", [aim("pay", [], Out, lambda: paid.append(1) or Out(), confirm="Pay?")])
    async with Platform() as platform:
        run = await platform.answer((await platform.run(agent)).questions[0].id, True)
    assert_replays(exported(run, tmp_path / "run.jsonl"), agent)
    assert paid == [1]


@pytest.mark.parametrize("guard", [{}, {"at_most_once": True}])
@pytest.mark.parametrize("ending", ["early", "late", "never"])
async def test_a_replay_repeats_waits_and_neither_books_nor_undoes(tmp_path, ending, guard):
    at = (clock := Clock()).now() + timedelta(days=1)
    async with Platform(clock=clock) as platform:
        run = await platform.run(stay(log := [], at=at, **guard))
        await clock.advance(days={"early": 0.5, "late": 2, "never": 9}[ending])
        if ending != "never":
            await platform.signal(run.id, Paid())
        await clock.advance(days=1)
        run = await platform.get(run.id)
    assert (run.status is Status.COMPLETED, "freed" in log) == (
        ending != "never",
        ending == "never",
    )

    path, log = exported(run, tmp_path / "run.jsonl"), []
    assert_replays(path, stay(log, at=at, **guard))
    assert log == []
    with pytest.raises(AssertionError, match='hear: the wait.s signal: "Paid" → "Other"'):
        assert_replays(path, stay(log, at=at, signal=Other, **guard))
    if ending == "never":
        with pytest.raises(AssertionError, match="book: undone → not undone"):
            assert_replays(path, stay(log, at=at, has_undo=False, **guard))
