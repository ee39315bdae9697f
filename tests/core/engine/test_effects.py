"""A step that may have changed the world is never replaced by another route."""

import asyncio
import time

import pytest
from langchain_core.messages import AIMessage

from goalward import (
    Agent,
    Ai,
    All,
    Context,
    GoalwardError,
    Retry,
    RunSubagent,
    Status,
    Subagent,
    ToolGroup,
    Unavailable,
    action,
    tool,
)
from goalward.planning import Finish, Start
from goalward.testing import ScriptedModel
from tests.core.kit import aim, check, models, raises, step

Order, Charged, Refused, Receipt, Note, Held = models("Order Charged Refused Receipt Note Held")
CLOSE = aim("close", [Receipt], str, lambda receipt: f"receipt {receipt.n}")
GENERAL = ["goap", "hybrid", "utility"]


class Till(list):
    """What has been paid, as the outside world saw it."""

    def paying(self, name, *outcomes):
        left = list(outcomes)

        def body(*_):
            self.append(name)
            outcome = left.pop(0) if left[1:] else left[0]
            if isinstance(outcome, BaseException):
                raise outcome
            return outcome

        return body

    def card(self, returns, *outcomes, **options):
        return step("by_card", [Order], returns, self.paying("card", *outcomes), value=9, **options)

    @property
    def bank(self):
        return step("by_bank", [Order], Receipt, self.paying("bank", Receipt(n=2)), cost=5, value=5)


@pytest.fixture
def till():
    return Till()


@pytest.mark.parametrize("planner", GENERAL)
async def test_a_plain_failure_stops_the_run_and_resume_tries_it_again(platform, till, planner):
    card = till.card(Receipt, OSError("no reply"), Receipt(n=1), cost=1)
    shop = Agent("Shop", [card, till.bank, CLOSE], planner=planner)
    run = await platform.run(shop, Order())
    assert (run.status, till) == (Status.FAILED, ["card"])
    assert "by_bank is another route, but by_card may have taken effect" in run.explain()
    assert "read_only=True" in run.explain()
    assert "raise Unavailable" in run.explain()
    assert ((await platform.resume(run.id)).status, till[:2]) == (Status.COMPLETED, ["card"] * 2)


async def test_a_timeout_stops_it_too(platform, till):
    @action(timeout=0.05)
    def by_card(order: Order) -> Receipt:
        time.sleep(0.3)

    run = await platform.run(Agent("Shop", [by_card, till.bank, CLOSE]), Order())
    assert (run.status, till) == (Status.FAILED, [])


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        (None, {}),
        (Unavailable("closed"), {}),
        (Unavailable("closed"), {"at_most_once": True}),
        (OSError(), {"read_only": True}),
        (Refused(), {"at_most_once": True}),
    ],
)
async def test_a_step_that_did_nothing_leaves_the_other_route_open(
    platform, till, outcome, options
):
    card = till.card(Receipt | Refused | None, outcome, **options)
    run = await platform.run(Agent("Shop", [card, till.bank, CLOSE]), Order())
    assert (run.result, till) == ("receipt 2", ["card", "bank"])


@pytest.mark.parametrize("second", [None, Unavailable("closed")])
async def test_a_later_try_cannot_speak_for_one_that_raised(platform, till, second):
    card = till.card(Receipt | None, OSError(), second, retry=Retry(2))
    run = await platform.run(Agent("Shop", [card, till.bank, CLOSE]), Order())
    assert (run.status, till) == (Status.FAILED, ["card", "card"])


async def test_an_agents_default_leaves_out_its_guarded_steps(platform, till):
    card = till.card(Receipt, OSError(), at_most_once=True)
    run = await platform.run(Agent("Shop", [card, till.bank, CLOSE], read_only=True), Order())
    assert (run.status, till) == (Status.FAILED, ["card"])


async def test_a_step_that_lacks_its_tools_never_started(platform, till):
    card = till.card(Receipt, Receipt(), tool_groups="absent", at_most_once=True)
    assert (await platform.run(Agent("Shop", [card, till.bank, CLOSE]), Order())).result
    assert till == ["bank"]


async def test_independent_work_finishes_and_dependent_work_does_not_start(new_platform, till):
    class Everything:
        needs_goals = True

        async def decide(self, situation):
            return Start(["by_card", "note", "after", "by_bank"])

    note = step("note", [Order], Note, till.paying("note", Note()))
    after = step("after", [Order, Receipt | None], Held, till.paying("after", Held()))
    steps = [till.card(Receipt, OSError()), note, after, till.bank, CLOSE]
    async with new_platform(concurrency=1) as platform:
        run = await platform.run(Agent("Shop", steps, planner=Everything()), Order())
    assert (run.status, till) == (Status.FAILED, ["card", "note"])


async def test_new_inputs_do_not_open_the_other_route_before_another_try(platform, till):
    card = till.card(Receipt, OSError(), Receipt(n=1), cost=lambda in0: in0.n)
    run = await platform.run(Agent("Shop", [card, till.bank, CLOSE]), Order(n=1))
    assert ((await platform.resume(run.id, Order(n=99))).result, till) == (
        "receipt 1",
        ["card"] * 2,
    )


