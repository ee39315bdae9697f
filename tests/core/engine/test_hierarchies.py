"""The four forms of delegation make one tree, with one budget, cancellation and event stream."""

import asyncio
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage
from pydantic import Field

from goalward import (
    Agent,
    Ai,
    All,
    Budget,
    Context,
    DefinitionError,
    Platform,
    Retry,
    RunSubagent,
    Status,
    Subagent,
    SubagentFailed,
    ToolGroup,
    UserInput,
)
from goalward.testing import ScriptedModel
from tests.core.kit import aim, check, data_of, models, raises, step

In, A, B, Out = models("In A B Out")
DOUBLE = Agent(
    "double", [aim("work", [In], A, lambda given: A(n=2 * given.n))], description="Twice"
)
BROKEN = Agent("broken", [aim("work", [In], A, raises(OSError("down")))], read_only=True)
END = aim("end", [A], Out, lambda a: Out(n=a.n))


def calling(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "1"}])


def awaiting(child):
    async def body(_):
        return await RunSubagent(child, A)

    return body


async def test_an_awaited_child_gives_its_result_and_gather_fans_out(platform):
    barrier = asyncio.Barrier(20)

    async def meet(given):
        await barrier.wait()
        return A(n=given.n)

    child = Agent("child", [aim("work", [In], A, meet)])

    async def fan_out():
        return [
            a.n for a in await asyncio.gather(*(RunSubagent(child, A, In(n=n)) for n in range(20)))
        ]

    run = await platform.run(Agent("parent", [aim("fan_out", [], list[int], fan_out)]))
    assert (run.result, len(run.children), run.usage.actions) == (list(range(20)), 20, 21)


async def test_a_failed_child_can_be_caught_with_its_run(platform):
    async def careful(_):
        try:
            return await RunSubagent(BROKEN, A)
        except SubagentFailed as failure:
            return A(n=len(failure.run.status))

    assert (
        await platform.run(Agent("p", [step("careful", [In], A, careful), END]), In())
    ).result.n == 6


async def test_a_declared_subagent_is_a_step_that_needs_its_goals_inputs(platform):
    parent = Agent(
        "parent", [step("read", [UserInput], In, lambda _: In(n=2)), END], subagents=[DOUBLE]
    )
    run = await platform.run(parent, "x")
    assert (run.actions, run.result) == (["read", "double", "end"], Out(n=4))


async def test_a_subagent_takes_every_option_of_an_action(platform):
    subagents = [
        Subagent(DOUBLE, name="dear", cost=5),
        Subagent(DOUBLE, name="barred", pre="never"),
        Subagent(BROKEN, cost=1, retry=Retry(attempts=2)),
    ]
    parent = Agent("parent", [check("never", [In], lambda _: False), END], subagents=subagents)
    run = await platform.run(parent, In(n=1))
    assert run.actions == ["dear", "end"]
    assert [data["step"] for data in data_of(run, "step_failed")] == ["work", "work", "broken"]


async def test_a_timeout_cancels_the_child(platform):
    slow = Agent("slow", [aim("work", [In], A, lambda _: asyncio.Event().wait())])
    run = await platform.run(Agent("p", [END], subagents=[Subagent(slow, timeout=0.01)]), In())
    assert (run.status, run.children[0].status) == (Status.FAILED, Status.CANCELLED)


async def test_named_values_optional_inputs_and_chosen_goals_cross_over(platform):
    child = Agent(
        "child",
        [
            aim("other", [], B),
            aim(
                "shout",
                {"word": str, "b": B | None},
                str,
                lambda w, b: w.upper() + "!" * bool(b),
                output="loud",
            ),
        ],
    )
    end = aim("end", {"loud": str}, str, lambda loud: loud)
    parent = Agent("parent", [end], subagents=[Subagent(child, goal="shout")])
    assert (await platform.run(parent, {"word": "a"})).result == "A"
    assert (await platform.run(parent, {"word": "a"}, B())).result == "A!"
    with pytest.raises(DefinitionError, match="has 2 goals"):
        await platform.run(Agent("parent", [end], subagents=[child]))


