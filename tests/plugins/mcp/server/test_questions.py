"""Questions cross to each kind of client."""

import json

import pytest
from mcp import Client
from mcp.types import ElicitResult

from examples.bank import LEDGER, Bank
from goalward import Status
from tests.plugins.mcp.server.serving import FORMS, TASKS, Refused, Wire, accepting, serving
from tests.plugins.mcp.server.shop import Shop

eras = pytest.mark.parametrize("mode", ["auto", "legacy"])
ORDER = {"order": {"amount": 200, "source": "savings", "destination": "holiday"}}
TEA, HOME, YES = {"item": "tea"}, {"street": "Elm Row"}, {"confirm": True}


class Person:
    """Replies with the contents of forms, or with actions such as "decline"."""

    def __init__(self, *replies):
        self.replies, self.asked = list(replies), []

    async def __call__(self, context, params):
        self.asked.append(params)
        reply = self.replies.pop(0)
        if isinstance(reply, str):
            return ElicitResult(action=reply)
        return ElicitResult(action="accept", content=reply)


@eras
async def test_the_bank_moves_money_only_once_approved(mode, tmp_path, monkeypatch):
    monkeypatch.setenv("BANK_LEDGER", str(tmp_path / "bank.db"))
    person = Person("decline", {"confirm": False}, YES)
    async with (
        serving(Bank, tool_groups=[LEDGER]) as (url, _),
        Client(url, mode=mode, elicitation_callback=person) as client,
    ):

        async def savings():
            told = await client.call_tool("tell_balance", {"content": "What is in savings?"})
            return float(told.structured_content["text"].partition("$")[2])

        before = await savings()
        for _ in range(2):
            refused = await client.call_tool("transfer", ORDER)
            assert refused.is_error
            assert "DECLINED" in refused.content[0].text
        assert await savings() == before
        receipt = await client.call_tool("transfer", ORDER)
        assert receipt.structured_content["text"] == "Moved $200.00 from savings to holiday."
        assert await savings() == before - 200
    assert person.asked[0].message.startswith("Move $200 from savings to holiday?")


async def test_an_unknown_field_within_an_argument_starts_no_run():
    async with serving(Bank, tool_groups=[LEDGER]) as (url, platform), Client(url) as client:
        refused = await client.call_tool("transfer", {"order": ORDER["order"] | {"unit": "EUR"}})
        assert (refused.is_error, await platform.runs()) == (True, [])
    assert "order.unit" in refused.content[0].text


@eras
async def test_an_address_and_then_an_approval_are_two_questions(mode):
    filled = HOME | {"notes": '["Ring."]', "unasked": "is left out"}
    person = Person({"street": "x"}, filled, {"confirm": "banana"}, YES)
    async with (
        serving(Shop) as (url, platform),
        Client(url, mode=mode, elicitation_callback=person) as client,
    ):
        result = await client.call_tool("ship", TEA)
        [run] = await platform.runs()
    assert result.structured_content == {"result": "Sent tea to Elm Row. Ring."}
    assert [e.data["kind"] for e in run.events if e.kind == "question_asked"] == ["form", "confirm"]
    form, again, approval, _ = person.asked
    fields = form.requested_schema["properties"]
    assert [field["type"] for field in fields.values()] == ["string", "integer", "string"]
    assert "at least 3 characters" in again.message
    assert approval.message.startswith("Send tea to Elm Row?")


@eras
async def test_closing_a_form_leaves_the_run_waiting(mode):
    async with (
        serving(Shop) as (url, _),
        Client(url, mode=mode, elicitation_callback=Person("cancel")) as client,
    ):
        state = json.loads((await client.call_tool("ship", TEA)).content[1].text)
        assert state["status"] == "WAITING"
        cancelled = await client.call_tool("goalward_cancel", {"run_id": state["run_id"]})
        assert "CANCELLED" in cancelled.content[0].text


