"""Independent steps overlap, and nothing runs on a guess. Barriers prove it, not clocks."""

import asyncio
import threading

import pytest

import goalward
from goalward import Agent, All, Platform, Status
from tests.core.kit import aim, check, models, raises, step

In, A, B, C, D, Out = models("In A B C D Out")
EIGHT = models(" ".join(f"T{n}" for n in range(8)))


async def run_of(steps, **options):
    async with Platform(**options) as platform, asyncio.timeout(20):
        return await platform.run(Agent("a", steps), In())


def moves(run):
    marks = {"step_started": "+", "step_finished": "-", "step_failed": "!"}
    return " ".join(marks[e.kind] + e.data["step"] for e in run.events if e.kind in marks)


async def test_eight_look_ups_are_under_way_at_once():
    barrier = asyncio.Barrier(8)

    async def meet(kind):
        await barrier.wait()
        return kind()

    steps = [step(kind.__name__, [In], kind, lambda _, kind=kind: meet(kind)) for kind in EIGHT]
    assert (await run_of([*steps, aim("join", EIGHT, Out)])).status is Status.COMPLETED


async def test_so_are_eight_plain_ones():
    barrier = threading.Barrier(8, timeout=20)

    def look_up(n):
        def find(given: In) -> A:
            return A(n=barrier.wait())

        find.__name__ = f"find{n}"
        return goalward.action(find)

    run = await run_of([*map(look_up, range(8)), aim("join", [All[A]], int, len)])
    assert run.result == 8


async def test_a_slow_branch_holds_up_no_other():
    other_branch_is_done = asyncio.Event()

    async def slow(_):
        await other_branch_is_done.wait()
        return A()

    steps = [
        step("slow", [In], A, slow),
        step("b", [In], B),
        step("c", [B], C),
        step("d", [C], D, lambda _: other_branch_is_done.set() or D()),
        aim("join", [A, D], Out),
    ]
    assert (await run_of(steps)).actions == ["b", "c", "d", "slow", "join"]


@pytest.mark.parametrize(("concurrency", "most"), [(1, 1), (3, 3), (50, 8)])
async def test_concurrency_limits_the_steps_at_work(concurrency, most):
    steps = [step(kind.__name__, [In], kind) for kind in EIGHT]
    run = await run_of([*steps, aim("join", EIGHT, Out)], concurrency=concurrency)
    changes = [1 if move[0] == "+" else -1 for move in moves(run).split()]
    assert max(sum(changes[:end]) for end in range(len(changes))) == most


async def test_one_at_a_time_nothing_more_starts_after_a_failure_that_closes_the_route():
    steps = [step("a", [In], A, raises(OSError())), step("b", [In], B), aim("join", [A, B], Out)]
    assert moves(await run_of(steps, concurrency=1)) == "+a !a"


OPEN_OUTCOMES = {
    "union": [step("probe", [C], A | D, lambda _: D())],
    "none": [step("probe", [C], A | None, lambda _: None)],
    "condition": [
        step("probe", [C], D),
        check("fine", [D], lambda _: False),
        step("go_on", [], A, pre="fine"),
    ],
}


@pytest.mark.parametrize("outcome", OPEN_OUTCOMES)
async def test_nothing_runs_on_a_guess(outcome):
    steps = [step("charge", [In], B), step("before", [In], C), *OPEN_OUTCOMES[outcome]]
    run = await run_of([*steps, aim("end", [A, B], Out)])
    assert (run.status, run.actions) == (Status.STUCK, ["before", "probe"])


async def test_the_earliest_open_outcomes_start_together_and_later_ones_wait():
    steps = [
        step("charge", [In], D),
        step("x", [In], A | None, lambda _: A()),
        step("y", [In], B | None, lambda _: B()),
        step("later", [A], C | None, lambda _: C()),
        aim("end", [B, C, D], Out),
    ]
    order = moves(await run_of(steps)).split()
    assert order[:2] == ["+x", "+y"]
    assert order.index("+charge") > max(order.index("-later"), order.index("-y"))


@pytest.mark.parametrize("delay", [0, 0.02])
async def test_timing_does_not_decide_whether_an_optional_input_is_there(delay):
    async def prepare(_):
        await asyncio.sleep(delay)
        return C()

    steps = [
        step("read", [In, B | None], A, lambda _, b: A(n=b is not None)),
        step("prepare", [In], C, prepare),
        step("write", [C], B),
        aim("end", [A, B], int, lambda a, _: a.n),
    ]
    assert (await run_of(steps)).result == 1


@pytest.mark.parametrize("slow", ["x", "y"])
async def test_timing_does_not_decide_which_value_is_newest(slow):
    X, Y, P, Q = models("X Y P Q")

    async def make(name, kind):
        await asyncio.sleep(0.02 * (name == slow))
        return kind()

    steps = [
        step("x", [In], X, lambda _: make("x", X)),
        step("y", [In], Y, lambda _: make("y", Y)),
        step("p", [X], tuple[A, P], lambda _: (A(n=1), P())),
        step("q", [Y], tuple[A, Q], lambda _: (A(n=2), Q())),
        aim("end", [A, P, Q], int, lambda a, *_: a.n),
    ]
    assert (await run_of(steps)).result == 2
