"""Connections, names and results, against a server in a process of its own."""

import asyncio
import os
import re
import signal
import sys
from contextlib import AsyncExitStack

import pytest
from langchain_core.messages import AIMessage

from goalward import Agent, Context, GoalwardError, Platform, Status, action, goal
from goalward.testing import ScriptedModel
from goalward_mcp import mcp_group
from tests.plugins.mcp.client.helpers import (
    Got,
    calling,
    calls_made,
    is_running,
    platform_with,
    prompting,
    raw,
    results,
    why_unavailable,
)

LONG = "issues.search.by.label." + "x" * 47


def tool_calls(*names):
    return AIMessage("", tool_calls=[{"name": n, "args": {}, "id": n} for n in names])


def requests(run):
    return [event.data for event in run.events if event.kind == "model_called"]


async def test_two_servers_close_in_opening_order_from_another_task(caplog):
    first, second = (Platform(tool_groups=[mcp_group("s", **raw())]) for _ in range(2))
    pids = [*await results(first, "s", "pid"), *await results(second, "s", "pid")]
    assert all(map(is_running, pids))

    await asyncio.create_task(first.close())
    await asyncio.create_task(second.close())

    assert not any(map(is_running, pids))
    assert caplog.records == []


async def test_closing_a_platform_ends_its_servers_and_leaves_no_task():
    before = asyncio.all_tasks()
    platform = platform_with({"a": raw(), "b": raw()})
    pids = [*await results(platform, "a", "pid"), *await results(platform, "b", "pid")]

    await asyncio.create_task(platform.close())

    assert not any(map(is_running, pids))
    assert asyncio.all_tasks() == before


async def test_an_exit_during_a_call_shows_stderr_and_the_next_call_reconnects():
    async with platform_with({"s": raw()}) as platform:
        before, error, after = await results(platform, "s", "pid", "exit", "pid")

    assert "went away during exit" in error
    assert "the disk is on fire" in error
    assert calls_made() == ["pid", "exit", "pid"]
    assert before != after
    assert after.isdecimal()


async def test_a_server_that_died_while_idle_is_started_again():
    async with platform_with({"s": raw()}) as platform:
        [pid] = await results(platform, "s", "pid")
        tasks = len(asyncio.all_tasks())
        os.kill(int(pid), signal.SIGKILL)
        while len(asyncio.all_tasks()) >= tasks - 2:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

        assert await results(platform, "s", "increment") == [{"count": 1}]


async def test_state_is_kept_and_shared_by_runs_and_groups():
    async with platform_with({"s": raw()}, {"g": {"servers": ["s"]}}) as platform:
        assert await results(platform, "s", "increment", "increment") == [
            {"count": 1},
            {"count": 2},
        ]
        many = await asyncio.gather(*(results(platform, "g", "increment") for _ in range(20)))

    assert sorted(each["count"] for [each] in many) == list(range(3, 23))


async def test_only_the_actions_of_a_server_that_wont_start_are_left_out():
    @action(tool_groups=["bad"], output="text")
    async def cheap() -> str:
        return "cheap"

    @action(tool_groups=["good"], output="text", cost=1)
    async def dear(ctx: Context) -> str:
        return await ctx.tools("good").call("a")

    @goal
    def finish(text: str) -> Got:
        return Got(value=text)

    bad = {"command": sys.executable, "args": ["-c", "raise SystemExit('no licence')"]}
    async with platform_with({"good": raw("paged"), "bad": bad}) as platform:
        run = await platform.run(Agent("Either", [cheap, dear, finish]))
        reason = await why_unavailable(platform, "bad")

    assert run.result.value == "paged did a"
    assert "The MCP server bad didn't start" in reason
    assert "no licence" in reason


