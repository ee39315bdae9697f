"""No answer, new input or pattern gets a payment made twice, or strands one that was made."""

from contextlib import contextmanager

import pytest
from langchain_core.messages import AIMessage
from pydantic import SecretStr

from goalward import (
    Agent,
    Ai,
    Context,
    InvalidAnswer,
    Provided,
    RunSubagent,
    Status,
    Subagent,
    Unavailable,
    WaitFor,
    action,
    goal,
    tool,
)
from goalward.testing import ScriptedModel
from tests.core.engine.test_effects import CLOSE, Charged, Note, Order, Receipt, Till
from tests.core.kit import aim, check, raises, step

YES_OR_NO = {"type": "object", "properties": {}}
MAILER = Agent("Mailer", [aim("send", [Order], Receipt, lambda _: Receipt(), confirm="Send?")])


@pytest.fixture
def till():
    return Till()


def shipping(till):
    @goal
    async def ship(order: Order, note: Note | None, ctx: Context) -> str:
        await ctx.once("charge", lambda: till.append(ctx.key))
        if note is None:
            raise ValueError("no address")
        return "shipped"

    return Agent("Desk", [ship])


async def test_a_further_or_equal_input_goes_on_with_the_same_attempt(platform, till):
    run = await platform.run(shipping(till), Order())
    assert (await platform.resume(run.id, Order())).status is Status.FAILED
    assert ((await platform.resume(run.id, Note())).result, len(till)) == ("shipped", 1)


@pytest.mark.parametrize("where", ["once", "child"])
async def test_a_corrected_input_asks_before_a_recorded_effect_is_repeated(
    new_platform, till, where
):
    mail = aim("mail", [Charged], Receipt, raises(OSError("down")))
    pay = Agent("Pay", [till.card(Charged, Charged(), at_most_once=True), mail])
    desk = shipping(till) if where == "once" else Agent("Desk", [CLOSE], subagents=[pay])
    async with new_platform(agents=[desk]) as platform:
        run = await platform.resume((await platform.run(desk, Order())).id, Order(n=2))
        [question] = run.questions
        assert (question.kind, len(till)) == ("doubt", 1)
        assert "has run before, on other inputs" in question.message
        await platform.answer(question.id, True)
    assert len(till) == 2


@pytest.mark.parametrize("result", [Receipt(n=7), {"n": 7}])
async def test_a_doubt_is_answered_with_the_result_that_the_step_had(platform, till, result):
    card = till.card(Receipt, TimeoutError(), at_most_once=True)
    run = await platform.run(Agent("Shop", [card, till.bank, CLOSE]), Order())
    assert "a resume asks a person before it runs again" in run.explain()
    [question] = (await platform.resume(run.id)).questions
    for wrong in (Note(), {"m": 7}, "yes"):
        with pytest.raises(InvalidAnswer, match="the result of by_card"):
            await platform.answer(question.id, wrong)
    assert ((await platform.answer(question.id, result)).result, till) == ("receipt 7", ["card"])


@pytest.mark.parametrize(
    "then",
    [
        lambda: WaitFor.confirm(Receipt(), "OK?"),
        lambda: WaitFor.form(Receipt, "Which?"),
        lambda: RunSubagent(MAILER, Receipt),
    ],
)
async def test_a_refusal_after_guarded_code_opens_no_other_route(new_platform, till, then):
    @action(at_most_once=True, on_decline="reroute")
    def by_card(order: Order) -> WaitFor[Receipt] | RunSubagent[Receipt]:
        till.append("card")
        return then()

    async with new_platform(agents=[MAILER]) as platform:
        run = await platform.run(Agent("Shop", [by_card, till.bank, CLOSE]), Order())
        run = await platform.decline(run.questions[0].id)
    assert (run.status, till) == (Status.DECLINED, ["card"])


@pytest.mark.parametrize("planner", ["parallel", "p2p"])
@pytest.mark.parametrize("hands_over", [False, True])
async def test_routes_that_are_started_together_do_not_both_pay(
    new_platform, till, planner, hands_over
):
    def route(name):
        pay = till.paying(name, Receipt())
        child = Agent(name.title(), [aim("pay", [Order], Receipt, pay, at_most_once=True)])

        def hand_over(order: Order) -> RunSubagent[Receipt]:
            return RunSubagent(child, Receipt)

        hand_over.__name__ = name
        own = step(name, [Order], Receipt, pay, at_most_once=True)
        return action(hand_over) if hands_over else own

    shop = Agent("Shop", [route("card"), route("bank"), CLOSE], planner=planner)
    async with new_platform(agents=[shop]) as platform:
        await platform.run(shop, Order())
    assert till == ["card"]


