"""The commands that list, read and go on with stored runs."""

import asyncio
import getpass
import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from goalward import Agent, Platform, goal
from goalward._journal.events import event_from_json, event_to_json
from tests.core.cli.command import as_json, goalward
from tests.core.cli.conftest import SHOP

DESK = """
from decimal import Decimal
from pathlib import Path
from pydantic import BaseModel
from goalward import *

class Refund(BaseModel):
    amount: Decimal
    weight: float | str = 0.0

@agent
class Clerk:
    @goal
    def details(self) -> WaitFor[Refund]:
        return WaitFor.form(Refund, "How much?")

@agent
class Desk:
    @action
    def collect(self) -> RunSubagent[Refund]:
        return RunSubagent(Clerk, Refund)

    @goal(confirm="Pay {refund.amount}?")
    def pay(self, refund: Refund) -> str:
        return f"paid {refund.amount} {refund.weight!r}"

@agent
class Pair:
    @action(confirm="Left?", output="left")
    def left(self) -> str:
        return "L"

    @action(confirm="Right?", output="right")
    def right(self) -> str:
        return "R"

    @goal
    def both(self, left: str, right: str) -> str:
        return left + right

@agent
class Fragile:
    @action(output="setting")
    def read(self) -> str:
        return Path("setting.txt").read_text()

    @goal
    def use(self, setting: str) -> str:
        return setting

@agent
class Talker:
    @goal(confirm="Talk?")
    async def talk(self, ai: Ai) -> str:
        return await ai.text("who")
"""

ECHO = """
@hookimpl
def goalward_model_providers():
    from goalward.testing import ScriptedModel
    return {"echo": ScriptedModel}
"""


@pytest.fixture(autouse=True)
def desk(site):
    site.write("desk.py", DESK)


def follow(ran, *replacing):
    """Run the command that another closed on."""
    program, _, line = ran.stderr.splitlines()[-1].strip().partition(" ")
    assert program == "goalward"
    return goalward(line.replace(*replacing) if replacing else line)


def with_ids(*ids):
    @goal(confirm="Sure?")
    def done() -> str:
        return "done"

    async def start():
        async with Platform(store=".goalward/runs.db") as platform:
            for id in ids:
                await platform.run(Agent("Named", [done]), id=id)

    asyncio.run(start())


def test_the_default_store_is_private_and_only_run_makes_it(site):
    for line in (
        "plan shop.py tea",
        "check shop.py",
        "runs",
        "prune",
        "run shop.py tea --store :memory:",
    ):
        assert goalward(line).exit_code == 0
    folder = site.folder / ".goalward"
    assert not folder.exists()
    id = as_json("run shop.py tea")["id"]
    assert [run["id"] for run in as_json("runs")["runs"]] == [id]
    assert (folder / ".gitignore").read_text() == "*\n"
    assert os.name != "posix" or folder.stat().st_mode & 0o777 == 0o700


def test_the_option_beats_the_variable_which_beats_the_file(site, monkeypatch):
    site.write("goalward.toml", 'store = "file.db"')
    goalward("run shop.py tea")
    monkeypatch.setenv("GOALWARD_STORE", "variable.db")
    assert as_json("run shop.py")["next"][0].endswith("--store variable.db")
    goalward("run shop.py tea --store option.db")
    for name in ("file", "variable", "option"):
        assert len(as_json(f"runs --store {name}.db")["runs"]) == 1
    assert not (site.folder / ".goalward").exists()


def test_a_run_in_memory_offers_no_command():
    ran = goalward("run desk.py:Desk --store :memory:")
    assert "How much?" in ran.stderr
    assert "can't go on" in ran.stderr
    assert "goalward answer" not in ran.stderr


def test_a_form_in_a_child_then_an_approval(site):
    waiting = goalward("run desk.py:Desk")
    assert follow(waiting).exit_code == 2
    assert "amount" in follow(waiting, "…", '"lots"').stderr
    second = follow(waiting, "…", '12345678901234567.10, "weight": 1.5')
    assert second.exit_code == 4
    assert "started under" not in second.stderr
    assert '  refund: {"amount": "12345678901234567.10", "weight": 1.5}\n' in second.stderr
    assert follow(second).stdout == "paid 12345678901234567.10 1.5\n"
    assert follow(second).exit_code == 0
    assert "answered differently" in follow(second, " yes ", " no ").stderr


