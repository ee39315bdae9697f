"""Users' code passes strict type checking, and gets the types that it expects."""

from mypy import api

PROGRAM = """
from typing import assert_type
from pydantic import BaseModel
from goalward import Ai, All, Context, Platform, Run, RunSubagent, WaitFor, action, agent, goal, run

class Person(BaseModel):
    name: str

@agent(description="x")
class Greeter:
    @action(cost=1, pre=["a"])
    async def find(self, people: All[Person], ai: Ai, ctx: Context) -> Person | RunSubagent[Person]:
        assert_type(people, list[Person])
        assert_type(await ai.create(Person | None, "x"), Person | None)
        assert_type(await ai.create(list[Person], "x"), list[Person])
        assert_type(await RunSubagent(Greeter, Person), Person)
        assert_type(await ctx.once("n", lambda: 1), int)
        return RunSubagent(Greeter, Person)

    @goal
    def greet(self, person: Person) -> WaitFor[str]:
        return WaitFor.confirm(person.name, "Greet?")

async def main(platform: Platform) -> None:
    assert_type(await platform.run(Greeter, goal=Person), Run[Person])
    assert_type(run(Greeter, goal=Person).result, Person)
    assert_type((await platform.run(Greeter)).get(Person), Person | None)
    assert_type(Greeter().greet(Person(name="x")), WaitFor[str])

@action(cost="dear")  # type: ignore[call-overload]
def wrong() -> None: ...
"""


def test_a_typical_program_passes_strict_mypy(tmp_path):
    (tmp_path / "program.py").write_text(
        PROGRAM.replace("overload]", "overload,untyped-decorator]")
    )
    (tmp_path / "mypy.ini").write_text("[mypy]\nstrict = true\n")
    report, _, status = api.run(
        [f"--config-file={tmp_path / 'mypy.ini'}", str(tmp_path / "program.py")]
    )
    assert status == 0, report
