"""What the server tells the page, and does for it."""

import asyncio
import json
import runpy
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from itertools import combinations
from pathlib import Path

import pytest

from goalward import Agent, Ai, Budget, Context, Platform, RunSubagent, UserInput, goal
from goalward.testing import ScriptedModel
from goalward_chat import Clarify, Conversation
from tests.plugins.chat.saying import cancel
from tests.plugins.ui.served import EXAMPLES, SHOP, client_for, serving
from tests.plugins.ui.shop import Leaflet, Order, Publisher, Shop, Waiter, Writer

PEN = Order(item="pen", cents=5)


async def got(api, route, **query):
    response = await api.get(route, params=query)
    assert response.status_code == 200, response.text
    return response.json()


async def posted(api, route, **body):
    response = await api.post(route, json=body)
    assert response.status_code == 200, response.text
    return response.json()


async def messages(api, id, after=0):
    """The kind of each message of a run's stream, with its data."""
    async with api.stream("GET", "view", params={"id": id, "after": after}) as response:
        name = None
        async for line in response.aiter_lines():
            field, _, text = line.partition(": ")
            if field == "event":
                name = text
            elif field == "data":
                data = json.loads(text)
                yield name or "update", data
                name = None


async def until_rest(stream):
    seen = []
    while not seen or seen[-1][0] != "rest":
        seen.append(await anext(stream))
    return seen


def drawn(seen):
    """The parts that a page has after some messages, by the list that they are in."""
    parts, lists = {}, defaultdict(list)
    for change in (part for kind, data in seen if kind == "update" for part in data["parts"]):
        part = parts.setdefault(change["key"], {})
        part |= change
        if "more" in part:
            part["text"] += part.pop("more")
    for part in parts.values():
        lists[part["in"]].append(part)
    return lists


async def test_nodes_do_not_overlap_and_edges_end_at_their_nodes(api):
    agent = await got(api, "agent", agent="Shop")
    boxes = {node["id"]: node["box"] for node in agent["nodes"]}

    for (x, y, width, height), (u, v, wide, high) in combinations(boxes.values(), 2):
        assert abs(x - u) >= (width + wide) / 2 or abs(y - v) >= (height + high) / 2
    for edge in agent["edges"]:
        for end, (u, v) in (("from", edge["points"][0]), ("to", edge["points"][-1])):
            x, y, width, height = boxes[edge[end]]
            assert max(abs(x - u) - width / 2, abs(y - v) - height / 2) == pytest.approx(0, abs=3)


async def test_runs_are_paged_and_filtered(api, platform, id):
    unicorn = Order(item="unicorn", cents=5)
    await asyncio.gather(*(platform.run(Shop, unicorn, id=f"{id}-{n}") for n in range(51)))
    await platform.run(Shop, PEN, id=f"{id}-pen")

    first, second = [await got(api, "runs", prefix=id, page=page) for page in (1, 2)]
    waiting = await got(api, "runs", prefix=id, status="WAITING", agent="Shop")

    assert [(len(p["runs"]), p["has_more"]) for p in (first, second)] == [(50, True), (2, False)]
    assert len({run["id"] for run in first["runs"] + second["runs"]}) == 52
    assert [run["id"] for run in waiting["runs"]] == [f"{id}-pen"]
    assert (await got(api, "runs", prefix=id, agent="Courier"))["runs"] == []


async def test_a_stream_goes_on_when_another_process_answers(api, platform, id):
    run = await platform.run(Shop, PEN, id=id)
    await platform.run(Shop, PEN, id=f"{id} and more")
    stream = messages(api, id)

    before = await until_rest(stream)
    done = await platform.answer(run.questions[0].id, True)
    after = [message async for message in stream]

    assert [run["status"] for run in drawn(before)["children"]] == ["WAITING"]
    assert [data["seq"] for kind, data in before + after if kind != "rest"] == [
        event.seq for event in done.events[len(run.events) - 1 :]
    ]
    assert after[-1] == ("rest", {"is_cut_off": False, "is_final": True})


async def test_a_stream_that_is_taken_up_at_any_event_ends_the_same(api, folder, id):
    gate = asyncio.Event()

    @goal
    async def gated(topic: UserInput) -> Leaflet:
        await gate.wait()
        return await RunSubagent(Publisher, "publish", topic)

    models, stream = {"default": ScriptedModel("a b c")}, messages(api, id)
    async with Platform(agents=[Publisher], models=models, store=folder / "runs.db") as own:
        await own.start(Agent("Gated", [gated]), "Tell a tale", id=id)
        live = [await anext(stream)]
        gate.set()
        live += [message async for message in stream]

    assert [call["text"] for call in drawn(live)["calls"] if call["kind"] == "model"] == ["a b c"]
    for lost_at, (_, last) in enumerate(live[:-1], 1):
        rest = [message async for message in messages(api, id, last["seq"])]
        assert drawn(live[:lost_at] + rest) == drawn(live)