def test_show_needs_no_code(site):
    id = as_json("run desk.py:Desk")["id"]
    site.write("refund.json", '{"amount": 5}')
    goalward(f"answer {id[:4]} @refund.json -t desk.py --by ada")
    assert goalward(f"answer {id[:4]}~q2 no -t desk.py").exit_code == 5
    site.write("desk.py", "raise SystemExit")
    site.write("goalward.toml", 'targets = ["desk.py"]')
    shown = goalward(f"show {id[:4]}").stdout
    assert shown.startswith(f"Run {id}: DECLINED\n")
    assert "  decided to start collect: the cheapest plan" in shown
    assert "  collect\n    Clerk (goap)\n" in shown
    assert f"        question {id}~q1 answered by ada at 20" in shown
    assert f"{id}~q2 declined by {getpass.getuser()} at" in shown
    assert '→ Refund {"amount": "5"' in shown
    assert as_json(f"show {id}")["children"][0]["result"]["amount"] == "5"
    assert goalward(f"show {id[:4]}~1").stdout.startswith(f"Run {id}~1: COMPLETED\n")


def test_show_tells_what_follows_a_resume_after_it():
    id = as_json("run desk.py:Desk --budget actions=1")["id"]
    goalward(f"resume {id} -t desk.py --budget actions=9")
    before, after = goalward(f"show {id}").stdout.split("\n  resumed at ")
    assert "\n  collect\n    Clerk (goap)\n" in before
    assert "How much?" not in before
    assert "\n  collect\n    Clerk (goap)\n" in after
    assert "How much?" in after


def test_the_hint_carries_the_target_model_and_store(site):
    site.install("echo", ECHO)
    site.write("my desk's.py", DESK)
    ran = goalward("""run "my desk's.py:Talker" -m 'echo:a $b' --store 'my runs.db' """)
    assert follow(ran).stdout == "a $b\n"
    [run] = as_json("runs --store 'my runs.db'")["runs"]
    shown = goalward(f"show {run['id']} --store 'my runs.db'").stdout
    assert "model calls: 1" in shown
    assert "    model echo:a $b: " in shown


def test_a_forgotten_model_is_warned_of_and_can_be_given_later(site):
    site.install("echo", ECHO)
    assert follow(goalward("run desk.py:Talker"), "PROVIDER:NAME", "echo:hi").exit_code == 4
    id = as_json("run desk.py:Talker -m echo:hi")["id"]
    assert 'had a model for the role "default"' in goalward(f"resume {id} -t desk.py").stderr


def test_each_of_several_questions_has_its_command():
    run = as_json("run desk.py:Pair")
    unclear = goalward(f"answer {run['id']} yes -t desk.py")
    assert (unclear.exit_code, unclear.stderr.count("goalward answer")) == (2, 2)
    first, second = (goalward(line.removeprefix("goalward ")) for line in run["next"])
    assert (first.exit_code, second.stdout) == (4, "LR\n")


def test_the_code_comes_from_the_option_the_setting_or_a_plugin(site):
    id = as_json("run desk.py:Pair")["id"]
    assert "Pass --target" in as_json(f"answer {id}~q1 yes")["error"]
    assert "Pair is not in shop.py" in as_json(f"resume {id} -t shop.py")["error"]
    assert goalward(f"resume {id} -t shop.py -t desk.py -t desk.py:Pair").exit_code == 4
    site.write("goalward.toml", 'targets = ["desk.py"]')
    assert goalward(f"answer {id}~q1 yes").exit_code == 4
    site.write("goalward.toml", "")
    site.install("pair", "from desk import Pair\n@hookimpl\ndef goalward_agents(): return [Pair]")
    assert goalward(f"answer {id} yes").stdout == "LR\n"


def test_a_stuck_run_goes_on_with_text_or_an_input():
    stuck = goalward("run shop.py --goal label")
    assert follow(stuck).stdout == "some text\n"
    stuck = goalward("run shop.py --goal label")
    assert follow(stuck, "'some text'", """-i 'Order={"item": "jam"}'""").stdout == "jam\n"


def test_the_hint_names_the_value_that_a_step_did_not_make(site):
    source = SHOP.replace("-> Order:", "-> Order | None:")
    site.write("picky.py", source.replace("Order(item=text.content)", "None"))
    stuck = goalward("run picky.py tea --goal label")
    assert follow(stuck, '…, "count": …', '"jam"').stdout == "jam\n"


def test_a_failure_closes_on_fixing_and_resuming(site):
    failed = goalward("run desk.py:Fragile")
    assert failed.stderr.splitlines()[-2] == "Fix the cause, then resume the run:"
    assert "Give the run" not in failed.stderr
    site.write("setting.txt", "mended")
    assert follow(failed).stdout == "mended\n"


@pytest.mark.parametrize("limit", ["actions=1", "actions=0", "seconds=0", "depth=0"])
def test_the_hint_raises_the_limit_that_was_reached(limit):
    target, end = ("desk.py:Desk", 4) if "depth" in limit else ("shop.py tea", 0)
    ran = goalward(f"run {target} --budget {limit} --budget tokens=77")
    assert ran.exit_code == 6
    assert "tokens" not in ran.stderr.splitlines()[-1]
    ran = follow(ran, "seconds=", "seconds=100")
    assert (follow(ran) if limit == "actions=0" else ran).exit_code == end
    events = as_json(f"show {as_json('runs')['runs'][0]['id']}")["events"]
    assert {e["data"]["budget"]["tokens"] for e in events if e["kind"] == "run_resumed"} == {77}


