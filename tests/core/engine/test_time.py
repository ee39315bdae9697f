"""Deadlines, timers and signals."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.messages import AIMessage

from goalward import (
    Agent,
    Ai,
    Context,
    DefinitionError,
    GoalwardError,
    NotFound,
    QuestionClosed,
    RunSubagent,
    Status,
    Subagent,
    WaitFor,
    action,
    goal,
    tool,
)
from goalward._engine import changes
from goalward.testing import Clock, ScriptedModel
from tests.core.kit import aim, models, step

In, Approved, Paid, Bounced, Other, Out = models("In Approved Paid Bounced Other Out")
DAY = timedelta(days=1)
END = aim("end", [Approved], Out, lambda approved: Out(n=approved.n))


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def platform(new_platform, clock):
    async with new_platform(clock=clock) as opened:
        yield opened


def approval(name, n, **options):
    return step(name, [In], Approved, lambda _: Approved(n=n), confirm=f"{name}?", **options)


def waiting(returns, wait, **options):
    return step("wait", [In], WaitFor[returns], lambda _: wait(), **options)


async def test_a_question_expires_and_the_run_is_declined(platform, clock):
    run = await platform.run(Agent("a", [approval("boss", 1, expires=2 * DAY), END]), In())
    [question] = run.questions
    assert (question.expires_at, question.approver) == (clock.now() + 2 * DAY, None)
    assert abs(question.asked_at - clock.now()) < timedelta(minutes=1)
    assert f"until {question.expires_at:%Y-%m-%d %H:%M:%S} UTC" in run.explain()
    await clock.advance(days=1)
    assert (await platform.get(run.id)).status is Status.WAITING
    await clock.advance(days=1)
    run = await platform.get(run.id)
    assert (run.status, run.questions) == (Status.DECLINED, [])
    assert 'boss expired: an answer to "boss?" had not come' in run.explain()
    with pytest.raises(QuestionClosed, match="expired at"):
        await platform.answer(question.id, True)


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("is_silent", [False, True])
async def test_silence_escalates_while_a_no_stops(new_platform, clock, is_silent, is_nested):
    terms = {"confirm": "boss?", "expires": DAY, "approver": "boss"}
    child = Subagent(Agent("Boss", [aim("boss", [In], Approved, **terms)]), on_expiry="reroute")
    steps = [approval("owner", 2, cost=5, approver="owner"), END]
    steps += (
        []
        if is_nested
        else [approval("boss", 1, expires=DAY, on_expiry="reroute", approver="boss")]
    )
    desk = Agent("a", steps, subagents=[child] * is_nested)
    async with new_platform(clock=clock, agents=[desk]) as platform:
        run = await platform.run(desk, In())
        assert await platform.questions(approver="boss") == run.questions
        assert (
            await platform.questions(approver="owner")
            == await platform.questions(approver=None)
            == []
        )
        if not is_silent:
            assert (await platform.decline(run.questions[0].id)).status is Status.DECLINED
            return
        await clock.advance(days=30)
        [question] = await platform.questions(approver="owner", limit=1)
        assert (await platform.answer(question.id, True)).result == Out(n=2)


async def test_a_late_answer_is_refused_though_no_timer_has_fired(new_platform):
    class Jumping:
        by = timedelta(0)

        def now(self):
            return datetime.now(UTC) + self.by

    asking = waiting(Approved, lambda: WaitFor.form(Approved, "How much?", expires=DAY))
    async with new_platform(clock=(clock := Jumping())) as platform:
        run = await platform.run(Agent("a", [asking, END]), In())
        clock.by = 2 * DAY
        assert await platform.questions() == []
        with pytest.raises(QuestionClosed, match="expired"):
            await platform.answer(run.questions[0].id, Approved())
        assert (await platform.wait(run.id)).status is Status.DECLINED


async def test_each_timer_on_the_way_fires_at_its_own_time(platform, clock):
    began, seen = clock.now(), []
    first = waiting(Other, lambda: WaitFor.time(DAY, Other(n=4)))

    @action
    def again(other: Other) -> WaitFor[Approved]:
        seen.append(clock.now())
        return WaitFor.time(began + 2 * DAY, Approved(n=other.n))

    run = await platform.run(Agent("a", [first, again, END]), In())
    [wait] = run.waits
    assert (run.status, run.questions, wait.step, wait.until) == (
        "WAITING",
        [],
        "wait",
        began + DAY,
    )
    await clock.advance(days=3)
    assert ((await platform.get(run.id)).result, seen) == (Out(n=4), [began + DAY])


async def test_a_time_that_has_passed_is_no_wait_and_a_timer_may_only_post(platform, clock):
    past = waiting(Approved, lambda: WaitFor.time(clock.now() - DAY, Approved(n=1)))
    rest = step("rest", [], WaitFor[None], lambda: WaitFor.time(60), post="rested")
    run = await platform.run(
        Agent("a", [past, rest, aim("end", [Approved], Out, pre="rested")]), In()
    )
    assert [wait.step for wait in run.waits] == ["rest"]
    await clock.advance(minutes=1)
    assert (await platform.get(run.id)).result == Out()


async def test_a_working_platform_fires_real_timers(new_platform):
    nap = Agent("a", [waiting(Approved, lambda: WaitFor.time(0.3, Approved(n=5))), END])
    async with new_platform() as platform, platform.working(remote=False), asyncio.timeout(60):
        run = await platform.start(nap, In())
        while (run := await platform.get(run.id)).status is not Status.COMPLETED:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    assert run.result == Out(n=5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: WaitFor.time(datetime(2030, 1, 1)), "has no zone"),  # noqa: DTZ001
        (lambda: WaitFor.time("tomorrow"), "a datetime or a timedelta"),
        (lambda: WaitFor.signal(Paid, expires=-1), "above 0"),
        (lambda: WaitFor.confirm(1, "?", approver=""), "must be a role"),
        (lambda: approval("boss", 1, expires="2d"), "seconds or a timedelta"),
        (lambda: Clock(datetime(2030, 1, 1)), "has no zone"),  # noqa: DTZ001
    ],
)
def test_a_time_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(DefinitionError, match=message):
        make()


async def test_terms_on_a_step_that_asks_nothing_are_refused(platform):
    with pytest.raises(DefinitionError, match="has approver=, but asks nothing"):
        await platform.run(Agent("a", [aim("pay", [In], Out, approver="finance")]), In())


def webhook(**terms):
    settle = aim("end", [Paid], Out, lambda paid: Out(n=paid.n))
    return [waiting(Paid | Bounced, lambda: WaitFor.signal(Paid | Bounced, **terms)), settle]


@pytest.mark.parametrize("value", [Paid(n=3), {"Paid": {"n": 3}}])
async def test_a_signal_is_a_steps_result_and_its_key_counts_once(platform, value):
    run = await platform.run(Agent("a", webhook()), In())
    assert [(wait.signal, wait.until) for wait in run.waits] == [("Bounced | Paid", None)]
    assert "wait waits for the signal Bounced | Paid" in run.explain()
    assert (await platform.signal(run.id, value, key="k")).result == Out(n=3)
    assert (await platform.signal(run.id, Paid(n=9), key="k")).result == Out(n=3)
    with pytest.raises(GoalwardError, match="is COMPLETED, so it takes no signal"):
        await platform.signal(run.id, value)


async def test_an_early_signal_is_kept_until_a_child_wants_it(new_platform):
    top = Agent(
        "Top",
        [aim("close", [Out], int, lambda out: out.n)],
        subagents=[Subagent(Agent("Bank", webhook()), confirm="Go?")],
    )
    async with new_platform(agents=[top]) as platform:
        run = await platform.run(top, In())
        assert (await platform.signal(run.id, Paid(n=1))).questions == run.questions
        await platform.signal(run.id, Paid(n=2))
        assert (await platform.answer(run.questions[0].id, True)).result == 1


async def test_a_signal_can_be_sent_to_one_child(new_platform):
    ids = {}

    @goal
    def listen(given: In, ctx: Context) -> WaitFor[Paid]:
        ids[given.n] = ctx.run_id
        return WaitFor.signal(Paid)

    child = Agent("Child", [listen])

    @goal
    async def both() -> list[int]:
        return [
            p.n for p in await asyncio.gather(*(RunSubagent(child, Paid, In(n=n)) for n in (0, 1)))
        ]

    async with new_platform(agents=[child]) as platform:
        await platform.run(Agent("Top", [both]))
        await platform.signal(ids[1], Paid(n=11))
        assert (await platform.signal(ids[0], Paid(n=10))).result == [10, 11]


async def test_a_signal_that_comes_too_late_is_refused(platform, clock):
    run = await platform.run(Agent("a", webhook(expires=DAY)), In())
    await clock.advance(days=1)
    assert (
        "wait expired: the signal Bounced | Paid had not come"
        in (await platform.get(run.id)).explain()
    )
    with pytest.raises(GoalwardError, match="is DECLINED"):
        await platform.signal(run.id, Paid())


async def test_a_signal_that_nothing_could_take_is_refused(platform, monkeypatch):
    asking = step("ask", [In], WaitFor[Other], lambda _: WaitFor.form(Other, "?"))

    @action
    def hear(other: Other) -> WaitFor[Approved]:
        return WaitFor.signal(Approved)

    run = await platform.run(Agent("a", [asking, hear, END]), In())
    for value, message in [
        (Paid(), "never waits for a signal of type Paid, only for"),
        ({"Approved": {"m": 1}}, "The signal Approved is not valid"),
    ]:
        with pytest.raises(GoalwardError, match=message):
            await platform.signal(run.id, value)
    with pytest.raises(NotFound):
        await platform.signal("nobody", Approved())
    monkeypatch.setattr(changes, "MOST_KEPT", 2)
    for _ in range(2):
        await platform.signal(run.id, Approved())
    with pytest.raises(GoalwardError, match="keeps 2 signals"):
        await platform.signal(run.id, Approved())


async def test_a_tools_question_has_its_approver(new_platform):
    @tool(confirm=True, approver="finance")
    def refund() -> str: ...

    call = AIMessage("", tool_calls=[{"name": "refund", "args": {}, "id": "1"}])
    agent = Agent("a", [aim("go", [Ai], str, lambda ai: ai.text("Go", tools=[refund]))])
    async with new_platform(agents=[agent], models={"default": ScriptedModel(call)}) as platform:
        run = await platform.run(agent)
    assert [question.approver for question in run.questions] == ["finance"]
    with pytest.raises(DefinitionError, match="needs confirm=True"):
        tool(approver="finance")


async def test_a_run_can_be_read_after_an_early_signal_and_an_answer(new_platform):
    Early, Bill = models("Early Bill")
    hear = aim("hear", [Bill], WaitFor[Early], lambda _: WaitFor.signal(Early))
    agent = Agent("a", [step("pay", [], Bill, confirm="Pay?"), hear])
    async with new_platform(agents=[agent]) as platform:
        run = await platform.run(agent)
        await platform.signal(run.id, Early(n=4))
        await platform.answer(run.questions[0].id, True)
        run = await platform.get(run.id)
    assert (run.result.n, [e.seq for e in run.events]) == (4, [*range(1, len(run.events) + 1)])