@pytest.mark.parametrize(
    ("server", "reason"),
    [
        ({"command": "no-such-program --flag"}, "was not found.*Its arguments go in args"),
        (raw(cwd="nowhere"), "its cwd, nowhere, is not a folder"),
        (raw("silent", connect_timeout=0.2), "within its connect_timeout of 0.2 s"),
        (raw("looping"), "repeats a cursor"),
        (raw(confirm=["incremnt"]), "confirm names incremnt, but .* It has: increment"),
        (raw(allow=["z*"]), r"allow names z\*"),
        (raw(timout=3), "timout: Extra inputs"),
        (raw(url="http://127.0.0.1/"), "either a command or a url"),
        (raw(disabled=True), "marked as disabled"),
    ],
)
async def test_an_unavailable_group_says_why(server, reason):
    async with platform_with({"s": server}) as platform:
        assert re.search(reason, await why_unavailable(platform, "s"))


async def test_merged_tools_get_distinct_stable_legal_names():
    servers, seen = {"hub": raw("issues"), "lab": raw("tracker")}, []
    for order in (["hub", "lab"], ["lab", "hub"]):
        models = {"default": ScriptedModel("done")}
        async with platform_with(servers, {"g": {"servers": order}}, models=models) as platform:
            seen.append(sorted(requests(await platform.run(prompting("g")))[0]["tools"]))
    models = {"default": ScriptedModel(tool_calls(*seen[0]), "done")}
    async with platform_with(servers, {"g": {"servers": order}}, models=models) as platform:
        run = await platform.run(prompting("g"))

    assert len(LONG) == 70
    assert seen[0] == seen[1]
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in seen[0])
    assert (seen[0][0], seen[0][2]) == ("hub_create_issue", "lab_create_issue")
    assert [message["content"] for message in requests(run)[1]["messages"]] == [
        "issues did create_issue",
        f"issues did {LONG}",
        "tracker did create_issue",
    ]


async def test_every_page_of_tools_is_read():
    async with platform_with({"s": raw("paged")}) as platform:
        assert await results(platform, "s", *"abcde") == [f"paged did {n}" for n in "abcde"]


@pytest.mark.parametrize("kind", ["cursor", "at the end", "and alone", "and refused"])
async def test_an_empty_cursor_is_followed_even_if_the_server_meant_it_as_the_end(kind):
    async with platform_with({"s": raw(f"empty {kind}")}) as platform:
        assert await results(platform, "s", *"abc") == [f"empty {kind} did {n}" for n in "abc"]


async def test_a_line_past_the_limit_ends_the_call_at_once_and_the_next_call_reconnects():
    flood = ("flood", {"bytes": (32 << 20) + 1})
    async with platform_with({"s": raw("changing"), "other": raw()}) as platform:
        [pid] = await results(platform, "other", "pid")
        error, after = await results(platform, "s", flood, ("add", {"name": "a"}))

        assert await results(platform, "other", "pid") == [pid]

    assert "sent a message of over 32 MiB during flood" in error
    assert after == "changing did add"


async def test_a_schema_that_refers_to_itself_is_applied():
    good = {"name": "a", "children": [{"name": "b", "children": [{"name": "c"}]}]}
    bad = {"name": "a", "children": [{"name": 1}]}
    async with platform_with({"s": raw()}) as platform:
        got = await results(platform, "s", ("tree", good), "increment", ("tree", bad), "tree")

    assert got[:2] == ["3", {"count": 1}]
    assert "children: 0: name: 1 is not of type 'string'" in got[2]
    assert "name is required" in got[3]
    assert calls_made() == ["tree", "increment"]


async def test_a_group_allows_some_tools_and_gates_others():
    group = {"servers": ["s"], "allow": ["incr*", "pid"], "confirm": ["increment"]}
    async with platform_with({"s": raw()}, {"g": group}) as platform:
        run = await platform.run(calling("g", "exit", "increment"))
        assert (run.status, calls_made()) == (Status.WAITING, [])

        run = await platform.answer(run.questions[0].id, True)

    assert "has no tool exit" in run.result.value[0]
    assert run.result.value[1] == {"count": 1}


