import os
import shlex
import subprocess
import sys
from decimal import Decimal
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from langchain_core.messages import AIMessage

from goalward import Platform, Status
from goalward.testing import ScriptedModel

ORDER = {"amount": "200.25", "source": "savings", "destination": "holiday"}


@pytest.fixture
def bank(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("GOALWARD_", "BANK_"))]:
        monkeypatch.delenv(name)
    return example("bank")


def savings(bank):
    with bank.ledger() as database:
        return bank.balances(database)["savings"]


def goalward(*arguments):
    command = [sys.executable, "-m", "goalward", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)


def test_the_printed_command_pays_once(bank):
    asked = goalward("run", bank.__file__, "Move 200 from savings to holiday", "--goal", "transfer")
    assert (asked.returncode, savings(bank)) == (4, 8000)
    program, *arguments = shlex.split(asked.stderr.splitlines()[-1])
    assert program == "goalward"
    for _ in range(2):
        assert goalward(*arguments).stdout == "Moved $200.00 from savings to holiday.\n"
    told = goalward("run", bank.__file__, "Savings and holiday?", "--goal", "tell_balance")
    assert told.stdout == "savings: $7800.00\nholiday: $510.50\n"


async def test_a_model_answers_from_the_tool(bank):
    call = AIMessage("", tool_calls=[{"name": "get_balances", "args": {}, "id": "1"}])
    models = {"default": ScriptedModel(call, "You have $8000.")}
    async with Platform(models=models, tool_groups=[bank.LEDGER]) as platform:
        run = await platform.run(bank.Bank, "What have I saved?", goal="tell_balance")
    assert (run.actions, run.result.text) == (["ask_model", "tell_balance"], "You have $8000.")
    [called] = [event.data for event in run.events if event.kind == "tool_called"]
    assert "8000.00" in str(called["result"])


@pytest.mark.parametrize(
    "change", [{"amount": "9000"}, {"destination": "nowhere"}, {"source": "x"}]
)
async def test_nobody_is_asked_to_approve_what_is_impossible(bank, change):
    async with Platform() as platform:
        run = await platform.run(bank.Bank, bank.Transfer(**ORDER | change), goal="transfer")
    assert (run.status, savings(bank)) == (Status.STUCK, 8000)


async def test_nothing_moves_unless_it_is_approved_and_still_covered(bank):
    order = bank.Transfer(**ORDER | {"amount": "5000"})
    async with Platform() as platform:
        runs = [await platform.run(bank.Bank, order, goal="transfer") for _ in range(3)]
        answers = zip(runs, (False, True, True), strict=True)
        ends = [(await platform.answer(run.questions[0].id, yes)).status for run, yes in answers]
    assert (ends, savings(bank)) == ([Status.DECLINED, Status.COMPLETED, Status.STUCK], 3000)


def test_a_second_try_under_the_same_key_pays_nothing(bank):
    for _ in range(2):
        bank.Bank().transfer(bank.Transfer(**ORDER), SimpleNamespace(key="run/transfer#1"))
    assert savings(bank) == Decimal("7799.75")


def test_the_web_service_takes_the_answer_after_a_restart(bank, example):
    app = example("web_approvals").app
    with TestClient(app) as client:
        started = client.post("/transfers", json=ORDER)
        assert started.status_code == 202
    with TestClient(app) as client:
        [question] = client.get(f"/transfers/{started.json()['id']}").json()["questions"]
        assert (question["values"], savings(bank)) == ({"order": ORDER}, 8000)
    with TestClient(app) as client:
        address = f"/questions/{question['id']}"
        paid = client.post(address, json={"approve": True, "by": "ada"}).json()
        assert paid["result"]["text"] == "Moved $200.25 from savings to holiday."
        assert client.post(address, json={"approve": False, "by": "bob"}).status_code == 409
        assert client.get("/transfers/absent").status_code == 404
    assert savings(bank) == Decimal("7799.75")
