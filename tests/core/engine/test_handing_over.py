"""An action that returns `RunSubagent`."""

from goalward import Agent, Budget, Context, RunSubagent, Status
from tests.core.kit import aim, models, raises, step

In, A, B, Out = models("In A B Out")
CHILD = Agent(
    "child", [aim("work", [In, Context], Out, lambda given, ctx: Out(n=given.n + ctx.get("n", 0)))]
)


def parent(body, *more):
    return Agent("parent", [aim("hand", [In, Context], RunSubagent[Out], body), *more])


async def test_the_childs_result_is_the_actions(platform):
    run = await platform.run(parent(lambda *_: RunSubagent(CHILD, Out, In(n=5))), In(n=1))
    [child] = run.children
    assert (run.result, run.actions, run.usage.actions) == (Out(n=5), ["hand"], 2)
    assert (child.actions, child.result, child.usage.actions) == (["work"], Out(n=5), 1)
    assert {event.path for event in child.events} == {("parent", "child")}
    assert (await platform.get(child.id)).result == Out(n=5)


async def test_with_no_inputs_the_child_gets_the_actions_own_and_a_copy_of_what_is_bound(platform):
    def hand(_, ctx):
        ctx.bind("n", 10)
        return RunSubagent(CHILD, Out)

    assert (await platform.run(parent(hand), In(n=1))).result == Out(n=11)


async def test_the_child_sees_nothing_else_and_binds_nothing_for_its_parent(platform):
    def look(a, ctx):
        ctx.bind("n", 1)
        return B(n=a is not None)

    child = Agent("child", [aim("look", [A | None, Context], B, look)])
    steps = [
        step("hand", [In], RunSubagent[B], lambda _: RunSubagent(child, B)),
        aim("end", [B, Context], Out, lambda b, ctx: Out(n=b.n + ctx.get("n", 0))),
    ]
    assert (await platform.run(Agent("parent", steps), In(), A())).result == Out(n=0)


async def test_a_childs_failure_or_dead_end_is_a_reason_and_is_routed_around(platform):
    broken = Agent("broken", [aim("work", [In], Out, raises(OSError("down")))], read_only=True)
    needy = Agent("needy", [aim("work", [A], Out)])
    failed = await platform.run(parent(lambda *_: RunSubagent(broken, Out)), In())
    stuck = await platform.run(parent(lambda *_: RunSubagent(needy, Out)), In())
    assert (failed.status, stuck.status) == (Status.FAILED, Status.STUCK)
    assert "work failed: OSError: down" in failed.explain()
    assert "OSError: down" in failed.error
    assert "work needs A, which no step makes" in stuck.explain()
    other = aim("other", [In], Out, cost=1)
    assert (
        await platform.run(parent(lambda *_: RunSubagent(broken, Out), other), In())
    ).actions == ["other"]


async def test_resuming_a_parent_resumes_its_failed_child(platform):
    calls = []

    def flaky(_):
        calls.append("flaky")
        return Out(n=1 // (len(calls) - 2))

    child = Agent(
        "child",
        [
            step("reserve", [In], A, lambda _: calls.append("reserve") or A()),
            aim("flaky", [A], Out, flaky),
        ],
    )
    failed = await platform.run(parent(lambda *_: calls or RunSubagent(child, Out)), In())
    run = await platform.resume(failed.id)
    assert (run.result, calls, len(run.children)) == (Out(n=1), ["reserve", "flaky", "flaky"], 1)


async def test_a_subagent_that_is_neither_returned_nor_awaited_fails_the_action(platform):
    run = await platform.run(parent(lambda *_: RunSubagent(CHILD, Out) and Out()), In())
    assert "Return it, or await it" in run.error


async def test_the_childs_result_must_fit_the_actions_annotation(platform):
    other = Agent("other", [aim("work", [In], A)])
    assert (
        "declared to return Out"
        in (await platform.run(parent(lambda *_: RunSubagent(other, A)), In())).error
    )


async def test_one_budget_covers_the_tree(platform):
    run = await platform.run(
        parent(lambda *_: RunSubagent(CHILD, Out)), In(), budget=Budget(actions=1)
    )
    assert (run.status, run.children[0].status) == (Status.OVER_BUDGET, Status.OVER_BUDGET)
    run = await platform.resume(run.id, budget=Budget(actions=2))
    assert (run.status, run.usage.actions) == (Status.COMPLETED, 2)


async def test_an_agent_that_delegates_to_itself_stops_at_the_depth_limit(platform):
    endless = parent(lambda *_: RunSubagent(endless, Out))
    run = await platform.run(endless, In())
    assert (run.status, run.usage.actions) == (Status.OVER_BUDGET, 9)
    assert "the depth limit of 8 levels" in run.explain()