async def test_a_servers_own_gate_holds_in_every_group():
    async with platform_with({"s": raw(confirm=["pid"])}, {"g": {"servers": ["s"]}}) as platform:
        assert (await platform.run(calling("g", "pid"))).status is Status.WAITING


async def test_a_call_times_out_and_the_connection_goes_on():
    async with platform_with({"s": raw(timeout=1)}) as platform:
        got = await results(platform, "s", "increment", "hang", "increment")

    assert "didn't answer hang within 1 s" in got[1]
    assert got[2] == {"count": 2}


async def test_only_a_model_has_results_cut_and_errors_as_results():
    models = {"default": ScriptedModel(tool_calls("big", "fail"), "done")}
    async with platform_with({"s": raw(max_chars=100)}, models=models) as platform:
        run = await platform.run(prompting("s"))
        whole, error, picture = await results(platform, "s", "big", "fail", "picture")

    cut, failed = (message["content"] for message in requests(run)[1]["messages"])
    assert cut == "x" * 100 + "\n[Cut: these are the first 100 of 5000 characters. Ask for less.]"
    assert failed.endswith("fail of the MCP server s failed: no such city")
    assert whole == "x" * 5000
    assert error == "error: fail of the MCP server s failed: no such city"
    assert picture == [{"type": "image", "data": "AA==", "mimeType": "image/png"}]


async def test_secrets_in_env_reach_no_journal_or_log(monkeypatch, caplog, capfd):
    monkeypatch.setenv("FROM_OUTSIDE", "hunter2-hunter2")
    env = {"HUB_PAT": "${FROM_OUTSIDE}", "ODDLY_NAMED": "opensesame-42"}
    calls = [("env", {"name": name}) for name in ("HUB_PAT", "FROM_OUTSIDE")]
    async with platform_with({"s": raw(env=env)}) as platform:
        run = await platform.run(calling("s", *calls, ("exit", {"tell": list(env)})))

    assert run.result.value[:2] == ["[redacted]", "unset"]
    assert "on fire ['[redacted]', '[redacted]']" in run.result.value[2]
    assert not re.search("hunter2|opensesame", f"{run.events}{caplog.text}{capfd.readouterr()}")


@pytest.mark.parametrize(("answer", "greeted"), [({"name": "Ada"}, "Ada"), (False, "stranger")])
async def test_an_older_servers_question_is_put_to_a_person(answer, greeted):
    async with platform_with({"s": raw()}) as platform:
        run = await platform.run(calling("s", "greet"))
        [question] = run.questions
        run = await platform.answer(question.id, answer)

    assert (question.kind, question.message) == ("form", "The MCP server s asks: Who?")
    assert run.result.value == [f"Hello, {greeted}"]


async def test_a_question_is_never_put_to_a_run_that_it_may_not_be_for():
    async with platform_with({"s": raw()}) as platform:
        other = await platform.start(calling("s", "hang"))
        while not calls_made():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        [error] = await results(platform, "s", "greet")

        assert "Set concurrent = false" in error
        assert not (await platform.get(other.id)).questions


async def test_calls_that_take_turns_each_get_their_own_question():
    async with platform_with({"s": raw(concurrent=False)}) as platform:
        agent = calling("s", "greet")
        runs = await asyncio.gather(*(platform.run(agent) for _ in range(3)))
        ends = [await platform.answer(run.questions[0].id, {"name": run.id}) for run in runs]

    assert [end.result.value for end in ends] == [[f"Hello, {run.id}"] for run in runs]


async def test_one_ready_made_group_serves_two_platforms_apart():
    group = mcp_group("s", **raw())
    async with AsyncExitStack() as stack:
        for _ in range(2):
            platform = await stack.enter_async_context(Platform(tool_groups=[group]))
            assert await results(platform, "s", "increment") == [{"count": 1}]


def test_a_ready_made_group_is_checked_at_once():
    with pytest.raises(GoalwardError, match="The MCP server s is not valid: comand"):
        mcp_group("s", comand="x")
