"""Middleware sees every call once, and what it blocks ends the run, on every store."""

import asyncio
from contextlib import suppress

import pytest
from langchain_core.messages import AIMessage

from goalward import (
    Agent,
    Ai,
    Blocked,
    Context,
    DefinitionError,
    Platform,
    Retry,
    RunSubagent,
    Status,
    ToolGroup,
    UserInput,
    action,
    condition,
    goal,
    tool,
)
from goalward.testing import ScriptedModel
from tests.core.ai.asking import Done, calls
from tests.core.kit import data_of, models

[Draft] = models("Draft")
USAGE = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}


class Redact:
    def __init__(self):
        self.seen = []

    async def model_call(self, request, proceed):
        self.seen.append(request)
        messages = [(m.type, m.text.replace("Ada", "X")) for m in request.messages]
        reply = await proceed(request.replace(messages=messages))
        return reply.text.replace("Bob", "Y")


class Limit:
    def __init__(self):
        self.most, self.seen = 500, []

    async def tool_call(self, request, proceed):
        self.seen.append(request)
        if request.arguments.get("amount", 0) > self.most:
            raise Blocked("over the limit")
        return await proceed(request)


class Refuse:
    async def model_call(self, request, proceed):
        raise Blocked("not today")


def bank(paid, **options):
    @tool(**options)
    def pay(amount: int) -> str:
        """Pay an amount."""
        paid.append(amount)
        return "paid"

    return [ToolGroup("bank", [pay])]


@goal(tool_groups=["bank"])
async def pay_600(ctx: Context) -> Done:
    await ctx.tools("bank").call("pay", amount=600)
    return Done()


PAYER = Agent("Payer", [pay_600])


async def test_the_record_has_what_was_sent_and_got_and_is_not_passed_again(new_platform):
    @goal
    async def greet(ai: Ai, ctx: Context) -> str:
        reply = await ai.text("I am Ada.")
        await ctx.ask("Go on?", {"type": "object", "properties": {}})
        return reply

    model, redact = ScriptedModel(AIMessage("I am Bob.", usage_metadata=USAGE)), Redact()
    async with new_platform(models={"default": model}, middleware=[redact]) as platform:
        run = await platform.run(Agent("Greeter", [greet]), caller={"user": 7})
        run = await platform.answer(run.questions[0].id, True)

    [request], [record] = redact.seen, data_of(run, "model_called")
    assert (run.result, model.prompts, run.usage.tokens) == ("I am Y.", ["I am X."], 10)
    assert (request.agent, request.step, request.caller) == ("Greeter", "greet", {"user": 7})
    assert record["messages"] == [{"role": "human", "content": "I am X."}]
    assert "Ada" not in repr(list(run.events))
    assert "Bob" not in repr(list(run.events))


async def test_it_sees_planners_conditions_subagents_and_streams(new_platform):
    @condition
    async def is_fine(text: UserInput, ai: Ai) -> bool:
        return await ai.text("Fine?") == "yes"

    @goal(pre=["is_fine"])
    async def recite(text: UserInput, ai: Ai) -> str:
        return "".join([piece async for piece in ai.stream("Recite.")])

    child = Agent("Child", [is_fine, recite])

    @action
    async def first(text: UserInput) -> Draft:
        return Draft(n=len(await RunSubagent(child, str)))

    @action
    def other(text: UserInput) -> Draft:
        return Draft()

    @goal
    def last(draft: Draft) -> int:
        return draft.n

    choice = {"steps": [{"name": "first", "brief": "Go."}], "reason": "it is better"}
    model, redact = ScriptedModel(choice, "yes", "Dear Bob"), Redact()
    boss = Agent("Boss", [first, other, last], planner="supervisor")
    options = {"agents": [boss, child], "models": {"default": model}, "middleware": [redact]}
    async with new_platform(**options) as platform:
        run = await platform.run(boss, "hello")

    assert run.result == len("Dear Y")
    assert [(r.agent, r.step, r.stream) for r in redact.seen[:3]] == [
        ("Boss", "planner", False),
        ("Child", "is_fine", False),
        ("Child", "recite", True),
    ]
    assert [data["text"] for data in data_of(run, "text_streamed")] == ["Dear Y"]


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.parametrize("is_caught", [False, True])
@pytest.mark.parametrize("depth", [0, 2])
async def test_blocked_has_no_retry_and_no_other_route(new_platform, depth, is_caught, read_only):
    paid, limit, others = [], Limit(), []

    def level(number, child):
        @goal(cost=1, read_only=read_only, retry=Retry(attempts=3), tool_groups=["bank"])
        async def cheap(ctx: Context) -> Done:
            with suppress(Exception if is_caught else ()):
                await (
                    RunSubagent(child, Done) if child else ctx.tools("bank").call("pay", amount=600)
                )
            with suppress(Exception):
                await ctx.tools("bank").call("pay", amount=1)
            return Done()

        @goal(cost=5)
        def dear() -> Done:
            others.append(number)
            return Done()

        return Agent(f"Level{number}", [cheap, dear])

    agents = [level(0, None)]
    for number in range(1, depth + 1):
        agents.append(level(number, agents[-1]))
    async with new_platform(agents=agents, tool_groups=bank(paid), middleware=[limit]) as platform:
        run = await platform.run(agents[-1])

    assert (run.status, paid, others, len(limit.seen)) == (Status.FAILED, [], [], 1)
    assert "Limit blocked the call of pay by cheap: over the limit" in run.explain()
    assert "over the limit" in run.error


