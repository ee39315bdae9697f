"""`ctx.once`, fresh preconditions after a wait, and what ends a step."""

import asyncio
from contextlib import suppress

import pytest

from goalward import Agent, Context, Retry, Status, ToolGroup, WaitFor, action, goal
from tests.core.kit import aim, check, models, raises, step

Order, Reason, Out = models("Order Reason Out")
YES_OR_NO = {"type": "object", "properties": {}}


def doing(body, **options):
    return Agent("a", [aim("work", [Context], str, body, **options)])


@pytest.mark.parametrize(("again", "status"), [(True, Status.COMPLETED), (False, Status.DECLINED)])
async def test_a_function_that_was_cut_off_is_in_doubt(platform, a_while, again, status):
    calls = []

    async def charge():
        calls.append(1)
        await asyncio.sleep(60 if len(calls) == 1 else 0)
        return "paid"

    agent = doing(lambda ctx: ctx.once("charge", charge), timeout=a_while / 2, retry=Retry(3))
    [question] = (await platform.run(agent)).questions
    assert (question.kind, calls) == ("doubt", [1])
    assert ((await platform.answer(question.id, again)).status, len(calls)) == (status, 1 + again)


@pytest.mark.parametrize("options", [{}, {"repeatable": True}])
async def test_a_function_that_raised_is_called_again(platform, options):
    outcomes = iter([raises(OSError()), lambda: "paid"])
    agent = doing(lambda ctx: ctx.once("charge", next(outcomes), **options), retry=Retry(2))
    assert (await platform.run(agent)).result == "paid"


async def test_the_actions_own_second_call_after_a_cut_is_the_same_call(platform, a_while):
    calls = []

    async def charge():
        calls.append(1)
        await asyncio.sleep(60)

    async def impatient(ctx):
        with suppress(TimeoutError):
            async with asyncio.timeout(a_while / 2):
                await ctx.once("charge", charge)
        return await ctx.once("charge", charge)

    run = await platform.run(doing(impatient))
    assert ([question.kind for question in run.questions], calls) == (["doubt"], [1])


async def test_a_call_that_the_action_itself_tried_again_is_not_made_a_third_time(platform):
    paid, outcomes = [], iter([raises(OSError())])

    async def persistent(ctx):
        for _ in range(2):
            with suppress(OSError):
                await ctx.once("charge", next(outcomes, lambda: paid.append(1)))
                break
        raise ValueError("later")

    run = await platform.run(doing(persistent, retry=Retry(2)))
    assert (paid, "Give each effect its own name" in run.explain()) == ([1], True)


async def test_one_name_from_two_tasks_is_an_error(platform):
    paid = []

    async def payroll(ctx, name):
        async def pay(who):
            return await ctx.once(name(who), lambda: paid.append(who) or who)

        return "".join(await asyncio.gather(pay("A"), pay("B")))

    run = await platform.run(doing(lambda ctx: payroll(ctx, lambda _: "pay")))
    assert ("is called from two tasks" in run.explain(), "B" in paid) == (True, False)
    assert (await platform.run(doing(lambda ctx: payroll(ctx, str)))).result == "AB"


@pytest.mark.parametrize("wait", ["its own approval", "an earlier form", "its own question"])
async def test_preconditions_are_evaluated_afresh_after_a_wait(platform, wait):
    world = {"status": "pending"}

    async def cancel(_, ctx):
        if wait == "its own question":
            await ctx.ask("Sure?", YES_OR_NO)
        world["status"] = "cancelled"
        return Out()

    is_form, confirm = wait == "an earlier form", "Cancel?" if wait == "its own approval" else None
    steps = [
        check("is_pending", [Order], lambda _: world["status"] == "pending"),
        step(
            "ask",
            [],
            WaitFor[Reason],
            lambda: WaitFor.form(Reason, "Why?") if is_form else Reason(),
        ),
        aim("cancel", [Reason, Context], Out, cancel, pre="is_pending", confirm=confirm),
    ]
    run = await platform.run(Agent("a", steps), Order())
    world["status"] = "shipped"
    run = await platform.answer(run.questions[0].id, {} if is_form else True)
    assert (run.status, world["status"]) == (Status.STUCK, "shipped")
    assert "needs is_pending, which is false" in run.explain()


async def test_one_approval_does_not_cover_the_restart_after_a_pause(platform):
    starts = []

    async def ask(ctx):
        starts.append(1)
        return str(await ctx.ask("Sure?", YES_OR_NO))

    run = await platform.run(doing(ask, confirm="Go?"))
    for message, begun in (("Go?", 0), ("Sure?", 1), ("has to start again from its first line", 1)):
        [question] = run.questions
        assert (message in question.message, len(starts)) == (True, begun)
        run = await platform.answer(question.id, True)
    assert run.result == "{}"


async def test_no_recorded_call_runs_while_a_pause_unwinds_an_action(new_platform):
    released = []

    def release() -> None:
        released.append("tool")

    @goal(tool_groups="locks")
    async def hold(ctx: Context) -> str:
        try:
            await ctx.ask("Go on?", YES_OR_NO)
        finally:
            with suppress(asyncio.CancelledError):
                await ctx.tools("locks").call("release")
            await ctx.once("release", lambda: released.append("once"))
        return "done"

    async with new_platform(tool_groups=[ToolGroup("locks", [release])]) as platform:
        [finding] = platform.check(Agent("a", [hold]))
        assert (finding.level, "`finally` around ctx.ask" in finding.message) == ("warning", True)
        run = await platform.run(Agent("a", [hold]))
        assert (run.status, released) == (Status.WAITING, [])
        await platform.answer(run.questions[0].id, True)
    assert released == ["tool", "once"]


class Panic(BaseException):
    pass


class Unspeakable(Exception):
    def __str__(self):
        raise Panic

    @property
    def __notes__(self):
        raise RuntimeError


class Misleading(Exception):
    __slots__ = ()
    declined = in_doubt = retried = True


ERRORS = [
    Panic,
    Unspeakable,
    Misleading,
    SystemExit,
    KeyboardInterrupt,
    GeneratorExit,
    StopIteration,
]


@pytest.mark.parametrize("error", [*ERRORS, asyncio.CancelledError])
@pytest.mark.parametrize("where", ["async", "sync", "condition", "cost", "tool", "once"])
async def test_any_exception_ends_its_step(new_platform, error, where):
    def fail() -> Out:
        raise error

    steps = {
        "async": [aim("work", [], Out, fail)],
        "sync": [action(fail), aim("end", [Out], str)],
        "condition": [check("ok", [], fail), aim("work", [], Out, pre="ok")],
        "cost": [aim("work", [], Out, cost=lambda: fail())],  # noqa: PLW0108
        "tool": [
            aim("work", [Context], Out, lambda c: c.tools("kit").call("fail"), tool_groups="kit")
        ],
        "once": [aim("work", [Context], Out, lambda ctx: ctx.once("fail", fail))],
    }[where]
    async with new_platform(tool_groups=[ToolGroup("kit", [fail])]) as platform:
        run = await platform.run(Agent("a", steps))
    assert (run.status, error.__name__ in run.explain()) == (Status.FAILED, True)
