"""What a plugin needs in order to build on other people's agents."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel

from goalward import (
    Agent,
    GoalwardError,
    Platform,
    Provided,
    Status,
    WaitFor,
    action,
    agent,
    goal,
)
from goalward.extending import Finding, Interface, agents_of


class City(BaseModel):
    name: str


class Code(BaseModel):
    text: str


class Room(BaseModel):
    city: str
    since: datetime | None = None


@agent
class Hotel:
    def __init__(self, name="Inn"):
        self.name = name

    @goal(scopes="guest")
    def book(self, room: Room) -> str:
        """Book a room."""
        return f"{self.name} in {room.city}"


@action
def find(city: City) -> Room:
    return Room(city=city.name)


def test_an_interface_describes_an_agent_and_keeps_its_values_exactly():
    hotel, room = Interface(Hotel), Room(city="Oslo", since=datetime.now(ZoneInfo("Europe/Oslo")))
    [record] = json.loads(json.dumps(hotel.records(room)))

    assert [(g.name, g.description, g.scopes) for g in hotel.goals] == [
        ("book", "Book a room.", ("guest",))
    ]
    assert [need.label for need in hotel.requires("book")] == ["Room"]
    assert hotel.within_reach(hotel.keys(Room)) > hotel.keys(Room)
    assert Interface(Hotel).value(record).since.tzinfo == room.since.tzinfo
    assert hotel.input(record) == {Room: room}


@pytest.mark.parametrize(("base", "name"), [(Hotel, "Inn"), (Hotel("Ritz"), "Ritz")])
async def test_an_extended_agent_has_its_bases_steps_and_instance(new_platform, base, name):
    wider = Interface(base).extended("Wider", [find])
    async with new_platform(agents=[wider]) as platform:
        assert (await platform.run("Wider", City(name="Oslo"))).result == f"{name} in Oslo"
        assert agents_of(platform)["Wider"] is wider
    assert list(Interface(base).outline.steps) == ["book"]


async def test_a_step_can_start_a_root_run_of_an_agent_that_is_found_again(new_platform):
    @goal(confirm="Sure?")
    def inner() -> str:
        return "done"

    @goal
    async def outer(platform: Provided[Platform]) -> str:
        return (await platform.run("Inner", id="inner")).questions[0].id

    starter = Agent("Outer", [outer], starts=[Agent("Inner", [inner])])
    async with new_platform(agents=[starter]) as platform:
        question = (await platform.run(starter)).result

        assert (await platform.answer(question, True)).result == "done"


def test_an_agent_may_report_its_own_findings():
    class Odd(Agent):
        def findings(self, *inputs):
            return [Finding("warning", f"It has {len(inputs)} inputs.")]

    assert Platform().check(Odd("Odd", [find]), 1, 2) == [Finding("warning", "It has 2 inputs.")]


def booking(**options):
    @action(**options)
    def hold(city: City) -> Room:
        return Room(city=city.name)

    @goal(confirm="Book in {room.city}?")
    def book(room: Room) -> str:
        return room.city

    return Agent("Booking", [hold, book])


async def test_a_correction_has_a_plain_step_run_again_and_a_resume_does_not(platform):
    first, second = [await platform.run(booking(), City(name="Oslo")) for _ in range(2)]

    assert (await platform.resume(first.id, City(name="Rome"))).status is Status.STUCK
    [question] = (await platform.correct(second.id, City(name="Rome"))).questions
    assert question.message == "Book in Rome?"
    with pytest.raises(GoalwardError, match="needs an input"):
        await platform.correct(second.id)


@pytest.mark.parametrize("method", ["correct", "resume"])
async def test_a_waiting_step_does_not_let_a_committed_result_be_replaced(platform, method):
    run = await platform.run(booking(at_most_once=True), City(name="Oslo"))

    with pytest.raises(GoalwardError, match="hold has taken effect"):
        await getattr(platform, method)(run.id, City(name="Rome"))
    assert (await platform.answer(run.questions[0].id, True)).result == "Oslo"


async def test_a_correction_closes_a_form_that_the_cheapest_plan_no_longer_needs(platform):
    @action(cost=5)
    def ask() -> WaitFor[City]:
        return WaitFor.form(City, "Where?")

    @action(cost=1)
    def decode(code: Code) -> City:
        return City(name=code.text)

    @goal(confirm="Go to {city.name}?")
    def go(city: City) -> str:
        return city.name

    run = await platform.run(Agent("Trip", [ask, decode, go], read_only=True))
    run = await platform.correct(run.id, Code(text="OSL"))

    assert [question.message for question in run.questions] == ["Go to OSL?"]
