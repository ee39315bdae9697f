"""Replaying a recorded run against today's code, and comparing two runs."""

import json

import pytest
from langchain_core.messages import AIMessage

from goalward import (
    Agent,
    Ai,
    Budget,
    Context,
    GoalwardError,
    Platform,
    RunSubagent,
    Status,
    WaitFor,
    tool,
)
from goalward._journal.events import event_to_json
from goalward.testing import ScriptedModel, assert_replays
from tests.core.kernel.test_properties import SEEDS
from tests.core.kit import aim, models, step
from tests.core.random_agents import RandomAgent

In, A, B, C, Out = models("In A B C Out")


def desk(
    log, *, prompt="Rate it", bonus=0, currency="usd", message="Pay?", extra=(), child_input=1
):
    @tool(confirm=True)
    def look_up(what: str) -> int:
        log.append("tool")
        return 4

    async def rate(given, ai, ctx):
        log.append("plain")
        ticket = await ctx.once(f"ticket in {currency}", lambda: log.append("once") or 10)
        return A(n=(await ai.create(A, prompt, tools=[look_up])).n + ticket + bonus)

    pay = aim(
        "pay",
        [B],
        Out,
        lambda b: log.append("paid") or Out(n=b.n),
        confirm=message,
        at_most_once=True,
    )
    child = Agent("till", [pay])
    steps = [
        step("rate", [In, Ai, Context], A, rate),
        step("ask", [A], WaitFor[C], lambda _: WaitFor.form(C, "How many?")),
        aim(
            "settle",
            [A, C],
            RunSubagent[Out],
            lambda a, c: RunSubagent(child, Out, B(n=a.n * c.n * child_input)),
        ),
    ]
    return Agent("desk", [*extra, *steps])


def exported(run, path):
    path.write_text("".join(f"{event_to_json(event)}\n" for event in run.events))
    return path


async def record(path, answers=(True, {"n": 2}, True), **options):
    call = AIMessage("", tool_calls=[{"name": "look_up", "args": {"what": "x"}, "id": "1"}])
    async with Platform(
        models={"default": ScriptedModel(OSError(), call, A(n=1))}, settings={"backoff": 0}
    ) as platform:
        run = await platform.run(desk([]), In(), **options)
        for answer in answers:
            run = await platform.answer(run.questions[0].id, answer)
    return run, exported(run, path / "run.jsonl")


async def test_only_plain_code_runs_again(tmp_path):
    run, path = await record(tmp_path)
    log = []
    assert_replays(path, desk(log))
    assert (run.result, log) == (Out(n=22), ["plain"])


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"bonus": 1}, "desk > rate: A.n: 11 → 12"),
        ({"prompt": "Rate this"}, 'model call.messages[0].content: "Rate it" → "Rate this"'),
        ({"currency": "eur"}, '"ticket in usd" → "ticket in eur"'),
        ({"message": "Send?"}, 'desk > till > pay: the question\'s message: "Pay?" → "Send?"'),
        ({"child_input": 2}, "desk > till: input B.n: 22 → 44"),
        (
            {"extra": [step("guess", [In], A)]},
            "desk > guess: not run → started, where the recording has rate",
        ),
    ],
)
async def test_the_first_difference_is_reported(tmp_path, change, says):
    _, path = await record(tmp_path)
    with pytest.raises(AssertionError) as failure:
        assert_replays(path, desk([], **change))
    assert says in str(failure.value)


@pytest.mark.parametrize(
    ("answers", "options", "status"),
    [
        ((), {}, Status.WAITING),
        ((True, {"n": 2}), {}, Status.WAITING),
        ((False, {"n": 2}, False), {}, Status.DECLINED),
        ((True,), {"budget": Budget(actions=1)}, Status.OVER_BUDGET),
    ],
)
async def test_a_replay_goes_no_further_than_the_run_did(tmp_path, answers, options, status):
    run, path = await record(tmp_path, answers, **options)
    log = []
    assert_replays(path, desk(log))
    assert (run.status, log) == (status, ["plain"])


async def test_a_step_that_is_no_longer_reached_is_a_difference(platform, tmp_path):
    steps = [step("a", [In], A), aim("end", [A], Out)]
    path = exported(await platform.run(Agent("x", steps), In()), tmp_path / "run.jsonl")
    with pytest.raises(AssertionError, match=r"x > a: A\(n=0\) → not run\nx can't reach end"):
        assert_replays(path, Agent("x", [steps[0], aim("end", [B], Out)]))


async def test_a_run_that_was_resumed_replays(platform, tmp_path):
    outages = [0]
    agent = Agent(
        "x",
        [
            step("a", [In], A, lambda _: A(n=1 // (outages.pop() if outages else 1))),
            aim("end", [A], Out),
        ],
    )
    stuck = await platform.run(agent)
    assert (await platform.resume(stuck.id, In())).status is Status.FAILED
    path = exported(await platform.resume(stuck.id), tmp_path / "run.jsonl")
    assert_replays(path, agent)
    outages.append(0)
    assert_replays(path, agent)
    assert outages == []


async def test_random_agents_replay_as_they_ran(platform, tmp_path):
    for seed in SEEDS[:60]:
        random = RandomAgent(seed)
        run = await platform.run(random.agent(), *random.inputs)
        assert assert_replays(exported(run, tmp_path / "run.jsonl"), random.agent()) is None


async def test_an_export_as_people_save_it(tmp_path):
    _, path = await record(tmp_path)
    lines = path.read_text().splitlines()
    path.write_bytes(("\r\n".join(lines) + "\r\n\r\n").encode("utf-8-sig"))
    assert_replays(path, desk([]))
    for text, says in [
        ("\n".join(lines[:3] + lines[4:]), "event 4 is missing"),
        ("", "not a whole journal"),
        (json.dumps(json.loads(lines[0]) | {"format": 2}), "Upgrade Goalward"),
    ]:
        path.write_text(text)
        with pytest.raises(GoalwardError, match=says):
            assert_replays(path, desk([]))


async def test_an_agent_used_as_a_tool_is_replayed_too(tmp_path):
    def agent(n):
        child = Agent("child", [aim("work", [], A, lambda: A(n=n))])
        return Agent("x", [aim("ask", [Ai], str, lambda ai: ai.text("Go", tools=[child]))])

    call = AIMessage("", tool_calls=[{"name": "child", "args": {}, "id": "1"}])
    async with Platform(models={"default": ScriptedModel(call, "done")}) as platform:
        path = exported(await platform.run(agent(1)), tmp_path / "run.jsonl")
    assert_replays(path, agent(1))
    with pytest.raises(AssertionError, match="x > child > work: A.n: 1 → 2"):
        assert_replays(path, agent(2))


async def test_a_run_that_waits_on_a_doubt_replays(platform, tmp_path):
    agent = Agent("x", [aim("pay", [], A, lambda: 1 / 0, at_most_once=True)])
    run = await platform.resume((await platform.run(agent)).id)
    assert run.status is Status.WAITING
    assert_replays(exported(run, tmp_path / "run.jsonl"), agent)
