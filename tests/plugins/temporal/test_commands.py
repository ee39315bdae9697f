"""The commands, each in a process of its own, against a worker in another."""

import json
import re
import time

import pytest
from mcp import Client

from tests.plugins.temporal import orders
from tests.plugins.ui.served import client_for

pytestmark = pytest.mark.temporal

TARGET = orders.__file__


def order(number):
    return "--input", f'Order={{"number": {number}}}'


def listed(cluster, expected):
    """The server's lists lag by a moment."""
    deadline = time.monotonic() + 60
    while True:
        runs = json.loads(cluster.run("runs", "--json").stdout)["runs"]
        if sorted(run["status"] for run in runs) == expected or time.monotonic() > deadline:
            return {run["status"]: run["id"] for run in runs}


def test_a_run_is_started_listed_shown_answered_resumed_cancelled_and_pruned(cluster):
    cluster.workers(1)
    cluster.release()
    waiting = cluster.run("run", f"{TARGET}:Shop", *order(3))
    assert "[Shop > Warehouse] pack started" in waiting.stderr
    [question] = re.findall(r"goalward answer '(\S+)' yes", waiting.stderr)
    for _ in range(2):
        assert cluster.run("run", f"{TARGET}:Shop").returncode == 3
    ids = listed(cluster, ["STUCK", "STUCK", "WAITING"])
    assert "Pack it?" in cluster.run("show", ids["WAITING"][:8]).stdout
    answered = cluster.run("answer", question, "yes", "--target", TARGET, "--json")
    assert json.loads(answered.stdout)["result"] == {"number": 3}
    resumed = cluster.run("resume", ids["STUCK"], *order(4), "--target", TARGET, "--json")
    assert json.loads(resumed.stdout)["result"] == {"number": 4}
    assert cluster.run("replay", ids["WAITING"], "--target", TARGET).returncode == 0
    ids = listed(cluster, ["COMPLETED", "COMPLETED", "STUCK"])
    assert cluster.run("cancel", ids["STUCK"]).returncode == 0
    assert set(listed(cluster, ["CANCELLED", "COMPLETED", "COMPLETED"])) == {
        "CANCELLED",
        "COMPLETED",
    }
    assert "Deleted 3 runs" in cluster.run("prune", "--days", "0").stdout
    refused = cluster.run("run", f"{TARGET}:Shop", *order(1), "--model", "ollama:any")
    assert "workers choose the models" in refused.stderr


async def test_stateless_servers_take_up_each_others_runs(cluster):
    cluster.workers(1)
    servers = [cluster.start("serve", f"{TARGET}:Shop", "--stateless", "--port", "0") for _ in "ab"]
    urls = []
    for server in servers:
        line = next(line for line in server.stderr if line.startswith("Serving"))
        urls.append(line.split()[1])
    async with Client(urls[0]) as one, Client(urls[1]) as other:
        began = await one.call_tool("send", {"order": {"number": 3}})
        waiting = json.loads(began.content[1].text)
        [question] = waiting["questions"]
        status = await other.call_tool("goalward_status", {"run_id": waiting["run_id"]})
        assert status.structured_content["questions"] == [question]
        assert cluster.start("answer", question["question_id"], "yes", "-t", TARGET).wait() == 0
        ended = await other.call_tool("goalward_status", {"run_id": waiting["run_id"]})
    assert waiting["status"] == "WAITING"
    assert ended.structured_content == {"number": 3}


async def test_the_web_page_shows_a_run_and_answers_it(cluster):
    cluster.workers(1)
    page = cluster.start("ui", TARGET, "--no-open")
    async with cluster.platform() as platform, client_for(page.stdout.readline().strip()) as api:
        run = await platform.run(orders.Shop, orders.Order(3))
        listed(cluster, ["WAITING"])
        [shown] = (await api.get("runs")).json()["runs"]
        [question] = (await api.post("questions", json={"run": run.id})).json()["cards"]
        await api.post("answer", json={"id": question["id"]})
        assert (await platform.wait(run.id)).result == orders.Receipt(3)
    assert (shown["id"], shown["status"], question["message"]) == (run.id, "WAITING", "Pack it?")
