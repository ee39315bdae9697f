"""Settings, inputs, answers, lock files and journals, as people save them."""

import json
from pathlib import Path

import pytest

from goalward import GoalwardError, Platform, Settings
from tests.core.cli.command import as_json, goalward

DESK = """
from pydantic import BaseModel
from goalward import *

class Form(BaseModel):
    name: str

@agent
class Desk:
    @goal(export=True)
    def ask(self, note: str) -> WaitFor[Form]:
        return WaitFor.form(Form, note)
"""


def save(name, content, encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))


def refusal(line):
    ran = goalward(line)
    assert ran.exit_code == 2
    return ran.stderr


@pytest.mark.parametrize("name", ["goalward.toml.txt", "goalward.toml.toml"])
def test_settings_under_a_hidden_ending_are_not_passed_by(name):
    save(name, "[budget]\nactions = 0")
    assert f"{name} is not read as settings. Rename it" in refusal("run shop.py tea")

    save("goalward.toml", 'store = "mine.db"')
    assert Settings().store == "mine.db"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[goalward.budget]\nusd = 1", r"under \[goalward\]"),
        ("[tool.goalward]\nconcurrency = 1", r"under \[tool.goalward\]"),
        (r'store = "C:\temp\runs.db"', "store: .*Windows path"),
        (r'targets = ["agents\new.py"]', "targets: .*Windows path"),
    ],
)
def test_settings_that_would_be_misread_are_refused(text, cause):
    save("goalward.toml", text)
    with pytest.raises(GoalwardError, match=cause):
        Platform()


def test_a_windows_path_in_single_quotes_is_kept():
    save("goalward.toml", r"store = 'C:\temp\runs.db'")
    assert Settings().store == r"C:\temp\runs.db"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_answer_from_a_file_reaches_a_target_with_a_space_in_its_path(encoding):
    Path("my agents").mkdir()
    save("my agents/desk.py", DESK)
    save("goalward.toml", 'targets = "shop.py, my agents/desk.py"')
    save("form.json", '{"name": "Zoë"}\r\n', encoding)
    run = as_json("run 'my agents/desk.py' -i note=hello")

    assert as_json(f"answer {run['id']} @form.json")["result"] == {"name": "Zoë"}


def test_an_answer_that_is_full_of_nuls_leaves_its_question_open():
    save("desk.py", DESK)
    save("goalward.toml", 'targets = "desk.py"')
    save("form.json", json.dumps({"name": "Ann".encode("utf-16-le").decode()}))
    run = as_json("run desk.py -i note=hello")

    assert "name has NUL characters" in refusal(f"answer {run['id']} @form.json")
    assert as_json(f"""answer {run["id"]} '{{"name": "Ann"}}'""")["result"] == {"name": "Ann"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\r\n", "in order.json is not valid JSON: it is empty."),
        ('{"item":\xa0"tea"}', "at a NO-BREAK SPACE"),
        ("{“item”: “tea”}", "at a LEFT DOUBLE QUOTATION MARK"),
        (r'{"item": "C:\Users"}', "write each backslash twice"),
        ('{"item": "tea",}', "trailing commas"),
        ('{"item": "a", "item": "b"}', 'in order.json has the key "item" twice'),
    ],
)
def test_the_fault_in_an_input_file_is_named(text, cause):
    save("order.json", text)
    said = refusal("run shop.py -i Order=@order.json")
    assert cause in said
    assert "shell" not in said


def test_a_file_that_lacks_its_at_sign_is_pointed_out():
    assert "write @order.json" in refusal("run shop.py -i Order=order.json")


@pytest.mark.parametrize(("item", "is_warned"), [(r"C:\temp", True), (r"C:\\temp", False)])
def test_a_windows_path_that_json_reads_as_an_escape_is_pointed_out(item, is_warned):
    save("order.json", f'{{"item": "{item}"}}')
    ran = goalward("run shop.py -i Order=@order.json")
    assert (ran.exit_code, "write each backslash twice" in ran.stderr) == (0, is_warned)


@pytest.mark.parametrize(("count", "read"), [("9007199254740993.0", 2**53 + 1), ("1e3", 1000)])
def test_a_whole_number_that_is_written_as_a_float_keeps_its_digits(count, read):
    save("order.json", f'{{"item": "tea", "count": {count}}}')
    assert as_json("run shop.py -i Order=@order.json")["result"] == {"text": f"{read} tea"}


@pytest.mark.parametrize(("name", "text"), [("note.txt", "a\rb"), ("NOTE.JSON", r'"a\nb"')])
def test_text_comes_from_a_file(name, text):
    save("desk.py", DESK)
    save(name, text)
    assert as_json(f"run desk.py -i note=@{name}")["questions"][0]["message"] == "a\nb"


def test_a_lock_file_as_people_save_it():
    save("desk.py", DESK)
    goalward("check desk.py --lock")
    text = Path("goalward.lock").read_text("utf-8")
    save("goalward.lock", text.replace("\n", "\r\n"), "utf-8-sig")
    assert goalward("check desk.py --locked").exit_code == 0

    for content, encoding, cause in [
        (text, "utf-16", "is not UTF-8 text"),
        (f"<<<<<<< HEAD\n{text}=======\n>>>>>>> main\n", "utf-8", "has a merge conflict"),
        (text.replace('"version": 1', '"version": 2'), "utf-8", "Upgrade Goalward"),
    ]:
        save("goalward.lock", content, encoding)
        assert cause in refusal("check desk.py --locked")


def test_the_fault_in_an_exported_journal_is_named():
    text = goalward(f"export {as_json('run shop.py tea')['id']}").stdout
    events = [json.loads(line) for line in text.splitlines()]
    assert "run.json can't be read" in refusal("replay run.json --target shop.py")

    for content, cause in [
        ("", "it is empty"),
        ("\n".join(json.dumps(event, indent=2) for event in events), "reformatted"),
        (json.dumps(events), "reformatted"),
        (text * 2, f"a second journal starts after event {len(events)}"),
    ]:
        save("run.json", content)
        assert cause in refusal("replay run.json --target shop.py")