async def test_an_approved_step_is_not_run_again_unasked(platform, till):
    card = till.card(Receipt, OSError(), OSError(), Receipt(n=1), confirm="Pay?", retry=Retry(2))
    run = await platform.run(Agent("Shop", [card, till.bank, CLOSE]), Order())
    run = await platform.answer(run.questions[0].id, True)
    assert (run.status, till) == (Status.FAILED, ["card"] * 2)
    [doubt] = (await platform.resume(run.id)).questions
    assert (doubt.kind, till) == ("doubt", ["card"] * 2)
    assert (await platform.answer(doubt.id, True)).result == "receipt 1"


async def test_corrected_inputs_do_not_dismiss_a_doubt(platform, till):
    card = till.card(Receipt, OSError(), Receipt(n=1), at_most_once=True)
    run = await platform.run(Agent("Shop", [card, CLOSE]), Order())
    [doubt] = (await platform.resume(run.id, Order(n=2))).questions
    assert (doubt.kind, till) == ("doubt", ["card"])
    assert (await platform.answer(doubt.id, True)).result == "receipt 1"


@pytest.mark.parametrize("planner", GENERAL)
@pytest.mark.parametrize("setback", [None, OSError()])
async def test_a_committed_result_is_used_or_the_run_stops(platform, till, planner, setback):
    card = till.card(Charged, Charged(), at_most_once=True)
    mail = step("mail", [Charged], Receipt | None, till.paying("mail", setback), read_only=True)
    run = await platform.run(
        Agent("Shop", [card, mail, till.bank, CLOSE], planner=planner), Order()
    )
    assert (run.status, till) == (Status.FAILED if setback else Status.STUCK, ["card", "mail"])
    assert "by_card has taken effect" in run.explain()
    assert (await platform.resume(run.id, Receipt(n=7))).result == "receipt 7"
    assert "bank" not in till


async def test_a_committed_result_may_take_another_way_on(platform, till):
    steps = [
        till.card(Charged, Charged(), at_most_once=True),
        step("mail", [Charged], Receipt | None, lambda _: None),
        step("fetch_paper", [Order], Note, cost=9),
        step("post", [Charged, Note], Receipt, lambda *_: Receipt(n=3)),
        step("hold", [Order], Held, till.paying("hold", Held()), cost=1),
        step("capture", [Held], Receipt),
    ]
    run = await platform.run(Agent("Shop", [*steps, CLOSE]), Order())
    assert (run.result, till) == ("receipt 3", ["card"])


async def test_a_flag_is_a_result_too(platform, till):
    steps = [
        till.card(None, None, at_most_once=True, post="paid"),
        step("mail", [], Receipt | None, lambda: None, pre="paid"),
    ]
    run = await platform.run(Agent("Shop", [*steps, till.bank, CLOSE]), Order())
    assert (run.status, till) == (Status.STUCK, ["card"])


async def test_a_revision_does_not_make_a_payment_again(platform, till):
    card = till.card(Charged, Charged(), at_most_once=True, max_runs=2)
    run = await platform.run(
        Agent(
            "Shop",
            [card, step("mail", [Charged], Receipt | None, lambda _: None), till.bank, CLOSE],
        ),
        Order(),
    )
    with pytest.raises(GoalwardError, match="by_card has taken effect"):
        await platform.resume(run.id, Order(n=2))
    assert ((await platform.resume(run.id, Order())).status, till) == (Status.STUCK, ["card"])
    assert (await platform.resume(run.id, Receipt(n=3))).result == "receipt 3"


async def test_all_keeps_payments_through_revisions(platform):
    steps = [
        step("pay", [Order], Charged, lambda o: Charged(n=o.n), at_most_once=True, max_runs=3),
        check("is_last", [Order], lambda order: order.n == 3),
        step(
            "advance",
            [Order, Charged],
            Order,
            lambda o, _: Order(n=o.n + 1),
            pre="not is_last",
            max_runs=2,
        ),
        aim("total", [All[Charged]], list[int], lambda paid: [c.n for c in paid], pre="is_last"),
    ]
    assert (await platform.run(Agent("Shop", steps), Order(n=1))).result == [1, 2, 3]


@pytest.mark.parametrize("decision", [Finish(result=Note()), Start(["by_bank"])])
async def test_no_planner_can_abandon_a_payment(platform, till, decision):
    class Fickle:
        needs_goals = True

        async def decide(self, situation):
            return decision if situation.history else Start(["by_card"])

    steps = [till.card(Charged, Charged(), at_most_once=True), step("mail", [Charged], Receipt)]
    run = await platform.run(Agent("Shop", [*steps, till.bank, CLOSE], planner=Fickle()), Order())
    assert (run.status, till) == (Status.STUCK, ["card"])
    assert "by_card" in run.explain().splitlines()[0]