def test_runs_are_listed_newest_first_up_to_a_limit():
    with_ids(*(f"r{number}" for number in range(21)))
    goalward("cancel r3")
    listed = goalward("runs")
    assert [line.split()[0] for line in listed.stdout.splitlines()[1:]] == [
        f"r{n}" for n in range(20, 0, -1)
    ]
    assert "There are more" in listed.stderr
    assert as_json("runs --limit 21")["more"] is False
    assert [run["id"] for run in as_json("runs --status cancelled")["runs"]] == ["r3"]


def test_an_ambiguous_prefix_lists_the_matches_unless_it_is_a_whole_id():
    with_ids("ab", *(f"ab{number}" for number in range(12)))
    assert as_json("show ab")["id"] == "ab"
    assert "  ab11  Named  WAITING\n  ab10  " in as_json("cancel a")["error"]
    assert as_json("runs --status cancelled")["runs"] == []


def test_an_id_that_looks_like_an_option_is_still_answerable(site):
    site.write(
        "named.py",
        "from goalward import *\n@goal(confirm='Sure?')\n"
        "def done() -> str: return 'done'\nA = Agent('Named', [done])",
    )
    with_ids("-x")
    assert follow(goalward("resume -t named.py -- -x")).stdout == "done\n"


def test_cancel_needs_no_code_and_leaves_an_ended_run_alone():
    id = as_json("run desk.py:Desk")["id"]
    assert (goalward(f"cancel {id}").stdout, goalward(f"resume {id}").exit_code) == (
        "Desk was cancelled.\n",
        7,
    )
    assert "no open question" in as_json(f"answer {id} yes")["error"]
    done = as_json("run shop.py tea")["id"]
    assert as_json(f"cancel {done}")["status"] == "COMPLETED"


def test_prune_takes_only_old_runs_that_ended_for_good():
    lines = ["shop.py tea", "shop.py fault --goal bill", "desk.py:Desk"]
    done, failed, waiting = (as_json(f"run {line}")["id"] for line in lines)
    with closing(sqlite3.connect(".goalward/runs.db")) as database, database:
        long_ago = datetime.now(UTC) - timedelta(days=31)
        database.execute("UPDATE runs SET updated_at = ?", [long_ago.isoformat()])
    recent = as_json("run shop.py tea")["id"]
    assert as_json("prune")["pruned"] == [done]
    assert as_json("prune --status failed")["pruned"] == [failed]
    assert as_json("prune --days 0")["pruned"] == [recent]
    assert [run["id"] for run in as_json("runs")["runs"]] == [waiting]


def test_export_is_the_journal_with_a_format():
    id = as_json("run shop.py 'é\x9b\u2028\x1b' --goal label")["id"]
    first, *rest = lines = goalward(f"export {id[:5]}").stdout_bytes.splitlines()
    assert json.loads(first)["format"] == 1
    for line in rest:
        assert json.loads(event_to_json(event_from_json(line))) == json.loads(line)
    events = list(map(event_from_json, lines))
    assert [event.seq for event in events] == list(range(1, len(lines) + 1))
    assert events[0].data["inputs"][0]["data"] == {"content": "é\x9b\u2028\x1b"}
    assert events[-1].kind == "run_stopped"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("show zz", "There is no run zz in .goalward/runs.db"),
        ("export ''", "is not the id of a run"),
        ("show {id}~9", "There is no run"),
        ("runs --status wating", "Did you mean WAITING?"),
        ("runs --limit 0", "--limit"),
        ("runs --store ''", "--store is empty"),
        ("runs --store desk.py", "not a Goalward store"),
        ("prune --status waiting", "never pruned"),
        ("prune --days nan", "--days takes a number"),
        ("answer {id}~q9 yes -t desk.py", "open questions: {id}~q1"),
        ("answer {id}~q1 maybe -t desk.py", "yes or no"),
        ("answer {id}~q1 -t desk.py", "Give the answer too"),
        ("answer {id}~q1 yes -t desk.py --by ''", "--by takes a name"),
        ("resume {id} words -t desk.py", "takes no text"),
        ("resume {id} -t desk.py --budget 5", "NAME=TOTAL"),
        ("resume {id} -t desk.py --budget token=5", "Did you mean tokens?"),
        ("resume {id} -t desk.py --budget actions=1.5", "whole number"),
        ("resume {id} -t desk.py --budget usd=-1", "from 0 up"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(line, complaint):
    id = as_json("run desk.py:Pair")["id"]
    before = goalward(f"export {id}").stdout
    ran = goalward(f"{line.format(id=id)} --json")
    assert ran.exit_code == 2
    assert complaint.format(id=id) in json.loads(ran.stdout)["error"]
    assert goalward(f"export {id}").stdout == before
