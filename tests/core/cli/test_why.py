"""`goalward plan --why`."""

import pytest

from tests.core.cli.command import goalward

POST = """
from pydantic import BaseModel
from goalward import *

class Parcel(BaseModel): ...
class Form(BaseModel): ...
class Stamp(BaseModel): ...
class Label(BaseModel): ...
class Poem(BaseModel): ...

@agent
class Post:
    @action
    def read(self, text: UserInput) -> Parcel: ...
    @action(cost=1)
    def print_label(self, parcel: Parcel) -> Label: ...
    @action(cost=1)
    def print_again(self, parcel: Parcel) -> Label: ...
    @action(cost=0.5)
    def fill_form(self, parcel: Parcel) -> Form: ...
    @action(cost=2)
    def queue_up(self, form: Form) -> Label: ...
    @action
    def use_stamp(self, stamp: Stamp) -> Label: ...
    @action
    async def dream_up(self, ai: Ai) -> Label: ...
    @action
    def rhyme(self, parcel: Parcel) -> Poem: ...
    @goal
    def send(self, label: Label) -> str: ...
"""


@pytest.mark.parametrize(
    ("step", "says"),
    [
        ("read", "is in the plan: print_label needs Parcel.\nWithout it, no goal can be reached."),
        ("print_label", "Without it, the best plan is read → print_again → send (cost 1)."),
        ("print_again", "it lost to print_label, which is declared first"),
        ("fill_form", "cheaper by 1.5.\nA plan with it is read → fill_form → queue_up → send"),
        ("use_stamp", "it can't start.\n  use_stamp needs Stamp, which no step makes"),
        ("dream_up", "no model is set"),
        ("rhyme", "no step on the way to send needs Poem"),
    ],
)
def test_why(site, step, says):
    site.write("post.py", POST)
    assert says in goalward(f"plan post.py x --why {step}").stdout


def test_a_given_value_and_a_wrong_name(site):
    site.write("post.py", POST)
    assert "the run is given Parcel" in goalward("plan post.py -i Parcel={} --why read").stdout
    assert "Did you mean read" in goalward("plan post.py x --why raed").stderr