@pytest.mark.parametrize(("mode", "person"), [("auto", None), ("legacy", Person())])
async def test_a_client_that_cannot_be_asked_goes_on_by_tools(mode, person):
    async with (
        serving(Shop, stateless=True) as (url, platform),
        Client(url, mode=mode, elicitation_callback=person) as client,
    ):

        async def answer(state, value):
            [question] = state["questions"]
            ids = {"run_id": state["run_id"], "question_id": question["question_id"]}
            return await client.call_tool("goalward_answer", ids | {"answer": value})

        form = json.loads((await client.call_tool("ship", TEA)).content[1].text)
        assert "street: Field required" in (await answer(form, {})).content[0].text
        approval = (await answer(form, HOME)).structured_content
        assert "Send tea to Elm Row?" in (await answer(form, HOME)).content[0].text
        assert "answered differently" in (await answer(form, False)).content[0].text
        refused = await answer(approval, True)
        [question] = await platform.questions()
        assert refused.is_error
        assert f"goalward answer {question.id}" in refused.content[0].text
        await platform.answer(question.id, True)
        status = await client.call_tool("goalward_status", {"run_id": form["run_id"]})
    assert status.content[0].text == "Sent tea to Elm Row."


@pytest.mark.parametrize("refusal", [{"answer": False}, {"decline": True}])
async def test_the_tool_may_decline_what_it_cannot_approve(refusal):
    async with serving(Shop, stateless=True) as (url, platform), Client(url) as client:
        id = json.loads((await client.call_tool("ship", TEA)).content[1].text)["run_id"]
        for given in ({"answer": HOME}, refusal):
            [question] = await platform.questions()
            ids = {"run_id": id, "question_id": question.id}
            await client.call_tool("goalward_answer", ids | given)
        assert (await platform.get(id)).status is Status.DECLINED


async def test_an_approval_cannot_be_given_ahead_and_a_replay_does_nothing():
    async with serving(Shop) as (url, platform):
        wire = Wire(url, FORMS)
        asked = await wire.call("ship", TEA, inputResponses=accepting(address=HOME, approval=YES))
        assert list(asked["inputRequests"]) == ["approval"]
        retry = {"requestState": asked["requestState"], "inputResponses": accepting(approval=YES)}
        assert await wire.call("ship", TEA, **retry) == await wire.call("ship", TEA, **retry)
        [run] = await platform.runs()
        assert run.actions == ["ask_address", "ship"]
        with pytest.raises(Refused, match="requestState"):
            await wire.call("ship", TEA, requestState=asked["requestState"] + "x")


async def test_a_request_state_answers_only_what_it_showed():
    async with serving(Shop) as (url, _):
        wire = Wire(url, FORMS)
        state = (await wire.call("ship", TEA))["requestState"]
        for responses in (accepting(address=HOME), accepting(approval=YES)):
            asked = await wire.call("ship", TEA, requestState=state, inputResponses=responses)
            assert list(asked["inputRequests"]) == ["approval"]


async def test_approvals_can_be_kept_from_callers():
    async with serving(Shop, remote_approvals=False) as (url, platform):
        person = Person(HOME)
        async with Client(url, mode="legacy", elicitation_callback=person) as client:
            state = json.loads((await client.call_tool("ship", TEA)).content[1].text)
        id, [question] = state["run_id"], state["questions"]
        assert question["answered_by"] == "operator"

        forms, tasks = Wire(url, FORMS), Wire(url, TASKS)
        answer = {"run_id": id, "question_id": question["question_id"], "answer": True}
        assert "takes no approvals" in str(await forms.call("goalward_answer", answer))
        latest = f"{id}:{(await platform.get(id)).events[-1].seq}"
        await forms.call("ship", TEA, requestState=latest, inputResponses=accepting(approval=YES))
        await tasks.update(id, approval=YES)
        assert "operator" in (await tasks.task(id, "working"))["statusMessage"]
        assert (await platform.get(id)).status is Status.WAITING

        await platform.answer(question["question_id"], True)
        assert "Sent tea" in str((await tasks.task(id, "completed"))["result"])