async def test_a_model_is_not_told_of_a_blocked_call_so_as_to_try_again(new_platform):
    @goal
    async def delegate(ai: Ai) -> str:
        return await ai.text("Pay.", tools=[PAYER])

    model, paid = ScriptedModel(calls("Payer"), "I found another way."), []
    options = {"models": {"default": model}, "tool_groups": bank(paid), "middleware": [Limit()]}
    async with new_platform(agents=[PAYER], **options) as platform:
        run = await platform.run(Agent("Boss", [delegate]))

    assert (run.status, paid, len(model.prompts)) == (Status.FAILED, [], 1)


@pytest.mark.parametrize("planner", ["goap", "supervisor"])
async def test_a_blocked_planner_or_condition_fails_the_run(new_platform, planner):
    @condition
    async def is_fine(ai: Ai) -> bool:
        return await ai.text("Fine?") == "yes"

    @goal(pre=["is_fine"] * (planner == "goap"), cost=1)
    def cheap() -> Done:
        return Done()

    @goal(cost=5)
    def dear() -> Done:
        return Done()

    agent, model = Agent("Chooser", [is_fine, cheap, dear], planner=planner), ScriptedModel()
    async with new_platform(models={"default": model}, middleware=[Refuse()]) as platform:
        run = await platform.run(agent)

    assert (run.status, data_of(run, "step_started"), model.prompts) == (Status.FAILED, [], [])
    assert [(d["blocked"], d["messages"]) for d in data_of(run, "model_called")] == [(True, [])]


async def test_a_resumed_run_puts_its_blocked_call_to_middleware_again(new_platform):
    @goal
    def delegate() -> Done:
        return RunSubagent(PAYER, Done)

    paid, limit = [], Limit()
    async with new_platform(agents=[PAYER], tool_groups=bank(paid), middleware=[limit]) as platform:
        run = await platform.run(Agent("Boss", [delegate]))
        statuses = [run.status, (await platform.resume(run.id)).status]
        limit.most = 1000
        statuses.append((await platform.resume(run.id)).status)

    assert (statuses, paid) == ([Status.FAILED, Status.FAILED, Status.COMPLETED], [600])


class Halve:
    def __init__(self, *shares):
        self.shares = iter(shares)

    async def tool_call(self, request, proceed):
        await asyncio.sleep(0.03)
        amount = request.arguments["amount"] // next(self.shares, 2)
        return await proceed(request.replace(arguments={"amount": amount}))


@pytest.mark.parametrize(("shares", "made"), [((), [300]), ((2, 1), [])])
async def test_a_person_approves_the_arguments_that_the_tool_gets(new_platform, shares, made):
    paid = []
    options = {"tool_groups": bank(paid, confirm=True), "middleware": [Halve(*shares)]}
    async with new_platform(**options) as platform:
        [question] = (await platform.run(PAYER)).questions
        run = await platform.answer(question.id, True)

    assert (question.values, paid) == ({"amount": 300}, made)
    assert made or "other arguments than a person had approved" in run.error


async def test_nobody_is_asked_to_approve_a_blocked_call(new_platform):
    async with new_platform(tool_groups=bank([], confirm=True), middleware=[Limit()]) as platform:
        run = await platform.run(PAYER)

    assert (run.status, data_of(run, "question_asked")) == (Status.FAILED, [])


async def test_an_agent_that_is_a_tool_can_wait_for_a_person(new_platform):
    @goal
    async def delegate(ai: Ai) -> str:
        return await ai.text("Pay.", tools=[PAYER])

    model, paid = ScriptedModel(calls("Payer"), "Done."), []
    options = {"models": {"default": model}, "tool_groups": bank(paid, confirm=True)}
    (limit := Limit()).most = 1000
    async with new_platform(agents=[PAYER], middleware=[limit], **options) as platform:
        run = await platform.run(Agent("Boss", [delegate]))
        run = await platform.answer(run.questions[0].id, True)

    assert (run.result, paid) == ("Done.", [600])


async def test_an_approved_call_counts_as_made_though_middleware_fails_on_its_result(new_platform):
    class Broken:
        async def tool_call(self, request, proceed):
            return (await proceed(request))["status"]

    @goal(cost=1, tool_groups=["bank"])
    async def by_card(ctx: Context) -> Done | None:
        with suppress(Exception):
            await ctx.tools("bank").call("pay", amount=5)
            return Done()
        return None

    @goal(cost=5)
    def by_bank() -> Done:
        paid.append("again")
        return Done()

    paid = []
    async with new_platform(
        tool_groups=bank(paid, confirm=True), middleware=[Broken()]
    ) as platform:
        run = await platform.run(Agent("Shop", [by_card, by_bank]))
        run = await platform.answer(run.questions[0].id, True)

    assert (run.status, paid) == (Status.STUCK, [5])


async def test_middleware_that_forgets_to_return_fails_the_call(new_platform):
    class Forgetful:
        async def tool_call(self, request, proceed):
            await proceed(request)

    def count() -> int:
        return 1

    @goal(tool_groups=["g"])
    async def go(ctx: Context) -> str:
        return str(await ctx.tools("g").call("count"))

    options = {"tool_groups": [ToolGroup("g", [count])], "middleware": [Forgetful()]}
    async with new_platform(agents=[agent := Agent("a", [go])], **options) as platform:
        assert "it dropped the result" in (await platform.run(agent)).explain()


def test_middleware_is_refused_as_a_plugin():
    with pytest.raises(DefinitionError, match=r"Redact is middleware. Pass it as middleware="):
        Platform(plugins=[Redact()])
