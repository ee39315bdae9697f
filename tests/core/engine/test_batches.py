"""A subagent for each item of a list."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from goalward import Agent, All, Batch, Budget, DefinitionError, Each, Retry, Status, WaitFor
from goalward._execution import batches
from goalward_patterns import Parallel
from tests.core.kit import aim, function, models, step

Document, Policy, Checked, Held = models("Document Policy Checked Held")
LIST = aim("report", [list[Checked]], list[int], lambda checked: [each.n for each in checked])
BATCH = aim("report", [Batch[Checked]], Batch[Checked], lambda batch: batch)


def documents(*numbers):
    return [Document(n=n) for n in numbers]


def review(body=lambda document: Checked(n=document.n), returns=Checked, **options):
    return Agent("Review", [aim("review", [Document], returns, body, **options)])


def doubting(document):
    checked = Checked(n=document.n)
    return WaitFor.confirm(checked, f"{document.n}?") if document.n < 0 else checked


@pytest.fixture
def intake(new_platform):
    @asynccontextmanager
    async def opened(each, *steps):
        agent = Agent("Intake", steps, subagents=[each])
        async with new_platform(agents=[agent]) as platform:
            yield platform, agent

    return opened


@pytest.mark.parametrize("numbers", [[], [3, 1, 2, 1]])
async def test_results_come_in_the_lists_order_with_shared_inputs(intake, numbers):
    async def slowly(policy, document):
        await asyncio.sleep(document.n / 100)
        return Checked(n=document.n * policy.n)

    child = Agent("Review", [aim("review", [Policy, Document], Checked, slowly)])
    async with intake(Each(child), step("rules", [], Policy, lambda: Policy(n=10)), LIST) as (p, a):
        assert (await p.plan(a, documents(*numbers))).actions == ["rules", "Review", "report"]
        assert (await p.run(a, documents(*numbers))).result == [10 * n for n in numbers]


async def test_the_limit_counts_only_the_items_at_work_also_after_answers(intake):
    at_work, most = set(), [0]

    async def work(held):
        at_work.add(held.n)
        most[0] = max(most[0], len(at_work))
        await asyncio.sleep(0.05)
        at_work.remove(held.n)
        return Checked(n=held.n)

    asking = step("ask", [Document], Held, lambda document: Held(n=document.n), confirm="?")
    child = Agent("Review", [asking, aim("review", [Held], Checked, work)])
    async with intake(Each(child, limit=2), LIST) as (platform, agent):
        run = await platform.run(agent, documents(*range(7)))
        assert len(run.questions) == 7
        await asyncio.gather(*(platform.answer(q.id, True, wait=False) for q in run.questions))
        assert (await platform.wait(run.id)).result == list(range(7))
    assert most[0] <= 2


async def test_a_refusal_or_a_failure_is_that_items_alone(intake):
    def body(document):
        return doubting(document) if document.n else 1 / 0

    async with intake(Each(review(body, WaitFor[Checked] | Checked), limit=1), BATCH) as (p, agent):
        run = await p.run(agent, documents(-1, 5, 0, -2, 6))
        assert [child.status for child in run.children].count(Status.COMPLETED) == 2
        await p.decline(run.questions[0].id)
        batch = (await p.answer(run.questions[1].id, True)).result
    assert [checked.n for checked in batch.results] == [5, -2, 6]
    assert [(f.index, f.item, f.status) for f in batch.failures] == [
        (0, Document(n=-1), Status.DECLINED),
        (2, Document(n=0), Status.FAILED),
    ]
    assert "ZeroDivisionError" in batch.failures[1].reason


@pytest.mark.parametrize("also_reads_the_batch", [False, True])
async def test_a_list_needs_every_item_and_a_resume_runs_only_the_rest(
    intake, also_reads_the_batch
):
    calls = []

    def body(document):
        calls.append(document.n)
        return Checked(n=document.n) if document.n != 2 or calls.count(2) > 1 else 1 / 0

    both = aim("report", [list[Checked], Batch[Checked]], list[int], lambda c, _: [x.n for x in c])
    async with intake(Each(review(body)), both if also_reads_the_batch else LIST) as (
        platform,
        agent,
    ):
        run = await platform.run(agent, documents(1, 2, 3))
        assert run.status is Status.FAILED
        assert "1 of 3 items did not complete" in run.explain()
        assert (await platform.resume(run.id)).result == [1, 2, 3]
    assert sorted(calls) == [1, 2, 2, 3]


async def test_a_retry_tries_only_the_failed_items(intake):
    calls = []

    def body(document):
        calls.append(document.n)
        return Checked() if document.n or calls.count(0) > 1 else 1 / 0

    async with intake(Each(review(body, read_only=True), retry=Retry(2)), LIST) as (
        platform,
        agent,
    ):
        assert (await platform.run(agent, documents(0, 1))).status is Status.COMPLETED
    assert sorted(calls) == [0, 0, 1]


async def test_each_item_has_its_own_undo_and_a_cancellation_undoes_all(intake):
    held = set()
    release = function("release", [Held], None, lambda each: held.remove(each.n))
    hold = step("hold", [Document], Held, lambda d: held.add(d.n) or Held(n=d.n), undo=release)
    end = aim("review", [Held], WaitFor[Checked] | Checked, doubting)
    async with intake(Each(Agent("Review", [hold, end]), limit=2), BATCH) as (platform, agent):
        run = await platform.run(agent, documents(-1, 1, -2, 2, -3))
        await platform.decline(next(q.id for q in run.questions if q.message == "-1?"))
        assert held == {1, -2, 2, -3}
        assert (len((await platform.cancel(run.id)).undone), held) == (5, set())


async def test_a_batch_that_is_over_budget_goes_on_with_more(intake):
    async with intake(Each(review(), limit=2), LIST) as (platform, agent):
        run = await platform.run(agent, documents(*range(6)), budget=Budget(actions=3))
        assert run.status is Status.OVER_BUDGET
        assert (await platform.resume(run.id, budget=Budget(actions=20))).result == list(range(6))


async def test_a_batch_is_approved_once_and_times_out_as_a_whole(intake):
    stalling = review(lambda _: asyncio.Event().wait(), read_only=True)
    async with intake(Each(stalling, confirm="All?", timeout=0.5), LIST) as (platform, agent):
        run = await platform.run(agent, documents(1, 2))
        run = await platform.answer(run.questions[0].id, True)
    assert "timed out" in run.explain()
    assert [child.status for child in run.children] == [Status.CANCELLED] * 2


async def test_a_list_of_a_standard_type_goes_by_name(intake):
    child = Agent("Count", [aim("count", {"word": str}, int, len)])
    total = aim("total", {"lengths": list[int]}, int, sum)
    async with intake(Each(child, over="words", output="lengths"), total) as (platform, agent):
        assert (await platform.run(agent, {"words": ["a", "bcd"]})).result == 4
    with pytest.raises(DefinitionError, match='over="words"'):
        async with intake(Each(child), total) as (platform, agent):
            await platform.run(agent)


async def test_too_long_a_list_is_refused(intake, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ITEMS", 2)
    async with intake(Each(review()), LIST) as (platform, agent):
        run = await platform.run(agent, documents(1, 2, 3))
    assert ("a batch may have 2" in run.explain(), run.children) == (True, [])


async def test_in_parallel_a_waiting_item_holds_no_slot_and_a_refusal_stops_no_other(platform):
    each = step(
        "review", [Document], WaitFor[Checked] | Checked, doubting, max_runs=9, on_decline="reroute"
    )
    planner = Parallel(each="review", over=list[Document], limit=1)
    agent = Agent("a", [each, aim("count", [All[Checked]], int, len)], planner=planner)
    run = await platform.run(agent, documents(-1, -2, 3, 4))
    assert (len(run.questions), run.actions) == (2, ["review"] * 2)
    assert (await platform.decline(run.questions[0].id)).status is Status.WAITING
    run = await platform.answer(run.questions[1].id, True)
    assert (run.status, run.actions) == (Status.DECLINED, ["review"] * 3)