async def test_another_route_waits_for_a_payment_that_is_under_way(platform, till):
    async def slowly(_):
        await asyncio.sleep(0.2)
        return till.paying("card", Charged())()

    steps = [
        step("by_card", [Order], Charged, slowly, at_most_once=True),
        step("address", [Order], Note, raises(OSError()), read_only=True),
        step("mail", [Charged, Note], Receipt),
    ]
    run = await platform.run(Agent("Shop", [*steps, till.bank, CLOSE]), Order())
    assert (run.status, "bank" in till) in [(Status.FAILED, False), (Status.COMPLETED, True)]
    assert len(till) == 1


def delegating(child, how):
    async def awaiting(order):
        return await RunSubagent(child, Receipt, order)

    handing_over = step("pay", [Order], RunSubagent[Receipt], lambda _: RunSubagent(child, Receipt))
    return {
        "declared": ([], [Subagent(child, name="pay")]),
        "returned": ([handing_over], []),
        "awaited": ([step("pay", [Order], Receipt, awaiting)], []),
    }[how]


@pytest.mark.parametrize("how", ["declared", "returned", "awaited"])
@pytest.mark.parametrize("fate", ["raises", "is committed", "only reads"])
async def test_a_parent_treats_a_childs_steps_as_its_own(new_platform, till, how, fate):
    card = {
        "raises": till.card(Charged, OSError()),
        "is committed": till.card(Charged, Charged(), at_most_once=True),
        "only reads": till.card(Charged, OSError(), read_only=True),
    }[fate]
    child = Agent("Card", [card, aim("mail", [Charged], Receipt | None, lambda _: None)])
    steps, subagents = delegating(child, how)
    shop = Agent("Shop", [*steps, till.bank, CLOSE], subagents=subagents, read_only=True)
    async with new_platform(agents=[shop, child]) as platform:
        run = await platform.run(shop, Order())
    assert till == ["card", "bank"] if fate == "only reads" else till == ["card"]
    assert (run.status is Status.COMPLETED) == (fate == "only reads")
    assert fate == "only reads" or "by_bank is another route, but by_card" in run.explain()


@pytest.mark.parametrize(
    ("outcome", "paid"), [(Charged(), ["card"]), (Refused(), ["card", "bank"])]
)
async def test_a_childs_result_commits_its_parent_unless_it_leads_nowhere(
    platform, till, outcome, paid
):
    card = aim(
        "by_card", [Order], Charged | Refused, till.paying("card", outcome), at_most_once=True
    )
    mail = step("mail", [Charged], Receipt | None, lambda _: None)
    await platform.run(
        Agent("Shop", [mail, till.bank, CLOSE], subagents=[Agent("Card", [card])]), Order()
    )
    assert till == paid


async def test_a_model_does_not_get_to_call_a_failed_payment_again(new_platform, till):
    child = Agent("Card", [aim("by_card", [Order], Receipt, till.paying("card", OSError()))])
    call = AIMessage("", tool_calls=[{"id": "1", "name": "Card", "args": {"in0": {}}}])
    chat = Agent(
        "Chat", [aim("chat", [Ai], str, lambda ai: ai.text("Pay.", tools=[child]))], read_only=True
    )
    async with new_platform(
        agents=[child], models={"default": ScriptedModel(call, call, "ok")}
    ) as platform:
        assert ((await platform.run(chat)).status, till) == (Status.FAILED, ["card"])


async def test_a_refusal_within_a_task_group_is_not_routed_around(new_platform, till):
    child = Agent("Card", [aim("by_card", [Order], Receipt, confirm="Pay?")])

    async def pay(order):
        async with asyncio.TaskGroup() as group:
            group.create_task(RunSubagent(child, Receipt, order))

    shop = Agent("Shop", [step("pay", [Order], Receipt, pay), till.bank, CLOSE], read_only=True)
    async with new_platform(agents=[child]) as platform:
        run = await platform.run(shop, Order())
        assert ((await platform.decline(run.questions[0].id)).status, till) == (Status.DECLINED, [])


@pytest.mark.parametrize("retry", [None, Retry(2)])
async def test_a_gated_tool_asks_before_each_execution(new_platform, till, retry):
    pay = till.paying("wire", OSError(), "sent")

    @tool(confirm=True)
    def wire() -> str:
        return pay()

    settle = aim(
        "settle",
        [Context],
        str,
        lambda c: c.tools("bank").call("wire"),
        tool_groups="bank",
        retry=retry,
    )
    async with new_platform(tool_groups=[ToolGroup("bank", [wire])]) as platform:
        run = await platform.run(Agent("Clerk", [settle]))
        run = await platform.answer(run.questions[0].id, True)
        run = run if retry else await platform.resume(run.id)
        assert (run.status, till) == (Status.WAITING, ["wire"])
        assert (await platform.answer(run.questions[0].id, True)).result == "sent"


async def test_a_tool_that_is_unavailable_does_not_speak_for_its_step(new_platform, till):
    def mail() -> str:
        raise Unavailable("no post today")

    async def by_card(ctx):
        till.append("card")
        await ctx.tools("post").call("mail")

    card = step("by_card", [Context], Receipt, by_card, tool_groups="post")
    async with new_platform(tool_groups=[ToolGroup("post", [mail])]) as platform:
        run = await platform.run(Agent("Shop", [card, till.bank, CLOSE]), Order())
    assert (run.status, till) == (Status.FAILED, ["card"])
