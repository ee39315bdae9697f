"""Runs that wait for people."""

import asyncio

import pytest
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from goalward import (
    Agent,
    Ai,
    Context,
    DefinitionError,
    InvalidAnswer,
    NotFound,
    QuestionClosed,
    RunSubagent,
    Status,
    Subagent,
    ToolGroup,
    WaitFor,
    tool,
)
from goalward.testing import ScriptedModel
from tests.core.kit import aim, data_of, models, raises, step

In, A, B, Out = models("In A B Out")


class Address(BaseModel):
    street: str
    number: int


def payment(paid, name="pay", **options):
    def pay(given):
        paid.append((name, given.n))
        return Out(n=given.n)

    return aim(name, {"given": In}, Out, pay, **options)


def gated(paid):
    @tool(confirm=True)
    def pay(to: str, amount: int = 1) -> str:
        paid.append((to, amount))
        return "paid"

    return pay


async def test_a_confirmed_step_starts_only_once_it_is_approved(platform):
    paid = []
    waiting = await platform.run(Agent("a", [payment(paid, confirm="Pay {given.n}?")]), In(n=5))
    [question] = waiting.questions
    assert (waiting.status, paid, await platform.questions()) == (Status.WAITING, [], [question])
    assert (question.kind, question.message, question.values) == (
        "confirm",
        "Pay 5?",
        {"given": {"n": 5}},
    )
    run = await platform.answer(question.id, True, by="ops")
    assert (run.result, paid, run.questions) == (Out(n=5), [("pay", 5)], [])
    [answered] = [event for event in run.events if event.kind == "question_answered"]
    assert (answered.data["by"], answered.at > waiting.events[-1].at) == ("ops", True)


async def test_an_answer_is_validated_first_and_counts_once(platform):
    ran = []
    ask = step(
        "ask", [In], WaitFor[Address], lambda _: ran.append(1) or WaitFor.form(Address, "Where?")
    )
    waiting = await platform.run(
        Agent("a", [ask, aim("end", [Address], str, lambda a: a.street)]), In()
    )
    [question] = waiting.questions
    assert (question.kind, question.schema["required"]) == ("form", ["street", "number"])
    for wrong in ({"street": "High"}, True, "High", None, In()):
        with pytest.raises(InvalidAnswer, match="takes a.* Address"):
            await platform.answer(question.id, wrong)
    assert (
        await platform.answer(question.id, {"street": "High", "number": "1"}, by="kim")
    ).result == "High"
    assert (await platform.answer(question.id, Address(street="High", number=1))).result == "High"
    with pytest.raises(QuestionClosed, match="differently by kim"):
        await platform.answer(question.id, False)
    with pytest.raises(NotFound, match="no question"):
        await platform.answer(question.id + "9", True)
    assert ran == [1]


async def test_only_true_approves(platform):
    waiting = await platform.run(Agent("a", [payment([], confirm="Pay?")]), In())
    for vague in ("no", "yes", 1, None, {}):
        with pytest.raises(InvalidAnswer, match="True or False"):
            await platform.answer(waiting.questions[0].id, vague)


async def test_an_approved_value_becomes_the_result(platform):
    propose = step("propose", [In], WaitFor[A], lambda _: WaitFor.confirm(A(n=7), "Seven?"))
    waiting = await platform.run(Agent("a", [propose, aim("end", [A], int, lambda a: a.n)]), In())
    assert (waiting.questions[0].values, waiting.get(A)) == ({"A": {"n": 7}}, None)
    assert (await platform.answer(waiting.questions[0].id, True)).result == 7


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize("on_decline", ["stop", "reroute"])
async def test_a_refusal_is_routed_around_only_on_request(platform, depth, on_decline):
    paid = []
    options = {"on_decline": on_decline}
    functions, subagents = [payment(paid, confirm="Pay?", **options)], []
    for level in range(depth):
        subagents, functions = (
            [Subagent(Agent(f"level{level}", functions, subagents=subagents), goal=Out, **options)],
            [],
        )
    agent = Agent(
        "root",
        [*functions, step("dear", [In], Out, lambda _: paid.append("dear") or Out(), cost=5)],
        subagents=subagents,
    )
    if not depth:
        agent = Agent("root", [*functions, payment(paid, "dear", cost=5)])
    waiting = await platform.run(agent, In(), goal=Out)
    run = await platform.answer(waiting.questions[0].id, False, by="kim")
    if on_decline == "stop":
        assert (run.status, paid) == (Status.DECLINED, [])
        assert 'kim said no to "Pay?"' in run.explain()
    else:
        assert (run.status, run.actions) == (Status.COMPLETED, ["dear"])


