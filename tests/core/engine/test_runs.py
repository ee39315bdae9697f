"""Starting, failing, resuming, cancelling and watching runs."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

import goalward
from goalward import (
    Agent,
    Budget,
    Context,
    GoalwardError,
    NotFound,
    Platform,
    Retry,
    RunNotFinished,
    Status,
)
from tests.core.kit import aim, check, data_of, models, raises, step

In, A, B, Out = models("In A B Out")
END = aim("end", [A], Out)
SIMPLE = Agent("simple", [step("make", [In], A), END])


def failing(times, error=None):
    keys = []

    def body(_, ctx):
        keys.append(ctx.key)
        if len(keys) <= times:
            raise error or OSError("down")
        return A()

    return body, keys


async def test_a_failed_read_only_action_is_routed_around(platform):
    steps = [step("cheap", [In], A, raises(OSError())), step("dear", [In], A, cost=1), END]
    run = await platform.run(Agent("a", steps, read_only=True), In())
    assert (run.status, run.actions, run.error) == (Status.COMPLETED, ["dear", "end"], None)


async def test_with_no_other_route_the_run_fails_and_keeps_the_traceback(platform):
    @goalward.action
    def quote(given: In) -> A:
        return list(given.model_fields_set)[9]

    run = await platform.run(Agent("a", [quote, END]), In())
    line = quote.__code__.co_firstlineno + 2
    assert run.status is Status.FAILED
    assert (
        f"quote failed: IndexError: list index out of range (test_runs.py:{line})" in run.explain()
    )
    assert "Traceback" in run.error
    with pytest.raises(RunNotFinished, match="quote failed"):
        _ = run.result


@pytest.mark.parametrize("error", [SystemExit(1), asyncio.CancelledError(), StopIteration()])
@pytest.mark.parametrize("in_thread", [False, True])
async def test_no_exception_of_an_action_hangs_or_ends_the_program(platform, error, in_thread):
    @goalward.action
    def plain(given: In) -> A:
        raise error

    make = plain if in_thread else step("make", [In], A, raises(error))
    assert (await platform.run(Agent("a", [make, END]), In())).status is Status.FAILED


async def test_resume_tries_the_failed_step_again_under_the_same_key(platform):
    body, keys = failing(1)
    steps = [step("first", [In], B), step("make", [B, Context], A, body), END]
    failed = await platform.run(Agent("a", steps), In())
    run = await platform.resume(failed.id)
    assert (run.actions, run.usage.actions) == (["first", "make", "end"], 3)
    assert len(keys) == 2
    assert keys[0] == keys[1]


@pytest.mark.parametrize(
    ("retry", "tries"), [(None, 1), (Retry(attempts=2), 2), (Retry(), 3), (Retry(on=KeyError), 1)]
)
async def test_user_code_is_retried_only_on_request(platform, retry, tries):
    body, keys = failing(2)
    run = await platform.run(
        Agent("a", [step("make", [In, Context], A, body, retry=retry), END]), In()
    )
    assert (len(keys), len(set(keys))) == (tries, 1)
    assert run.status is (Status.COMPLETED if tries == 3 else Status.FAILED)


async def test_once_is_not_repeated_by_a_retry(platform):
    charges = []

    async def pay(_, ctx):
        receipt = await ctx.once("charge", lambda: charges.append(1) or B(n=7), type=B)
        if not (seen := ctx.get("seen")):
            ctx.bind("seen", True)
            raise OSError
        return A(n=receipt.n + seen)

    run = await platform.run(
        Agent("a", [step("pay", [In, Context], A, pay, retry=Retry()), END]), In()
    )
    assert (charges, run.get(A)) == ([1], A(n=8))


async def test_a_timeout_fails_the_action(platform):
    slow = step("slow", [In], A, lambda _: asyncio.Event().wait(), timeout=0.01)
    run = await platform.run(Agent("a", [slow, END]), In())
    assert "slow failed: it timed out after 0.01 seconds" in run.explain()


async def test_a_stuck_run_says_what_is_missing_and_goes_on_with_it(platform):
    stuck = await platform.run(SIMPLE, "hello")
    assert stuck.explain().splitlines() == [
        "simple can't reach end.",
        "  end needs A",
        "    make needs In, which no step makes",
        "No step takes the UserInput that the run was given.",
        "Give the run an In.",
    ]
    assert (await platform.resume(stuck.id, A())).actions == ["end"]


async def test_the_cause_at_the_end_of_a_long_chain_is_still_shown(platform):
    kinds = models(" ".join(f"T{n}" for n in range(1200)))
    chain = [step(f"s{n}", [kinds[n]], kinds[n + 1]) for n in range(1199)]
    explanation = (await platform.run(Agent("a", [*chain, aim("end", kinds[-1:], Out)]))).explain()
    assert "s0 needs T0, which no step makes" in explanation
    assert len(explanation.splitlines()) < 50


async def test_the_budget_refuses_a_start_and_resume_takes_a_new_total(platform):
    run = await platform.run(SIMPLE, In(), budget=Budget(actions=1))
    assert (run.status, run.actions) == (Status.OVER_BUDGET, ["make"])
    assert "end can't start: the budget of 1 action is spent" in run.explain()
    assert (await platform.resume(run.id)).status is Status.OVER_BUDGET
    assert (await platform.resume(run.id, budget=Budget(actions=2))).status is Status.COMPLETED


async def test_a_budget_in_seconds(platform):
    run = await platform.run(SIMPLE, In(), budget=Budget(seconds=0))
    assert (run.status, run.usage.actions) == (Status.OVER_BUDGET, 0)


async def test_the_same_id_gives_the_same_run(platform):
    calls = []
    agent = Agent("a", [aim("end", [In], Out, lambda _: calls.append(1) or Out())])
    runs = await asyncio.gather(*(platform.run(agent, In(), id="order:1") for _ in range(3)))
    again = await platform.run(agent, In(), id="order:1")
    assert ({run.status for run in [*runs, again]}, calls) == ({Status.COMPLETED}, [1])
    with pytest.raises(goalward.Conflict, match="is taken by a run with another"):
        await platform.run(SIMPLE, In(), id="order:1")


async def test_events_are_past_and_live_and_json(platform):
    gate = asyncio.Event()

    async def make(_, ctx):
        ctx.progress("halfway")
        await gate.wait()
        return A()

    started = await platform.start(Agent("a", [step("make", [In, Context], A, make), END]), In())
    assert started.status is Status.RUNNING
    seen = []
    async for event in platform.events(started.id):
        seen.append(event)
        if event.kind == "progress":
            gate.set()
    assert seen == (await platform.wait(started.id)).events
    assert [event.seq for event in seen] == list(range(1, len(seen) + 1))
    assert [event async for event in platform.events(started.id, after=len(seen) - 1)] == seen[-1:]
    assert all(json.loads(json.dumps(event.data)) == event.data for event in seen)


async def test_cancel_stops_the_running_step(platform):
    began, ended = asyncio.Event(), asyncio.Event()

    async def make(_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    started = await platform.start(Agent("a", [step("make", [In], A, make), END]), In())
    await began.wait()
    assert (await platform.cancel(started.id)).status is Status.CANCELLED
    await ended.wait()
    assert (await platform.resume(started.id)).status is Status.CANCELLED


async def test_closing_the_platform_ends_its_waiters_and_its_tasks(new_platform):
    before = asyncio.all_tasks()
    async with new_platform() as platform:
        hang = Agent("a", [aim("hang", [], Out, lambda: asyncio.Event().wait())])
        waiter = asyncio.create_task(platform.wait((await platform.start(hang)).id))
        await asyncio.sleep(0)
    with pytest.raises(GoalwardError, match="was closed"):
        await waiter
    assert asyncio.all_tasks() == before
    with pytest.raises(GoalwardError, match="is closed"):
        await platform.run(SIMPLE)


async def test_memory_keeps_only_the_latest_stopped_runs():
    async with Platform(settings={"runs_in_memory": 2}) as platform:
        ids = [(await platform.run(SIMPLE, *[In()] * (n % 2))).id for n in range(4)]
        assert [run.id for run in await platform.runs()] == ids[:1:-1]
        assert [run.id for run in await platform.runs(Status.STUCK)] == [ids[2]]
        with pytest.raises(NotFound, match="no run"):
            await platform.get(ids[0])


async def test_context_binds_json_or_typed_values_and_knows_the_caller(platform):
    @goalward.action
    def first(ctx: Context) -> A:
        ctx.bind("plain", {"a": [1]})
        ctx.bind("typed", B(n=2), type=B)
        ctx.get("plain")["a"].clear()
        with pytest.raises(GoalwardError, match="type="):
            ctx.bind("wrong", B())
        return A()

    read = lambda _, ctx: repr([ctx.get("plain"), ctx.get("typed"), ctx.get("no"), ctx.caller])  # noqa: E731
    run = await platform.run(Agent("a", [first, aim("end", [A, Context], str, read)]), caller="ops")
    assert run.result == "[{'a': [1]}, B(n=2), None, 'ops']"
    assert [data["key"] for data in data_of(run, "bound")] == ["plain", "typed"]


async def test_the_log_is_bound_to_the_run_and_never_printed(platform, caplog, capsys):
    def speak(ctx):
        ctx.log.warning("careful", amount=3)
        return Out()

    run = await platform.run(Agent("a", [aim("speak", [Context], Out, speak)]))
    assert all(part in caplog.text for part in ("careful", run.id, "step='speak'", "amount=3"))
    assert capsys.readouterr().out == ""


async def test_the_sync_form_works_inside_an_event_loop_as_in_a_notebook():
    assert goalward.run(SIMPLE, In()).result == Out()
    with pytest.raises(GoalwardError, match="no goal named"):
        goalward.run(SIMPLE, In(), goal="absent")


async def test_an_agent_or_goal_is_addressed_by_name(new_platform):
    one, two = (Agent(name, [aim("done", [], str, lambda n=name: n)]) for name in ("one", "two"))
    async with new_platform(agents=[one, two, SIMPLE]) as platform:
        assert (await platform.run("one")).result == "one"
        assert (await platform.run("two.done")).result == "two"
        assert (await platform.run("end", A())).result == Out()
        with pytest.raises(NotFound, match="one.done or two.done"):
            await platform.run("done")


async def test_only_inputs_that_would_be_enough_are_suggested(platform):
    both = aim("end", [A, B], Out)
    one_will_do = Agent("a", [step("a", [In], A), step("b", [In], B), both])
    assert (await platform.run(one_will_do)).explain().endswith("\nGive the run an In.")
    assert (await platform.run(Agent("a", [both]))).explain().endswith("Give the run an A and a B.")
    broken = Agent("a", [step("a", [In], A), aim("end", [A], Out, raises(OSError()))])
    assert "Give the run" not in (await platform.run(broken, In())).explain()


async def test_needs_that_exclude_each_other_are_named(platform):
    either = Agent("a", [step("sort", [In], A | B), aim("end", [A, B], Out)])
    assert "sort returns A or B, never both" in (await platform.run(either, In())).explain()
    steps = [step("a", [In], A), check("ok", [A], bool), step("b", [A], B, pre="not ok")]
    run = await platform.run(Agent("a", [*steps, aim("end", [B], Out, pre="ok")]), In())
    assert "end needs ok and b needs not ok" in run.explain()


async def test_a_new_input_that_no_step_has_runs_left_for_is_pointed_out(platform):
    stuck = await platform.run(
        Agent("a", [step("parse", [In], A | None, lambda _: None), END]), In()
    )
    assert (
        "no runs left for its newer input" in (await platform.resume(stuck.id, In(n=1))).explain()
    )


async def test_a_failure_that_was_routed_around_is_still_explained(platform):
    goals = [aim("pay", [In], Out, raises(KeyError("bug")), value=10), aim("refuse", [In], A)]
    assert (
        "pay failed: KeyError: 'bug' (kit.py:"
        in (await platform.run(Agent("a", goals), In())).explain()
    )


async def test_arguments_of_the_wrong_kind(platform):
    with pytest.raises(GoalwardError, match=r"Budget\(actions=20\)"):
        await platform.run(SIMPLE, In(), budget=5)
    with pytest.raises(GoalwardError, match="A goal is a type or a name"):
        await platform.run(SIMPLE, goal=In())
    with pytest.raises(GoalwardError, match="models maps roles"):
        Platform(models="ollama:qwen3")
    assert (await platform.run(SIMPLE, In(), goal=END)).result == Out()


async def test_a_timeout_does_not_count_the_opening_of_tools(new_platform):
    @asynccontextmanager
    async def slow_to_open():
        await asyncio.sleep(0.05)
        yield []

    quick = aim("quick", [], Out, tool_groups="slow", timeout=0.01)
    async with new_platform(tool_groups=[goalward.ToolGroup("slow", slow_to_open)]) as platform:
        assert (await platform.run(Agent("a", [quick]))).status is Status.COMPLETED


async def test_tries_before_a_restart_still_count(tmp_path):
    tries, second = [], asyncio.Event()

    async def fail():
        tries.append(1)
        if len(tries) == 2:
            second.set()
            await asyncio.Event().wait()
        raise OSError("no")

    agent = Agent("a", [aim("fail", [], Out, fail, retry=Retry(attempts=3))])
    options = {"agents": [agent], "store": tmp_path / "runs.db", "settings": {"backoff": 0}}
    async with Platform(**options) as platform:
        await platform.start(agent, id="run")
        await second.wait()
    async with Platform(**options) as platform:
        assert ((await platform.resume("run")).status, len(tries)) == (Status.FAILED, 4)
        await platform.resume("run")
    assert len(tries) == 7


async def test_summaries_are_filtered_and_paged(platform):
    for number in range(5):
        agent = Agent("odd" if number % 2 else "even", [aim("end", [A], B)])
        await platform.run(agent, *[A()] * (number > 0), id=f"r{number}")

    async def ids(*status, **options):
        return [run.id for run in await platform.summaries(*status, **options)]

    assert await ids(offset=1, limit=2) == ["r3", "r2"]
    assert await ids("completed", agent="even") == ["r4", "r2"]
    assert await ids(prefix="r1") == ["r1"]
    with pytest.raises(GoalwardError, match="whole numbers"):
        await ids(offset=-1)
