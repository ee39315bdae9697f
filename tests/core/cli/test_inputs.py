import pytest

from tests.core.cli.command import as_json, goalward

ECHO = """
from datetime import date
from decimal import Decimal
from enum import Enum
from pydantic import BaseModel
from goalward import *

class Size(Enum):
    BIG = "big"

class Item(BaseModel):
    n: int

@agent
class Echo:
    @goal
    def echo(self, value: {form}) -> str:
        return repr(value)
"""


@pytest.mark.parametrize(
    ("form", "entry", "shown"),
    [
        ("str", "value=a=b", "'a=b'"),
        ("str", "value=007", "'007'"),
        ("str", "value=", "''"),
        ("str", 'value="@home"', "'@home'"),
        ("str", 'value="yes" or "no"', '\'"yes" or "no"\''),
        ("str", "value=@note.txt", "'one\\ntwo'"),
        ("UserInput", "UserInput=@note.txt", "UserInput(content='one\\ntwo')"),
        ("UserInput", "UserInput=[1] first", "UserInput(content='[1] first')"),
        ("UserInput", 'UserInput={"content": "a"}', "UserInput(content='a')"),
        ("str", "value=1e999", "'1e999'"),
        ("list[str]", 'value=["a\\u0000b"]', "['a\\x00b']"),
        ("float", "value=1e308", "1e+308"),
        ("int", "value=-3", "-3"),
        ("bool", "value=false", "False"),
        ("Decimal", "value=0.10", "Decimal('0.10')"),
        ("dict[str, list[Decimal]]", 'value={"a": [0.10]}', "{'a': [Decimal('0.10')]}"),
        ("list[Decimal]", "value=[1.000000000000000001]", "[Decimal('1.000000000000000001')]"),
        ("dict", 'value={"a": 0.10}', "{'a': 0.1}"),
        ("date", "value=2024-02-29", "datetime.date(2024, 2, 29)"),
        ("list[str]", 'value=["a"]', "['a']"),
        ("Size", "Size=big", "<Size.BIG: 'big'>"),
        ("Size", "Size=BIG", "<Size.BIG: 'big'>"),
        ("list[Item]", 'list[Item]=[{"n": 1}]', "[Item(n=1)]"),
        ("list[Item]", "list[Item]=[]", "[]"),
    ],
)
def test_a_value_is_read_as_its_type(site, form, entry, shown):
    site.write("echo.py", ECHO.format(form=form))
    (site.folder / "note.txt").write_bytes("one\r\ntwo".encode("utf-8-sig"))
    assert goalward(f"run echo.py --input '{entry}'").stdout == f"{shown}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_inputs_come_from_files(site, encoding):
    (site.folder / "one.json").write_text('{"item": "thé", "count": 2}\r\n', encoding)
    (site.folder / "all.json").write_text('{"Order": {"item": "thé", "count": 2}}', encoding)
    for entry in ("Order=@one.json", "@all.json"):
        assert as_json(f"run shop.py -i {entry}")["result"] == {"text": "2 thé"}


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("Order", "KEY=VALUE or @file"),
        ("Ordr={}", "Did you mean Order?"),
        ("Order={}", "item: Field required"),
        ("Order=tea", 'Write it as {"item": …, "count": …}'),
        ("Order={item: tea}", "not valid JSON"),
        ('Order={"item": "a", "item": "b"}', '"item" twice'),
        ('Order={"item": "\\ud800"}', "not valid"),
        ('Order={"item": "caf\udce9"}', "not UTF-8"),
        ("Order=@absent.json", "absent.json can't be read"),
        ("Order=@.", "can't be read"),
        ("@list.json", "--input Type=@list.json"),
        ("@one.json", "--input Type=@one.json"),
        pytest.param("Order=" + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_input_is_refused_before_anything_runs(site, entry, complaint):
    site.write("list.json", "[]")
    site.write("one.json", '{"item": "tea"}')
    ran = goalward(f"run shop.py --input '{entry}'")
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert complaint in ran.stderr
    assert len(ran.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("form", "entry", "complaint"),
    [
        ("float", "value=1e999", "reads as infinity"),
        ("float", "value=nan", "not a finite number"),
        ("float", f"value={10**400}", "reads as infinity"),
        ("list[float]", "value=[1, -1e999]", "[1] is not a finite number"),
        ("list[float]", 'value=["1e999"]', "[0] is not a finite number"),
        ("dict", 'value={"a": Infinity}', "a is not a finite number"),
        ("Item", 'Item={"n": 1e999999999}', "n is not a finite number"),
        ("Item", 'Item={"n": 1e99999999999999999999}', "exponent is out of range"),
        ("str", "value=@wide.txt", "wide.txt has NUL characters"),
        ("UserInput", "UserInput=@wide.txt", "wide.txt has NUL characters"),
        ("list[str]", 'value=["h\\u0000i\\u0000"]', "[0] has NUL characters"),
        ("Item", "Item=@zeros.json", "has NUL characters"),
    ],
    ids=lambda part: part[:30],
)
def test_a_number_or_text_that_would_be_misread_is_refused(site, form, entry, complaint):
    site.write("echo.py", ECHO.format(form=form))
    (site.folder / "wide.txt").write_bytes("да и нет".encode("utf-16-le"))
    (site.folder / "zeros.json").write_bytes(bytes(64))
    ran = goalward(f"run echo.py --input '{entry}'")
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert complaint in ran.stderr


def test_a_date_in_another_order_is_not_guessed_at(site):
    site.write("echo.py", ECHO.format(form="date"))
    assert "YYYY-MM-DD" in goalward("run echo.py -i value=01/02/2024").stderr


def test_a_misspelt_field_is_pointed_out():
    ran = goalward("""run shop.py -i 'Order={"item": "tea", "cuont": 2}'""")
    assert "warning: Order has no field cuont." in ran.stderr


def test_text_for_an_agent_that_takes_none_says_what_it_takes(site):
    site.write("echo.py", ECHO.format(form="Item"))
    assert """takes no text. Start it with: --input 'Item={"n": …}'""" in (
        goalward("run echo.py hello").stderr
    )