async def test_several_questions_wait_at_once_and_other_work_goes_on(platform):
    steps = [
        step("a", [In], A, confirm="A?"),
        step("b", [In], B, confirm="B?"),
        aim("end", [A, B], Out),
    ]
    first, second = (await platform.run(Agent("a", steps), In())).questions
    run = await platform.answer(second.id, True)
    assert (run.status, run.actions, run.questions) == (Status.WAITING, ["b"], [first])
    assert (await platform.answer(first.id, True)).status is Status.COMPLETED


async def test_nothing_that_rests_on_an_approval_runs_before_it(platform):
    steps = [
        step("book", [In], B),
        step("approve", [In], A, confirm="OK?", read_only=True),
        aim("end", [A, B], Out),
    ]
    assert (await platform.run(Agent("a", steps), In())).actions == []


async def test_a_question_is_answered_while_another_step_is_at_work(platform):
    approved = asyncio.Event()

    async def slow(_):
        await approved.wait()
        return B()

    steps = [
        step("slow", [In], B | None, slow),
        step("a", [In], A, lambda _: approved.set() or A(), confirm="A?", read_only=True),
    ]
    started = await platform.start(Agent("a", [*steps, aim("end", [A, B], Out)]), In())
    async for event in platform.events(started.id):
        if event.kind == "question_asked":
            await platform.answer(event.data["question"], True, wait=False)
    assert (await platform.get(started.id)).status is Status.COMPLETED


async def test_of_two_answers_at_once_exactly_one_wins(platform):
    paid = []
    [question] = (await platform.run(Agent("a", [payment(paid, confirm="Pay?")]), In())).questions
    answers = [platform.answer(question.id, value) for value in (True, False)]
    ends = await asyncio.gather(*answers, return_exceptions=True)
    assert sum(isinstance(end, QuestionClosed) for end in ends) == 1
    assert len(paid) == isinstance(ends[1], QuestionClosed)


async def test_a_question_closes_when_its_value_is_replaced_or_its_run_is_cancelled(platform):
    paid = []
    waiting = await platform.run(Agent("a", [payment(paid, confirm="Pay {given.n}?")]), In(n=1))
    revised = await platform.resume(waiting.id, In(n=9000))
    assert [question.message for question in revised.questions] == ["Pay 9000?"]
    await platform.cancel(waiting.id)
    for question in (*waiting.questions, *revised.questions):
        with pytest.raises(QuestionClosed, match="no longer waits"):
            await platform.answer(question.id, True)
    assert paid == []


async def test_gated_calls_wait_together_and_a_refusal_goes_back_to_the_model(new_platform):
    paid = []
    calls = [{"name": "pay", "args": {"to": to}, "id": to} for to in "AB"]
    model = ScriptedModel(AIMessage("", tool_calls=calls), "done")
    ask = aim("ask", [Ai], str, lambda ai: ai.text("Pay both", tools=[gated(paid)]))
    async with new_platform(models={"default": model}) as platform:
        to_a, to_b = (await platform.run(Agent("a", [ask]))).questions
        assert (await platform.answer(to_b.id, False)).questions == [to_a]
        run = await platform.answer(to_a.id, True)
    assert (run.result, paid, len(model.prompts)) == ("done", [("A", 1)], 2)
    assert "refused" in data_of(run, "tool_called")[0]["error"]


async def test_an_approval_is_for_the_exact_arguments_and_no_wrapper_can_swallow_the_wait(
    new_platform,
):
    paid, amounts = [], [10, 9000, 9000]

    async def transfer(ctx):
        try:
            return await ctx.tools("bank").call("pay", to="x", amount=amounts.pop(0))
        except Exception:
            return "swallowed"

    async with new_platform(tool_groups=[ToolGroup("bank", [gated(paid)])]) as platform:
        [small] = (
            await platform.run(
                Agent("a", [aim("go", [Context], str, transfer, tool_groups="bank")])
            )
        ).questions
        [large] = (await platform.answer(small.id, True)).questions
        assert (large.values["amount"], paid) == (9000, [])
        assert (await platform.answer(large.id, True)).result == "paid"
    assert paid == [("x", 9000)]


async def test_an_awaiting_action_starts_again_but_its_calls_do_not(platform):
    log = []
    child = Agent("child", [payment(log, confirm="Pay?")])

    async def parent(given, ctx):
        log.append("top")
        await ctx.once("reserve", lambda: log.append("reserve"))
        return await RunSubagent(child, Out, given)

    waiting = await platform.run(Agent("a", [aim("parent", [In, Context], Out, parent)]), In())
    assert waiting.questions[0].run_id == waiting.children[0].id
    run = await platform.answer(waiting.questions[0].id, True)
    assert (run.status, log) == (Status.COMPLETED, ["top", "reserve", ("pay", 0), "top"])