async def test_two_subagents_may_return_one_type(platform):
    subagents = [DOUBLE, Subagent(DOUBLE, name="again")]
    assert (
        await platform.run(
            Agent("p", [aim("count", [All[A]], int, len)], subagents=subagents), In()
        )
    ).result == 2


async def test_a_model_may_call_an_agent_and_hears_of_its_failure(new_platform):
    echo = Agent("echo", [aim("say", [UserInput], str, lambda text: text.content * 2)])
    model = ScriptedModel(
        calling("echo", content="ab"),
        calling("double", in0={"n": 4}),
        calling("broken", in0={}),
        "done",
    )
    ask = aim("ask", [Ai], str, lambda ai: ai.text("go", tools=[echo, DOUBLE, BROKEN]))
    async with new_platform(models={"default": model}) as platform:
        run = await platform.run(Agent("parent", [ask]))
    first, second, third = data_of(run, "tool_called")
    assert (run.result, first["result"], second["result"]) == ("done", "abab", {"n": 8})
    assert "OSError: down" in third["error"]
    assert [child.agent for child in run.children] == ["echo", "double", "broken"]


async def test_each_child_keeps_its_own_planner_at_any_depth(platform):
    leaf = Agent("leaf", [step("extra", [In], B, value=1), aim("work", [In], A)], planner="utility")
    middle = Agent("middle", [step("extra", [In], B, value=1), aim("on", [A], A)], subagents=[leaf])
    run = await platform.run(
        Agent("root", [step("down", [In], A, awaiting(middle)), END]), In(), planner="hybrid"
    )
    [child] = run.children
    assert (child.actions, child.children[0].actions) == (["leaf", "on"], ["extra", "work"])
    assert (
        "    middle (goap): COMPLETED\n      leaf → A(n=0) (now replaced)\n"
        "        leaf (utility): COMPLETED" in run.explain()
    )


async def test_cancelling_a_parent_cancels_its_children_and_their_model_calls(new_platform):
    began, gate, model = asyncio.Barrier(3), asyncio.Event(), ScriptedModel("one", "two")

    async def slow(_, ai):
        await began.wait()
        await gate.wait()
        return A(n=len(await ai.text("late")))

    child = Agent("child", [aim("work", [In, Ai], A, slow)])
    parent = Agent(
        "p", [aim("count", [All[A]], int, len)], subagents=[child, Subagent(child, name="twin")]
    )
    async with new_platform(models={"default": model}) as platform:
        started = await platform.start(parent, In())
        await began.wait()
        run = await platform.cancel(started.id)
        gate.set()
    assert [each.status for each in (run, *run.children)] == [Status.CANCELLED] * 3
    assert (model.prompts, run.events[-1].run_id) == ([], run.id)


async def test_a_listener_on_the_root_hears_a_childs_tool_call_with_its_path(new_platform):
    def ping() -> str:
        return "pong"

    async def work(_, ctx):
        return A(n=len(await ctx.tools("net").call("ping") + ctx.caller))

    child = Agent("child", [aim("work", [In, Context], A, work, tool_groups="net")])
    async with new_platform(tool_groups=[ToolGroup("net", [ping])]) as platform:
        started = await platform.start(Agent("root", [END], subagents=[child]), In(), caller="me")
        heard = [
            event async for event in platform.events(started.id) if event.kind == "tool_called"
        ]
        assert (await platform.wait(started.id)).result == Out(n=6)
    assert [(event.path, event.data["result"]) for event in heard] == [(("root", "child"), "pong")]