async def test_a_stream_grows_in_step_with_the_journal(api, folder):
    @goal
    async def talk(count: int, ai: Ai, ctx: Context) -> int:
        async for piece in ai.stream("Go"):
            ctx.progress(piece)
        for _ in range(count):
            await RunSubagent(Waiter, "wait_for_file", UserInput(content="."))
        return count

    async def size(count):
        models, agent = {"default": ScriptedModel("word " * count)}, Agent("Talker", [talk])
        async with Platform(agents=[Waiter], models=models, store=folder / "runs.db") as own:
            run = await own.run(agent, {"count": count}, budget=Budget(actions=count + 1))
        assert run.result == count
        return len(json.dumps([message async for message in messages(api, run.id)]))

    assert await size(200) < 11 * await size(20)


async def test_a_stream_of_no_run_says_so(api):
    [(kind, text)] = [message async for message in messages(api, "absent")]

    assert (kind, text.partition(".")[0]) == ("fault", "There is no run absent")


async def test_a_cut_off_run_is_left_by_a_page_with_no_code_and_taken_up_by_one_with(tmp_path):
    async with Platform(store=tmp_path / "runs.db") as doomed:
        await doomed.start(Waiter, str(tmp_path / "go"), id="w")
        await doomed.run(Shop, PEN)
    (tmp_path / "go").touch()

    with serving(tmp_path) as url:
        async with client_for(url) as api:
            seen = await until_rest(stream := messages(api, "w"))
            listed = await got(api, "runs", status="CUT_OFF")
            with serving(tmp_path, SHOP):
                later = [each async for each in stream]

    assert seen[-1][1]["is_cut_off"]
    assert [run["id"] for run in listed["runs"]] == ["w"]
    assert drawn(seen + later)["children"][0]["status"] == "COMPLETED"


async def test_a_run_is_started_once_answered_and_not_answered_otherwise(api, platform, id):
    start = {"id": id, "agent": "Shop", "draft": {"order": {"item": "pen", "cents": "5"}}}
    assert [(await posted(api, "start", **start))["id"] for _ in range(2)] == [id, id]
    await platform.wait(id)
    [question] = (await posted(api, "questions", run=id))["cards"]

    approved = await api.post("answer", json={"id": question["id"]})
    declined = await api.post("answer", json={"id": question["id"], "decline": True})

    assert question["values"][0] == {"name": "order", "type": "Order", "data": PEN.model_dump()}
    assert (approved.status_code, declined.status_code) == (200, 409)
    assert (await platform.wait(id)).result.text == "pen by post"


async def test_inputs_that_do_not_fit_start_nothing(api, platform, id):
    start = {"id": id, "agent": "Shop", "draft": {"order": {"item": "", "cents": "0"}}}

    response = await api.post("start", json=start)

    assert [(problem["at"], problem["text"]) for problem in response.json()["problems"]] == [
        (["order", "item"], "Fill this in."),
        (["order", "cents"], "This should be greater than 0."),
    ]
    assert await platform.summaries(prefix=id) == []


async def test_a_number_that_javascript_would_round_is_sent_as_its_digits(api, platform):
    run = await platform.run(Shop, Order(item="pen", cents=2**53 + 1))

    [question] = (await posted(api, "questions", run=run.id))["cards"]

    assert question["values"][0]["data"]["cents"] == "9007199254740993"


async def test_a_run_is_resumed_with_a_larger_budget(api, platform):
    run = await platform.run(Shop, PEN, budget=Budget(actions=1))

    limits = {"actions": {"on": True, "of": "2"}, "depth": "8"}

    await api.post("resume", json={"id": run.id, "drafts": {"budget": limits}})

    assert (run.status, (await platform.wait(run.id)).status) == ("OVER_BUDGET", "WAITING")


@pytest.mark.parametrize(
    ("item", "roots"),
    [("unicorn", ["condition:in_stock"]), ("house", ["step:by_post", "step:by_van"])],
)
async def test_causes_are_found_with_or_without_the_code(api, bare_api, platform, item, roots):
    run = await platform.run(Shop, Order(item=item, cents=5))

    for client, is_whole in ((api, True), (bare_api, False)):
        picture = await got(client, "run", id=run.id)

        assert picture["is_whole"] is is_whole
        assert [cause["about"][0] for cause in picture["causes"] if cause["is_root"]] == roots
        assert set(roots) <= {node["id"] for node in picture["graph"]["nodes"]}


