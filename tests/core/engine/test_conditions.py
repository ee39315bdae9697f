"""Conditions and flags."""

from goalward import Agent, Status
from tests.core.kit import aim, check, models, raises, step

Request, Stock, Order, Other, Out = models("Request Stock Order Other Out")


def shop():
    return Agent(
        "shop",
        [
            step("check", [Request], Stock, lambda request: Stock(n=request.n)),
            check("in_stock", [Stock], lambda stock: stock.n > 0),
            aim("ship", [Request], Out, pre="in_stock"),
            aim("refund", [Request], Out, pre="not in_stock"),
        ],
    )


async def test_opposite_conditions_need_no_post(platform):
    assert (await platform.run(shop(), Request(n=0))).actions == ["check", "refund"]
    assert (await platform.run(shop(), Request(n=1))).actions == ["check", "ship"]


async def test_until_its_inputs_exist_a_condition_holds_neither_way(platform):
    steps = [
        check("ok", [Stock], bool),
        aim("yes", [], Out, pre="ok"),
        aim("no", [], Out, pre="not ok"),
    ]
    assert (await platform.run(Agent("a", steps))).status is Status.STUCK


async def test_no_plan_counts_on_a_condition_being_both_ways(platform):
    steps = [
        step("check", [Request], Stock),
        check("ok", [Stock], bool),
        step("yes", [], Order, pre="ok"),
        step("no", [], Other, pre="not ok"),
        aim("end", [Order, Other], Out),
    ]
    run = await platform.run(Agent("a", steps), Request())
    assert (run.status, run.actions) == (Status.STUCK, [])


async def test_only_conditions_that_serve_the_run_are_evaluated_and_each_once(platform):
    evaluated = []
    steps = [
        check("relevant", [Request], lambda _: evaluated.append("relevant") or True),
        check("irrelevant", [Request], lambda _: evaluated.append("irrelevant") or True),
        check("unreachable", [Request], lambda _: evaluated.append("unreachable") or True),
        step("aside", [Request], Other, pre="irrelevant"),
        step("never", [Order], Stock, pre="unreachable"),
        step("check", [Request], Stock | None, lambda _: Stock(), pre="relevant"),
        aim("end", [Stock], Out, pre="relevant"),
    ]
    assert (await platform.run(Agent("a", steps), Request())).actions == ["check", "end"]
    assert evaluated == ["relevant"]


async def test_a_condition_is_evaluated_again_after_an_action_that_posts_it(platform):
    world = []
    steps = [
        check("paid", [Order], lambda _: len(world) == 2),
        step("remind", [], None, lambda: world.append("reminder"), post="paid", max_runs=5),
        aim("ship", [Order], Out, pre="paid"),
    ]
    assert (await platform.run(Agent("a", steps), Order())).actions == ["remind", "remind", "ship"]


async def test_a_revision_is_not_run_in_the_hope_of_a_condition_that_it_does_not_name(platform):
    paid, ship = (
        check("paid", [Order], lambda order: order.n > 0),
        aim("ship", [Order], Out, pre="paid"),
    )
    cancel = step("cancel", [Order], Order)
    pay = step("pay", [Order], Order, lambda _: Order(n=1), pre="not paid", cost=1)
    run = await platform.run(Agent("a", [paid, cancel, ship]), Order())
    assert (run.status, run.actions) == (Status.STUCK, [])
    assert (await platform.run(Agent("a", [paid, cancel, pay, ship]), Order())).actions == [
        "pay",
        "ship",
    ]


async def test_a_flag_is_false_at_first_then_set_and_cleared(platform):
    steps = [
        aim("end", [Stock, Other], Out, pre="not open"),
        step("close", [], None, post="not open"),
        step("count", [], Stock, pre="open"),
        step("open_up", [], None, post="open"),
        step("prepare", [], Other, pre="not open"),
    ]
    run = await platform.run(Agent("a", steps))
    assert [name for name in run.actions if name != "prepare"] == [
        "open_up",
        "count",
        "close",
        "end",
    ]


async def test_a_condition_that_raises_closes_only_the_steps_that_name_it(platform):
    steps = [check("ok", [Request], raises(KeyError("x"))), aim("end", [Request], Out, pre="ok")]
    run = await platform.run(Agent("a", steps), Request())
    assert run.status is Status.FAILED
    assert "needs ok, which couldn't be evaluated: KeyError" in run.explain()
    other = aim("other", [Request], Out, cost=1)
    assert (await platform.run(Agent("a", [*steps, other]), Request())).actions == ["other"]


async def test_a_condition_that_forgets_to_return_is_an_error(platform):
    steps = [check("ok", [Request], lambda _: None), aim("end", [Request], Out, pre="not ok")]
    assert "returns a bool" in (await platform.run(Agent("a", steps), Request())).error
