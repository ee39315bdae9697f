"""The point of no return comes last."""

import asyncio
from random import Random

import pytest

from goalward import Agent, Plan, Platform, Status, Subagent
from tests.core.kit import aim, models, raises, step
from tests.planners.goap.test_parallel import A, B, C, D, In, Out, moves, run_of

PAY = step("pay", [In], A, at_most_once=True)


async def plan_of(steps, **options):
    async with Platform() as platform:
        return await platform.plan(Agent("a", steps, **options), In())


async def test_nothing_is_paid_when_an_independent_step_fails():
    run = await run_of([PAY, step("pack", [In], B, raises(OSError())), aim("end", [A, B], Out)])
    assert moves(run) == "+pack !pack"


async def test_nobody_is_asked_before_the_other_steps_have_finished():
    steps = [step("pay", [In], A, confirm="Pay?"), step("pack", [In], B), aim("end", [A, B], Out)]
    run = await run_of(steps)
    assert (run.status, moves(run)) == (Status.WAITING, "+pack -pack +pay")


@pytest.mark.parametrize("way_back", [{"read_only": True}, {"undo": lambda: None}])
async def test_a_guarded_step_that_only_reads_or_has_an_undo_is_not_held_back(way_back):
    look = step("look", [In], A, at_most_once=True, **way_back)
    plan = await plan_of([look, step("pack", [In], B), aim("end", [A, B], Out)])
    assert (plan.after, plan.irreversible) == (((), (), (0, 1)), ())


async def test_the_order_holds_in_a_plan_that_is_made_midway():
    steps = [
        PAY,
        step("quick", [In], B | None, lambda _: None),
        step("slow", [In], C, cost=1),
        step("slower", [C], B),
        aim("end", [A, B], Out),
    ]
    assert (await run_of(steps)).actions == ["quick", "slow", "slower", "pay", "end"]


async def test_of_two_with_later_steps_the_second_waits_for_those_of_the_first():
    steps = [
        PAY,
        step("book", [In], B, at_most_once=True),
        step("mail", [A], C),
        step("file", [B], D),
        aim("end", [C, D], Out),
    ]
    assert moves(await run_of(steps)).startswith("+pay -pay +mail -mail +book -book")
    steps[2:] = steps[3], aim("end", [A, D], Out)
    assert moves(await run_of(steps)).startswith("+book -book +file -file +pay")


async def test_plans_mark_the_step_and_a_subagent_that_has_one():
    child = Agent("Bank", [aim("pay", [In], A, at_most_once=True)])
    steps = [step("pack", [In], B), aim("end", [A, B], Out)]
    plan = await plan_of(steps, subagents=[Subagent(child, name="bank")])
    assert str(plan).splitlines() == [
        "pack → bank (irreversible) → end (cost 0)",
        "  bank: pay (irreversible) (cost 0)",
    ]
    assert plan.to_dict()["irreversible"] == [1]
    assert Plan.from_dict(plan.to_dict()).irreversible == (1,)
    assert 's1_0["pay (irreversible)"]' in plan.to_mermaid()


def random_steps(dice):
    """Two makers for each kind, of which the cheaper may return `None`."""
    kinds, steps = models("K0 K1 K2 K3 K4 K5"), []
    for level, kind in enumerate(kinds):
        for cost in (0, 1):
            needs = dice.sample(kinds[:level], min(level, dice.randrange(2)))
            is_empty, ticks = not cost and dice.random() < 0.4, dice.randrange(9)

            async def body(*_, made=None if is_empty else kind, ticks=ticks):
                for _ in range(ticks):
                    await asyncio.sleep(0)
                return made and made()

            returns = kind | None if is_empty else kind
            options = {"cost": cost, "at_most_once": dice.random() < 0.25}
            steps.append(step(f"s{level}_{cost}", needs, returns, body, **options))
    dice.shuffle(steps)
    return [*steps, aim("end", kinds, Out)]


@pytest.mark.parametrize("concurrency", [1, 8])
async def test_random_runs_end_and_leave_only_what_follows_from_such_a_step(concurrency):
    checked = 0
    for seed in range(60):
        steps = random_steps(Random(seed))
        run = await run_of(steps, concurrency=concurrency)
        assert run.status is Status.COMPLETED, (seed, run.explain())
        signatures = {each.__name__: each.__signature__ for each in steps}
        for event in run.events:
            if "plan" in event.data:
                plan = Plan.from_dict(event.data["plan"])
                left, final = list(plan.actions), {plan.actions[at] for at in plan.irreversible}
            elif event.kind == "step_finished" and event.data["step"] in left:
                left.remove(event.data["step"])
            elif event.kind == "step_started" and event.data.get("effect") == "guarded":
                checked += 1
                tainted = set()
                for name in sorted(left, key=lambda name: (name == "end", name)):
                    needs = {p.annotation.__name__ for p in signatures[name].parameters.values()}
                    assert name in final or needs & tainted, (seed, name, moves(run))
                    tainted.add(f"K{name[1]}")
    assert checked > 50