@pytest.mark.parametrize("in_a_child", [False, True])
@pytest.mark.parametrize("again", [False, True])
async def test_an_at_most_once_step_that_raised_is_not_routed_around_or_repeated_unasked(
    platform, in_a_child, again
):
    tries = []

    def wire(_):
        tries.append(1)
        return Out(n=1 // (len(tries) - 1))

    once, dear = (
        aim("wire", [In], Out, wire, at_most_once=True),
        aim("cheque", [In], Out, raises(AssertionError()), cost=5),
    )
    child = Agent("child", [once])
    hand = aim("hand", [In], RunSubagent[Out], lambda _: RunSubagent(child, Out))
    failed = await platform.run(Agent("a", [hand if in_a_child else once, dear]), In())
    assert (failed.status, failed.usage.actions) == (Status.FAILED, 1 + in_a_child)
    assert "may have taken effect" in failed.explain()
    [question] = (await platform.resume(failed.id)).questions
    assert (question.kind, tries) == ("doubt", [1])
    run = await platform.answer(question.id, again)
    assert (run.status, len(tries)) == ((Status.COMPLETED, 2) if again else (Status.DECLINED, 1))


async def test_a_timeout_is_not_routed_around_while_a_childs_payment_is_under_way(
    platform, a_while
):
    child = Agent(
        "child", [aim("pay", [In], A, lambda _: asyncio.Event().wait(), at_most_once=True)]
    )
    steps = [step("other", [In], A, cost=5), aim("end", [A], Out)]
    run = await platform.run(Agent("a", steps, subagents=[Subagent(child, timeout=a_while)]), In())
    assert (run.status, run.actions) == (Status.FAILED, [])
    assert [question.kind for question in (await platform.resume(run.id)).questions] == ["doubt"]


async def test_a_model_cannot_repeat_an_agent_whose_outcome_is_in_doubt(new_platform):
    child = Agent("till", [aim("pay", [], Out, raises(TimeoutError("bank")), at_most_once=True)])
    call = AIMessage("", tool_calls=[{"name": "till", "args": {}, "id": "1"}])
    ask = aim("ask", [Ai], str, lambda ai: ai.text("Pay", tools=[child]))
    async with new_platform(models={"default": ScriptedModel(call, call, "done")}) as platform:
        run = await platform.run(Agent("a", [ask]))
        assert (run.status, len(run.children)) == (Status.FAILED, 1)
        [doubt] = (await platform.resume(run.id)).questions
    assert "pay failed: TimeoutError: bank" in doubt.message


async def test_cancelling_says_what_may_have_taken_effect(platform):
    began = asyncio.Event()
    pay = aim("pay", [In], A, lambda _: began.set() or asyncio.Event().wait(), at_most_once=True)
    started = await platform.start(
        Agent("a", [aim("end", [A], Out)], subagents=[Agent("child", [pay])]), In()
    )
    await began.wait()
    assert "pay was under way, and may or may not" in (await platform.cancel(started.id)).explain()


async def test_a_broken_confirm_message_opens_no_ungated_route(platform):
    paid = []
    with pytest.raises(DefinitionError, match="In has no m. Choose from: n"):
        await platform.run(Agent("a", [payment(paid, confirm="Pay {given.m}?")]), In())
    steps = [payment(paid, confirm="Pay {given.n:%Y}?"), payment(paid, "ungated", cost=5)]
    run = await platform.run(Agent("a", steps), In())
    assert (run.status, paid) == (Status.FAILED, [])
    assert "confirm message can't be filled in" in run.explain()


async def test_a_misspelt_field_leaves_the_question_open(platform):
    ask = aim("ask", [], WaitFor[A], lambda: WaitFor.form(A, "How many?"))
    [question] = (await platform.run(Agent("a", [ask]))).questions
    with pytest.raises(InvalidAnswer, match="m: "):
        await platform.answer(question.id, {"m": 3})
    assert (await platform.answer(question.id, {"n": 3})).result == A(n=3)


async def test_instances_in_an_answer_keep_their_member_of_a_union(new_platform):
    Charge, Refund = models("Charge Refund")
    entries = list[Charge | Refund]
    agent = Agent("a", [aim("ask", [], WaitFor[entries], lambda: WaitFor.form(entries, "Which?"))])
    async with new_platform(agents=[agent]) as platform:
        run = await platform.answer((await platform.run(agent)).questions[0].id, [Refund(n=5)])
    assert run.result == [Refund(n=5)]
