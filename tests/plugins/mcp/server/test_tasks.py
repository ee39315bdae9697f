"""Tasks live in the run store."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from tests.plugins.mcp.server.serving import TASKS, Refused, Wire, serving
from tests.plugins.mcp.server.shop import Office, Shop

TEA, HOME, YES = {"item": "tea"}, {"street": "Elm Row"}, {"confirm": True}


async def begun(wire, tool, path):
    """The id of a task whose action is under way."""
    id = (await wire.call(tool, {"path": str(path)}))["taskId"]
    async with asyncio.timeout(30):
        while "looking" not in (await wire.task(id, "working"))["statusMessage"]:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return id


async def test_a_quick_call_is_no_task(tmp_path):
    async with serving(Office, task_after=30) as (url, _):
        result = await Wire(url, TASKS).call("wait_for", {"path": str(tmp_path)})
    assert result["structuredContent"] == {"result": os.getpid()}


async def test_a_task_asks_its_questions_and_keeps_its_outcome():
    async with serving(Shop) as (url, _):
        wire = Wire(url, TASKS)
        id = (await wire.call("ship", TEA))["taskId"]
        assert list((await wire.task(id, "input_required"))["inputRequests"]) == ["address"]
        with pytest.raises(Refused, match="street"):
            await wire.update(id, address={})
        await wire.update(id, address=HOME)
        assert list((await wire.task(id, "input_required"))["inputRequests"]) == ["approval"]
        await wire.update(id, approval={"confirm": False})
        declined = await wire.task(id, "completed")
        assert declined["result"]["isError"]
        assert declined["ttlMs"] is None
        await wire.request("tasks/cancel", taskId=id)
        assert await wire.task(id, "completed") == declined


async def test_tasks_outlive_a_restart_and_a_doubt_is_an_approval(tmp_path):
    options = {"store": tmp_path / "runs.db", "task_after": 0, "remote_approvals": False}
    async with serving(Office, **options) as (url, _):
        waiting = await begun(Wire(url, TASKS), "wait_for", tmp_path / "go")
        paying = await begun(Wire(url, TASKS), "pay_after", tmp_path / "go")
    (tmp_path / "go").touch()
    async with serving(Office, **options) as (url, platform):
        wire = Wire(url, TASKS)
        assert not (await wire.task(waiting, "completed"))["result"]["isError"]
        await wire.task(paying, "working")
        [doubt] = (await platform.wait(paying)).questions
        assert doubt.kind == "doubt"
        await wire.update(paying, approval=YES)
        assert "may or may not" in (await wire.task(paying, "working"))["statusMessage"]


async def test_two_processes_serve_each_others_tasks(tmp_path):
    other = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.plugins.mcp.server.shop", tmp_path / "runs.db"),
        cwd=Path(__file__).parents[4],
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        async with serving(Shop, Office, store=tmp_path / "runs.db") as (url, _):
            here = Wire(url, TASKS)
            there = Wire((await other.stdout.readline()).decode().strip(), TASKS)

            id = (await there.call("ship", TEA))["taskId"]
            await here.task(id, "input_required")
            await here.update(id, address=HOME)
            await there.task(id, "input_required")
            await there.update(id, approval=YES)
            assert "Sent tea" in str(await here.task(id, "completed"))

            id = await begun(there, "wait_for", tmp_path / "never")
            await here.request("tasks/cancel", taskId=id)
            await there.task(id, "cancelled")

            id = await begun(there, "wait_for", tmp_path / "go")
            other.kill()
            await other.wait()
            (tmp_path / "go").touch()
            result = (await here.task(id, "completed"))["result"]
            assert result["structuredContent"] == {"result": os.getpid()}
    finally:
        if other.returncode is None:
            other.kill()
        await other.communicate()


async def test_no_more_runs_go_at_once_than_the_limit(tmp_path):
    async with serving(Office, Shop, max_runs=1, task_after=0) as (url, platform):
        wire = Wire(url, TASKS)
        waiting = (await wire.call("ship", TEA))["taskId"]
        await wire.task(waiting, "input_required")
        going = await begun(wire, "wait_for", tmp_path / "never")
        assert "limit of 1 runs" in str(await wire.call("ship", TEA))
        with pytest.raises(Refused, match="limit of 1 runs"):
            await wire.update(waiting, address=HOME)
        assert len(await platform.runs()) == 2
        await wire.request("tasks/cancel", taskId=going)
        assert (await wire.call("ship", TEA))["resultType"] == "task"


async def test_a_task_only_tool_is_refused_to_other_clients():
    async with serving(Shop, task_only=["ship"]) as (url, platform):
        with pytest.raises(Refused) as refusal:
            await Wire(url, {}).call("ship", TEA)
        assert refusal.value.code == -32021
        assert await platform.runs() == []
