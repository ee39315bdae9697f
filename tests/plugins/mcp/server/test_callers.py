"""Scopes, and whose a run is."""

import re

import pytest

from goalward import Status
from tests.plugins.mcp.server.serving import FORMS, TASKS, Refused, Wire, accepting, serving
from tests.plugins.mcp.server.shop import Office, Shop

TEA, HOME = {"item": "tea"}, {"street": "Elm Row"}


async def test_only_its_owner_reaches_a_run():
    async with serving(Shop, authenticated=True) as (url, platform):
        owner, other = (Wire(url, TASKS | FORMS, f"secret-{name}") for name in ("one", "two"))
        id = (await owner.call("ship", TEA))["taskId"]
        assert re.fullmatch("mcp-[0-9a-f]{32}", id)
        [question] = (await platform.wait(id)).questions

        async def refusals(id):
            said, responses = [], {"inputResponses": accepting(address=HOME)}
            for method, params in [
                ("tasks/get", {"taskId": id}),
                ("tasks/update", {"taskId": id, **responses}),
                ("tasks/cancel", {"taskId": id}),
                (
                    "tools/call",
                    {"name": "ship", "arguments": TEA, "requestState": f"{id}:1", **responses},
                ),
            ]:
                with pytest.raises(Refused) as refusal:
                    await other.request(method, **params)
                assert refusal.value.code == -32602
                said.append(str(refusal.value))
            answer = {"question_id": question.id, "answer": HOME}
            for tool, more in [("status", {}), ("cancel", {}), ("answer", answer)]:
                result = await other.call(f"goalward_{tool}", {"run_id": id, **more})
                assert result["isError"]
                said.append(result["content"][0]["text"])
            return [text.replace(id, "ID") for text in said]

        assert await refusals(id) == await refusals("mcp-" + "0" * 32)
        assert (await platform.get(id)).questions == [question]

        renewed = Wire(url, TASKS, "secret-one+audit")
        await renewed.request("tasks/cancel", taskId=id)
        assert (await platform.get(id)).status is Status.CANCELLED


async def test_a_run_that_was_not_started_over_mcp_is_out_of_reach():
    async with serving(Shop) as (url, platform):
        run = await platform.run(Shop, TEA)
        with pytest.raises(Refused, match="You have no run"):
            await Wire(url, TASKS).request("tasks/get", taskId=run.id)


async def test_a_goal_gets_a_caller_with_its_scopes_but_never_the_token(tmp_path):
    async with serving(Office, authenticated=True, store=tmp_path / "runs.db") as (url, platform):
        lacking = Wire(url, {}, "secret-one+read")
        assert "your token lacks: audit" in str(await lacking.call("who"))
        result = await Wire(url, {}, "secret-one+audit").call("who")
        assert result["structuredContent"] == {"result": "one ['audit'] None"}
        [run] = await platform.runs()
        assert "secret-" not in str(run.events)
        assert "lacks: audit" in str(await lacking.call("goalward_status", {"run_id": run.id}))


async def test_a_caller_without_a_token_has_no_scopes():
    async with serving(Office) as (url, platform):
        assert "only a caller with a token" in str(await Wire(url, {}).call("who"))
        assert await platform.runs() == []