async def test_fifty_parallel_actions_are_counted_exactly(new_platform):
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    model = ScriptedModel(*[AIMessage("x", usage_metadata=usage)] * 50)

    async def ask(ai):
        return A(n=len(await ai.text("go")))

    steps = [step(f"ask{n}", [Ai], A, ask) for n in range(49)] + [
        aim("last", [Ai, All[A]], A, lambda ai, _: ask(ai))
    ]
    async with new_platform(models={"default": model}, concurrency=50) as platform:
        run = await platform.run(Agent("a", steps))
    assert (run.usage.actions, run.usage.tokens) == (50, 500)


async def test_an_action_that_the_budget_cut_off_does_not_run_its_children_again(platform):
    ran = []
    child = Agent(
        "child", [aim("work", [In], A, lambda given: ran.append(given.n) or A(n=given.n))]
    )

    async def in_turn():
        return A(n=sum([(await RunSubagent(child, A, In(n=n))).n for n in (1, 2, 2)]))

    run = await platform.run(
        Agent("p", [step("in_turn", [], A, in_turn), END]), budget=Budget(actions=3)
    )
    assert (run.status, ran) == (Status.OVER_BUDGET, [1, 2])
    run = await platform.resume(run.id, budget=Budget(actions=5))
    assert (run.result, ran) == (Out(n=5), [1, 2, 2])


async def test_the_depth_limit_can_be_raised(platform):
    async def down(given):
        return A(n=1 + (await RunSubagent(deep, A, In(n=given.n - 1))).n) if given.n else A()

    deep = Agent("deep", [aim("down", [In], A, down)])
    run = await platform.run(deep, In(n=12))
    assert "depth limit" in run.explain()
    assert (await platform.resume(run.id, budget=Budget(depth=12))).result == A(n=12)


async def test_a_plan_shows_the_tree(platform):
    greedy = Agent("greedy", [aim("work", [In], B)], planner="utility")
    steps = [
        check("fine", [In], raises(OSError())),
        step("first", [In], B, pre="fine", cost=2),
        aim("on", [A, B], Out),
    ]
    middle = Agent("middle", steps, subagents=[DOUBLE])
    needy = Agent("needy", [aim("work", [In, Ai], A)])
    root = Agent("root", [aim("end", [Out, B, A], int)], subagents=[middle, greedy, needy])
    plan = await platform.plan(root, In())
    assert str(plan).splitlines()[:5] == [
        "middle → greedy → needy → end (cost 0)",
        "  middle: first → double → on (cost 2)",
        "    double: work (cost 0)",
        "  greedy: utility chooses its steps as it goes",
        "  needy: needy can't reach work.",
    ]
    assert plan.to_dict()["subagents"]["middle"]["subagents"]["double"]["actions"] == ["work"]
    assert '    subgraph s0 ["middle"]\n        s0_0["first"]' in plan.to_mermaid()


async def test_a_task_group_can_run_children_and_its_error_is_shown(platform):
    async def both(_):
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(RunSubagent(DOUBLE, A, In(n=n))) for n in (1, 2)]
        async with asyncio.TaskGroup() as group:
            group.create_task(RunSubagent(BROKEN, A, In(n=sum(t.result().n for t in tasks))))

    run = await platform.run(Agent("p", [aim("both", [In], A, both)]), In())
    assert run.children[2].get(In) == In(n=6)
    assert "both failed: broken can't reach work." in run.explain()


async def test_a_child_without_its_planner_is_a_note_in_the_plan(platform):
    child = Agent("child", DOUBLE.functions, planner="nope")
    plan = await platform.plan(Agent("p", [END], subagents=[child]), In())
    assert "child: There is no planner named nope" in str(plan)


def test_a_listed_input_keeps_its_parameters_limits():
    needs = {"count": Annotated[int, Field(gt=0)]}
    agent = Agent("a", [aim("end", needs, Out, export=True, inputs=["count"])])
    [export] = Platform(agents=[agent]).exports
    assert export.input_schema["properties"]["count"]["exclusiveMinimum"] == 0
