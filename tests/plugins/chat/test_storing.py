"""A conversation lives in the store: it is its caller's, takes turns, and outlives a process."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from examples import shop
from goalward import Conflict, GoalwardError, Platform
from goalward_chat import (
    Approve,
    Conversation,
    InvalidMessage,
    Pursue,
    Supply,
    assistants,
    conversations,
)
from tests.plugins.chat import till
from tests.plugins.chat.saying import cancel, order


@pytest.fixture(params=["memory", "sqlite"])
async def platform(request, options, tmp_path):
    store = tmp_path / "runs.db" if request.param == "sqlite" else None
    async with Platform(**options, store=store) as opened:
        yield opened


def opened(platform, id="c", **options):
    return Conversation(platform, shop.desk, id, **options)


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ("", "empty"),
        (" \n", "empty"),
        ("x" * 4001, "up to 4,000 characters"),
        ("\ud800", "not valid Unicode"),
        ([], "a list of 1 to 16"),
        (None, "A message is text"),
        ([Approve()] * 17, "a list of 1 to 16"),
        (Supply(values={"Login": object()}), "must be JSON"),
        (Supply(values={"Login": "x" * 70_000}), "up to 64,000 bytes"),
    ],
    ids=range(9),
)
async def test_a_bad_message_is_refused_and_leaves_the_conversation_whole(talk, message, complaint):
    await talk.send(cancel("W12"))
    with pytest.raises(InvalidMessage, match=complaint):
        await talk.send(message)

    assert len(await talk.history()) == 1
    assert "is cancelled" in (await talk.send("yes")).text


async def test_a_used_key_gives_its_earlier_reply(platform, records):
    await opened(platform).send([cancel("W12"), cancel("W13")])
    first, twin = await asyncio.gather(*(opened(platform).send("yes", key="k") for _ in "ab"))
    await opened(platform).send("menu")

    assert await opened(platform).send("yes", key="k") == first == twin
    assert await opened(platform).reply_to("k") == first
    assert await opened(platform).reply_to("other") is None
    assert (len(await opened(platform).history()), records.orders["#W13"]["status"]) == (
        3,
        "pending",
    )


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("other", [Supply(values=order("W13")), "yes"])
async def test_a_yes_never_covers_a_question_that_came_after_it(
    platform, records, other, is_shared
):
    talk = opened(platform)
    await talk.send([cancel("W12"), cancel("W13")])
    pair = (talk, talk) if is_shared else (opened(platform), opened(platform))
    await asyncio.gather(pair[0].send(other), pair[1].send("yes"))

    assert records.orders["#W13"]["status"] == "pending"
    assert len(await talk.history()) == 3


async def test_a_yes_in_the_message_that_changes_a_value_does_not_count(talk, records):
    await talk.send(cancel("W12"))
    reply = await talk.send([Approve(), Supply(values=order("W13"))])

    assert reply.ignored == ["Approve: the same message changes the values"]
    assert {records.orders[id]["status"] for id in ("#W12", "#W13")} == {"pending"}


async def test_two_objects_can_take_turns(platform, records):
    one, two = opened(platform), opened(platform)
    await one.send("hello")
    await two.send("menu")
    await two.send(cancel("W12"))
    await one.send("yes")

    assert records.orders["#W12"]["status"] == "cancelled"
    assert [turn.message for turn in await two.history(limit=3)] == ["menu", None, "yes"]


async def test_it_belongs_to_its_caller(platform):
    reply = await opened(platform, caller="ada").send(cancel("W12"), key="k")
    assert reply.runs[0].caller == "ada"
    for other in (opened(platform, caller="bo"), opened(platform)):
        for call in (other.send("yes"), other.history(), other.reply_to("k"), other.news()):
            with pytest.raises(Conflict, match="another caller's"):
                await call


async def test_conversations_are_listed_and_kept_apart(platform):
    ids = ["a", "a/turn", "a%2Fturn", "ä~"]
    for id in ids:
        await opened(platform, id, caller=id[0]).send(id)
    await opened(platform, "a", caller="a").send("again")

    assert assistants(platform) == {"Desk": shop.desk}
    listed = await conversations(platform, shop.desk)
    assert [(c.id, c.turns) for c in listed] == [("a", 2), *((id, 1) for id in ids[:0:-1])]
    assert [c.caller for c in await conversations(platform, shop.desk, caller="ä")] == ["ä"]
    assert len(await conversations(platform, shop.desk, limit=2)) == 2


@pytest.mark.parametrize("id", ["", "x" * 101, "a\nb", 7])
async def test_a_bad_id_is_refused(options, id):
    with pytest.raises(GoalwardError, match="can't be a conversation's id"):
        opened(Platform(**options), id)


async def test_what_the_memory_store_has_forgotten_is_not_done_again(options, records):
    async with Platform(**options | {"settings": {"runs_in_memory": 4}}) as platform:
        await opened(platform).send(cancel("W12"), key="k")
        for _ in range(5):
            await opened(platform).send("no")
        assert "had that message" in (await opened(platform).send(cancel("W12"), key="k")).text

        for _ in range(5):
            await opened(platform, "other").send(Pursue(goal="explain_policy"))
        with pytest.raises(Conflict, match="has been forgotten"):
            await opened(platform).send("yes")


async def test_processes_take_turns(tmp_path):
    def start(name):
        return subprocess.Popen([sys.executable, till.__file__, name], cwd=tmp_path)

    assert [process.wait(60) for process in [start("a"), start("b")]] == [0, 0]
    async with Platform(agents=[till.desk], store=tmp_path / "runs.db") as platform:
        said = [turn.message for turn in await Conversation(platform, till.desk, "c").history()]

    assert said.count("both") == 10
    for name in "ab":
        assert [text for text in said if text.split()[0] == name] == [
            f"{name} {n}" for n in range(10)
        ]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_after_any_write_leaves_the_conversation_whole(tmp_path, monkeypatch):
    subprocess.run([sys.executable, till.__file__], cwd=tmp_path, check=True, timeout=200)
    folders = sorted(tmp_path.iterdir(), key=lambda folder: int(folder.name))
    assert len(folders) > 20
    for folder in folders:
        monkeypatch.chdir(folder)
        turns = asyncio.run(till.play())
        texts = [turn.reply.text.partition("\n")[0] for turn in turns]
        paid = Path("paid.txt").read_text("utf-8").split() if Path("paid.txt").exists() else []

        assert texts[:3] == ["Please tell me: cents.", "Pay 5?", "Pay 7?"], folder.name
        # Only staff can say what came of a payment that was cut off.
        is_in_doubt = "member of staff" in texts[3] and paid in ([], ["7"])
        assert is_in_doubt or (texts[3:], paid) == (["Paid 7."], ["7"]), folder.name