async def test_a_service_that_fails_to_close_does_not_speak_for_the_step(new_platform, till):
    @contextmanager
    def connect(caller):
        yield till
        raise Unavailable("it went away before the commit")

    @action
    def by_card(order: Order, database: Provided[Till]) -> Receipt:
        database.append("card")
        return Receipt()

    async with new_platform(provides={Till: connect}) as platform:
        run = await platform.run(Agent("Shop", [by_card, till.bank, CLOSE]), Order())
    assert (run.status, till) == (Status.FAILED, ["card"])


@pytest.mark.parametrize(
    ("outcome", "paid"), [("ok", ["card"]), (Unavailable("off"), ["card", "bank"])]
)
async def test_none_does_not_unsay_an_approved_tool(new_platform, till, outcome, paid):
    @tool(confirm=True)
    def pay() -> str:
        """Charge the card."""
        return till.paying("card", outcome)()

    @action
    async def clerk(order: Order, ai: Ai) -> Receipt | None:
        await ai.text("Pay.", tools=[pay])

    calling = AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": "1"}])
    async with new_platform(models={"default": ScriptedModel(calling, "Done.")}) as platform:
        run = await platform.run(Agent("Shop", [clerk, till.bank, CLOSE]), Order())
        await platform.answer(run.questions[0].id, True)
    assert till == paid


async def test_a_subagents_precondition_is_evaluated_afresh_after_a_wait_within_it(
    new_platform, till
):
    funds = [1]
    pay = Agent("Pay", [aim("pay", [Order], Receipt, till.paying("card", Receipt()), confirm="?")])
    parts = [check("funded", [Order], lambda _: bool(funds)), CLOSE]
    shop = Agent("Shop", parts, subagents=[Subagent(pay, pre="funded")])
    async with new_platform(agents=[shop]) as platform:
        run = await platform.run(shop, Order())
        funds.clear()
        run = await platform.answer(run.questions[0].id, True)
        assert (run.status, till) == (Status.STUCK, [])
        assert 'the precondition "funded" of Pay no longer holds' in run.explain()
        funds.append(1)
        run = await platform.resume(run.id)
        run = await platform.answer(run.questions[0].id, True)
    assert (run.status, till) == (Status.COMPLETED, ["card"])


async def test_a_step_whose_own_effect_falsifies_its_precondition_asks_to_go_on(platform, till):
    @goal(pre="unpaid")
    async def pay(order: Order, ctx: Context) -> str:
        await ctx.once("charge", lambda: till.append("card"))
        await ctx.ask("Mail the receipt?", YES_OR_NO)
        return "paid"

    run = await platform.run(
        Agent("Desk", [check("unpaid", [Order], lambda _: not till), pay]), Order()
    )
    [question] = (await platform.answer(run.questions[0].id, True)).questions
    assert '"unpaid" no longer holds' in question.message
    assert ((await platform.answer(question.id, True)).result, till) == ("paid", ["card"])


@pytest.mark.parametrize("planner", ["goap", "hybrid", "utility"])
async def test_approved_instalments_finish(platform, till, planner):
    loop = {"pre": "not settled", "max_runs": 5}
    steps = [
        check("settled", [Order], lambda order: order.n <= 0),
        till.card(Charged, Charged(), confirm="Pay?", **loop),
        step(
            "book", [Order, Charged], Order, lambda order, _: Order(n=order.n - 1), value=9, **loop
        ),
        aim("done", [Order], str, lambda _: "settled", pre="settled"),
    ]
    run = await platform.run(Agent("Desk", steps, planner=planner), Order(n=3))
    while run.questions:
        run = await platform.answer(run.questions[0].id, True)
    assert (run.result, len(till)) == ("settled", 3)


async def test_a_chain_of_guarded_steps_of_one_type_is_not_left_half_done(platform, till):
    def half(name, **flags):
        return step(
            name, [Order], Charged, till.paying(name, Charged()), at_most_once=True, **flags
        )

    steps = [half("debit", post="debited"), half("credit", pre="debited", post="credited")]
    done = aim("done", [Charged], str, lambda _: "moved", pre="credited")
    run = await platform.run(Agent("Move", [*steps, done]), Order())
    assert (run.result, till) == ("moved", ["debit", "credit"])


@pytest.mark.parametrize("when", ["opened", "used"])
async def test_a_secret_that_a_service_comes_by_stays_out_of_the_journal(new_platform, when):
    key = "sk9f8a7d6s5f4g3h2j1"

    class Gateway:
        def __init__(self, caller):
            self.key = None

        def __enter__(self):
            return self.sign_in() if when == "opened" else self

        def __exit__(self, *error): ...

        def sign_in(self):
            self.key = SecretStr(key)
            raise ConnectionError(f"401 for {key}")

    @goal
    def pay(order: Order, gateway: Provided[Gateway]) -> str:
        return gateway.sign_in()

    async with new_platform(provides={Gateway: Gateway}) as platform:
        run = await platform.run(Agent("Desk", [pay]), Order())
    assert "401 for [redacted]" in run.explain()
    assert key not in repr(run.events)