@pytest.mark.parametrize(
    ("agent", "given", "root"), [(Shop, "no order", "value:Order"), (Writer, "Hi", "step:write")]
)
async def test_a_missing_type_or_model_is_marked_with_no_target(
    bare_api, platform, agent, given, root
):
    run = await platform.run(agent, given)

    picture = await got(bare_api, "run", id=run.id)

    assert {cause["about"][0] for cause in picture["causes"] if cause["is_root"]} == {root}
    assert root in {node["id"] for node in picture["graph"]["nodes"]}


async def test_a_journal_with_no_causes_has_its_failed_steps_marked(bare_api, platform, folder):
    run = await platform.run(Shop, Order(item="house", cents=5))
    with closing(sqlite3.connect(folder / "runs.db")) as database, database:
        database.execute(
            "UPDATE events SET event = json_remove(event, '$.data.causes') "
            "WHERE run = (SELECT number FROM runs WHERE id = ?)",
            [run.id],
        )

    causes = (await got(bare_api, "run", id=run.id))["causes"]

    assert [cause["text"] for cause in causes] == [
        "by_post: ValueError: too heavy: house",
        "by_van: ValueError: no van is that large",
    ]


async def test_with_no_target_a_run_can_be_cancelled_but_not_continued(bare_api, platform):
    run = await platform.run(Shop, PEN)
    attempts = {
        "answer": {"id": run.questions[0].id},
        "resume": {"id": run.id},
        "start": {"agent": "Shop", "draft": {}},
    }

    for route, body in attempts.items():
        assert "goalward ui TARGET" in (await bare_api.post(route, json=body)).json()["error"]
    assert (await platform.get(run.id)).status == "WAITING"
    assert (await bare_api.post("cancel", json={"id": run.id})).json()["status"] == "CANCELLED"


async def test_the_server_stops_cleanly_while_a_run_is_watched(platform, folder):
    run = await platform.run(Shop, PEN)

    with serving(folder) as url:
        client = client_for(url)
        stream = messages(client, run.id)
        seen = await until_rest(stream)
    await stream.aclose()
    await client.aclose()

    assert seen[-1][1] == {"is_cut_off": False, "is_final": False}


async def test_a_store_of_the_first_format_can_be_read(tmp_path):
    [old] = (Path(__file__).parents[2] / "core/store/format_1").glob("*.db")
    shutil.copy(old, tmp_path / "runs.db")

    with serving(tmp_path) as url:
        async with client_for(url) as api:
            runs = (await got(api, "runs"))["runs"]
            pictures = [await got(api, "run", id=run["id"]) for run in runs]
            asked = [(await posted(api, "questions", run=run["id"]))["cards"] for run in runs]

    assert all(picture["graph"]["nodes"] for picture in pictures)
    assert any(asked)


async def test_somebody_elses_conversation_is_read_and_never_written_in(tmp_path):
    shop = runpy.run_path(str(EXAMPLES / "shop.py"))
    options = {"agents": [shop["desk"]], "provides": shop["provides"]}
    async with Platform(**options, store=tmp_path / "runs.db") as platform:
        await Conversation(platform, shop["desk"], "c1", caller="customer-7").send(Clarify())
    talk = {"assistant": "Desk", "id": "c1"}

    with serving(tmp_path, str(EXAMPLES / "shop.py")) as url:
        async with client_for(url) as api:
            refused = await api.post("say", json=talk | {"key": "k", "message": "yes"})
            read = await posted(api, "conversation", **talk)

    assert "wasn't begun in the page" in refused.json()["error"]
    assert (len(read["turns"]), read["is_own"]) == (1, False)


async def test_a_customers_own_question_is_marked_in_the_inbox(tmp_path):
    shop = runpy.run_path(str(EXAMPLES / "shop.py"))
    options = {"agents": [shop["desk"]], "provides": shop["provides"]}
    async with Platform(**options, store=tmp_path / "runs.db") as platform:
        await Conversation(platform, shop["desk"], "c1").send(cancel("W12"))

    with serving(tmp_path, str(EXAMPLES / "shop.py")) as url:
        async with client_for(url) as api:
            [card] = (await posted(api, "questions"))["cards"]

    assert card["is_in_chat"]


async def test_the_page_needs_no_chat_plugin(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['goalward_chat'] = None")
    hidden = {"PYTHONPATH": str(tmp_path), "GOALWARD_DISABLE": "chat"}

    with serving(tmp_path, SHOP, environment=hidden) as url:
        async with client_for(url) as api:
            assert await got(api, "assistants") == []
            refused = await api.get("conversations", params={"assistant": "Desk"})

    assert "Install the chat extra" in refused.json()["error"]
