"""What is particular to Temporal: its limits, its histories, and its own controls."""

import asyncio
import random
import time
from dataclasses import dataclass

import pytest
from langchain_core.messages import AIMessage
from temporalio.client import WorkflowExecutionStatus

from goalward import (
    Agent,
    Ai,
    All,
    Budget,
    Context,
    GoalwardError,
    NotFound,
    QuestionClosed,
    Retry,
    RunSubagent,
    Status,
    goal,
    hookimpl,
)
from goalward._kernel.explaining import stopping
from goalward.testing import ScriptedModel
from goalward_temporal import _contract, _tree
from tests.benchmarks import tenfold
from tests.core.kit import aim, data_of, models, step
from tests.plugins.temporal.stores import platforms_on_a_new_queue

pytestmark = pytest.mark.temporal

In, A, Out = models("In A Out")
ASKS = Agent("asks", [aim("end", [In], Out, confirm="Sure?")])
MIB = 2**20


@dataclass
class Text:
    text: str


def noise(size):
    return Text(random.Random(size).randbytes(size // 2).hex())


def workflow_of(platform, client, run):
    return client.get_workflow_handle(f"{platform.queue}/{run.id}")


async def histories(platform, client, run):
    """The events of each of a tree's workflow's runs, the latest first."""
    id, run_id, found = f"{platform.queue}/{run.id}", None, []
    while run_id != "":
        found.append((await client.get_workflow_handle(id, run_id=run_id).fetch_history()).events)
        run_id = found[-1][0].workflow_execution_started_event_attributes.continued_execution_run_id
    return found


async def test_a_result_over_the_limit_fails_its_action_once():
    calls = []
    big = step("big", [In], Text, lambda _: calls.append(1) or noise(3 * MIB), retry=Retry())
    async with platforms_on_a_new_queue()() as platform:
        run = await platform.run(Agent("a", [big, aim("end", [Text], Out)]), In())
        assert (run.status, calls) == (Status.FAILED, [1])
        assert "takes 3 MiB as JSON, and this store's limit is 1.5 MiB" in run.explain()
        with pytest.raises(GoalwardError, match="The input takes 3 MiB"):
            await platform.run(Agent("a", [aim("end", [Text], Out)]), noise(3 * MIB))
        stuck = await platform.run(Agent("a", [aim("end", [Text], Out)]))
        with pytest.raises(GoalwardError, match="takes 3 MiB"):
            await platform.resume(stuck.id, noise(3 * MIB))


async def test_so_does_a_record_from_within_it_but_a_long_prompt_is_only_left_out():
    keep = aim("keep", [Context], Out, lambda ctx: ctx.once("x", lambda: noise(2 * MIB).text))
    ask = aim("ask", [Ai], str, lambda ai: ai.text(noise(2 * MIB).text))
    async with platforms_on_a_new_queue()(models={"default": ScriptedModel("ok")}) as platform:
        assert "takes 2 MiB" in (await platform.run(Agent("a", [keep]))).error
        run = await platform.run(Agent("b", [ask]))
    assert (run.result, data_of(run, "model_called")[0]["messages"]) == ("ok", [])


async def test_so_does_a_value_that_a_sync_action_binds():
    @goal
    def keep(ctx: Context) -> Out:
        ctx.bind("notes", noise(2 * MIB).text)
        return Out()

    async with platforms_on_a_new_queue()() as platform:
        assert "takes 2 MiB" in (await platform.run(Agent("a", [keep]))).error


async def test_a_long_history_continues_as_new_under_a_running_action(client):
    began, released = [], asyncio.Event()

    async def slow(_):
        began.append(1)
        await released.wait()
        return Text("slow")

    def count(a):
        if a.n == 11:
            released.set()
            return Out(n=a.n)
        return A(n=a.n + 1)

    async def turn(a):
        return count(a)

    child = Agent("child", [step("turn", [A], A | Out, turn, max_runs=20), aim("up", [Out], In)])
    steps = [
        step("slow", [A], Text, slow),
        step("counting", [A], In, lambda a: RunSubagent(child, In, a)),
        aim("end", [Text, In], Out, confirm="Sure?"),
    ]
    heard = []

    class Listener:
        @hookimpl
        def goalward_event(self, event):
            heard.append(event.seq)

    new_platform = platforms_on_a_new_queue(history_events=80)
    async with new_platform(agents=[child], plugins=[Listener()]) as platform:
        run = await platform.run(Agent("a", steps), A())
        run = await platform.answer(run.questions[0].id, True)
        assert len(await histories(platform, client, run)) > 2
    assert (run.status, began) == (Status.COMPLETED, [1])
    assert run.children[0].actions == ["turn"] * 12 + ["up"]
    assert [event.seq for event in run.events] == list(dict.fromkeys(heard))


@pytest.mark.parametrize("history_events", range(50, 70, 4))
async def test_it_can_continue_as_new_at_any_point_of_a_step(history_events):
    turn = step("turn", [A], A | Out, lambda a: A(n=a.n + 1) if a.n < 4 else Out(), max_runs=9)
    async with platforms_on_a_new_queue(history_events=history_events)() as platform:
        async with asyncio.timeout(60):
            run = await platform.run(Agent("a", [turn, aim("end", [Out], In)]), A())
    assert run.actions == ["turn"] * 5 + ["end"]


async def test_a_journal_that_is_larger_than_a_message_is_carried_over_whole(client):
    sizes = [MIB + 2 * n for n in range(4)]
    steps = [step(f"s{size}", [In], Text, lambda _, size=size: noise(size)) for size in sizes]
    end = aim("end", [All[Text]], list[int], lambda texts: [len(each.text) for each in texts])
    async with platforms_on_a_new_queue(history_events=50)(concurrency=1) as platform:
        run = await platform.run(Agent("a", [*steps, end]), In())
        past = await histories(platform, client, run)
    started = (e.activity_task_scheduled_event_attributes for events in past for e in events)
    assert "goalward.fetch" in {attributes.activity_type.name for attributes in started}
    assert run.result == sizes


async def test_a_full_journal_fails_the_run(monkeypatch):
    monkeypatch.setattr(_contract, "LARGEST_JOURNAL", MIB // 4)
    steps = [step(name, [In], Text, lambda _: noise(MIB // 2)) for name in "fg"]
    async with platforms_on_a_new_queue()(concurrency=1) as platform:
        run = await platform.run(Agent("a", [*steps, aim("end", [All[Text]], Out)]), In())
        assert (run.status, run.actions) == (Status.FAILED, ["f"])
        assert "journal is full, at 0.25 MiB" in run.explain()
        assert (await platform.cancel(run.id)).status is Status.CANCELLED


async def test_a_trees_actions_are_those_of_one_child_workflow_that_ends_with_it(client):
    child = Agent("child", [aim("make", [In], A)])
    async with platforms_on_a_new_queue()() as platform:
        run = await platform.run(Agent("a", [aim("end", [A], Out)], subagents=[child]), In())
        [events] = await histories(platform, client, run)
        ids = [e.child_workflow_execution_started_event_attributes for e in events]
        ids = [id for each in ids if (id := each.workflow_execution.workflow_id)]
        for id in ids:
            await client.get_workflow_handle(id).result()
        assert await workflow_of(platform, client, run).result() == "COMPLETED"
    owners = [id.removeprefix(f"{platform.queue}/").rpartition("~")[0] for id in ids]
    assert owners == [run.id]


async def test_more_children_than_temporal_allows_pending_activities(monkeypatch):
    # The server's limit is 2,000. The benchmark passes it; this holds the tree to a smaller one.
    monkeypatch.setattr(_tree, "_PLANS_AT_ONCE", 3)
    monkeypatch.setattr(_tree, "_STEPS_A_WORKFLOW", 7)
    pending, most, have_done = set(), [0], _tree.have_done

    async def counting(activity, task, policy):
        pending.add(task.number)
        most[0] = max(most[0], len(pending))
        try:
            return await have_done(activity, task, policy)
        finally:
            pending.discard(task.number)

    monkeypatch.setattr(_tree, "have_done", counting)
    async with platforms_on_a_new_queue()() as platform:
        assert (await platform.run(*tenfold.children(30))).result == sum(range(30))
    assert most == [3]


async def test_actions_that_await_subagents_leave_their_slots_free():
    agent, *inputs = tenfold.children(2)
    async with platforms_on_a_new_queue(slots=2)(agents=[agent]) as platform, asyncio.timeout(90):
        runs = await asyncio.gather(*(platform.run(agent, *inputs) for _ in range(5)))
    assert [run.result for run in runs] == [1] * 5


async def test_of_two_answers_from_two_platforms_one_is_recorded(client):
    new_platform = platforms_on_a_new_queue()
    async with new_platform(agents=[ASKS]) as one, new_platform(agents=[ASKS]) as other:
        [question] = (await one.run(ASKS, In())).questions
        answers = one.answer(question.id, True), other.answer(question.id, False)
        run, refusal = sorted(
            await asyncio.gather(*answers, return_exceptions=True),
            key=lambda outcome: isinstance(outcome, Exception),
        )
    assert isinstance(refusal, QuestionClosed)
    assert len(data_of(run, "question_answered")) == 1


async def test_the_budget_is_the_trees_whichever_worker_spends_it():
    ask = Agent("ask", [aim("ask", [In, Ai], A, lambda _, ai: ai.create(A, "Go"))])
    twice = Agent("twice", [aim("end", [A, Ai], str, lambda _, ai: ai.text("Go"))], subagents=[ask])
    usage = {"input_tokens": 5, "output_tokens": 5, "total_tokens": 10}
    model = ScriptedModel(AIMessage('{"n": 1}', usage_metadata=usage), "again")
    new_platform, options = platforms_on_a_new_queue(), {"models": {"default": model}}
    async with (
        new_platform(agents=[twice], **options) as one,
        new_platform(agents=[twice], **options),
    ):
        run = await one.run(twice, In(), budget=Budget(tokens=10))
    assert (run.status, run.usage.tokens, len(model.prompts)) == (Status.OVER_BUDGET, 10, 1)


async def test_a_waiting_run_goes_on_under_changed_code():
    new_platform = platforms_on_a_new_queue()
    first = step("first", [In], A, confirm="Sure?")
    async with new_platform() as platform:
        run = await platform.run(Agent("a", [first, aim("end", [A], Out)]), In())
    changed = Agent(
        "a", [first, step("added", [A], Text, lambda _: Text("")), aim("end", [Text], Out)]
    )
    async with new_platform(agents=[changed]) as platform:
        run = await platform.answer(run.questions[0].id, True)
    assert run.actions == ["first", "added", "end"]


async def test_cancelling_the_workflow_cancels_the_run(client):
    async with platforms_on_a_new_queue()() as platform:
        run = await platform.run(ASKS, In())
        await (workflow := workflow_of(platform, client, run)).cancel()
        assert await workflow.result() == "CANCELLED"
        assert (await platform.get(run.id)).status is Status.CANCELLED


async def test_a_stuck_run_stays_open_and_any_id_can_be_listed(client):
    new_platform, odd = platforms_on_a_new_queue(), 'it\'s \\ "odd" % _ é'
    async with new_platform() as platform:
        stuck = await platform.run(Agent(odd, [aim("end", [In], Out)]), id=odd)
        await platform.run(Agent("plain", [aim("end", [], Out)]), id="its")
        described = await workflow_of(platform, client, stuck).describe()
        assert described.status is WorkflowExecutionStatus.RUNNING
    async with new_platform() as platform, asyncio.timeout(30):
        while len(await platform.summaries("completed") + await platform.summaries("stuck")) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        assert [run.id for run in await platform.summaries(prefix="it")] == ["its", odd]
        assert [run.id for run in await platform.summaries(prefix=odd[:9], agent=odd)] == [odd]
        with pytest.raises(NotFound, match="There is no run nobody"):
            await platform.get("nobody")


async def test_a_slow_explanation_is_no_deadlock(monkeypatch):
    explain = stopping.ended
    monkeypatch.setattr(stopping, "ended", lambda *given: time.sleep(2.5) or explain(*given))
    agent = Agent("a", [aim("go", [], int | None, lambda: None)])
    async with platforms_on_a_new_queue()(agents=[agent]) as platform, asyncio.timeout(60):
        assert (await platform.run(agent)).status is Status.STUCK
