"""The dialogue follows from the plan."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, Field

from examples import shop
from goalward import Agent, Status, Subagent, WaitFor, action, agent, goal
from goalward_chat import (
    Approve,
    Assistant,
    Clarify,
    Conversation,
    Decline,
    Drop,
    Pursue,
    Supply,
    Wording,
)
from tests.plugins.chat.saying import ADA, MISTAKE, cancel, order, supply, talking


def statuses(records):
    return {id: o["status"] for id, o in records.orders.items() if o["status"] == "cancelled"}


async def test_a_request_is_asked_for_shown_and_done_on_every_engine(
    new_platform, options, records
):
    del options["settings"]
    async with new_platform(**options) as platform:
        talk = Conversation(platform, shop.desk, "c")
        reply = await talk.send(Pursue(goal="cancel_order", values=order("W13")))
        assert reply.needs == ["Login", "Cancellation"]
        reply = await talk.send(Supply(values=ADA | MISTAKE | order("W12")))
        assert (reply.needs, reply.questions[0].message) == ([], "Cancel order #W12?")
        assert "ordered by mistake" in reply.text
        assert statuses(records) == {}
        reply = await talk.send("Yes, please!")
        assert reply.text == "Order #W12 is cancelled, and $30.00 is on its way back."
        assert [run.status for run in reply.runs] == [Status.COMPLETED]
        assert statuses(records) == {"#W12": "cancelled"}
        assert (await talk.history())[-1].reply == reply


async def test_with_no_model_it_is_a_menu_and_then_one_field_at_a_time(talk, records):
    assert "2. Cancel an order" in (await talk.send("hello")).text
    replies = [await talk.send(text) for text in ("2", "ada@example.com", "w12", "3", "2", "y")]

    assert [reply.text.splitlines()[0] for reply in replies] == [
        "Please tell me: your e-mail address.",
        "Please tell me: the order's number.",
        "Please tell me: the reason (1. no longer needed / 2. ordered by mistake).",
        "I can't use that for reason: it should be 'no longer needed' or 'ordered by mistake'.",
        "Cancel order #W12?",
        "Order #W12 is cancelled, and $30.00 is on its way back.",
    ]
    assert records.orders["#W12"]["cancel_reason"] == "ordered by mistake"
    assert (await talk.send("2")).needs == ["OrderNumber", "Cancellation"]


async def test_a_refusal_ends_one_request_and_the_same_can_be_asked_again(talk, records):
    await talk.send(cancel("W12"))
    refused = await talk.send("no")
    assert (refused.text, refused.runs[0].status) == ("All right, I won't.", Status.DECLINED)

    again = await talk.send(Pursue(goal="cancel_order"))
    assert again.needs == ["OrderNumber", "Cancellation"]
    await talk.send(Supply(values=order("W12") | MISTAKE))
    await talk.send(Approve())
    assert statuses(records) == {"#W12": "cancelled"}


async def test_a_correction_is_a_revision_of_the_same_run_and_is_asked_about_again(talk, records):
    first = await talk.send(cancel("W12"))
    second = await talk.send([Decline(), Supply(values=order("W13"))])

    assert second.runs[0].id == first.runs[0].id
    assert second.questions[0].id != first.questions[0].id
    assert second.runs[0].actions.count("sign_in") == 1
    await talk.send("yes")
    assert statuses(records) == {"#W13": "cancelled"}


async def test_a_wrong_correction_withdraws_the_question(talk, records):
    await talk.send(cancel("W12"))
    reply = await talk.send(supply(Cancellation={"reason": "bored"}))

    assert (reply.needs, reply.questions) == (["Cancellation"], [])
    assert (await talk.send(Approve())).ignored == ["Approve: no question is open"]
    assert (await talk.send(Supply(values=MISTAKE))).questions
    assert statuses(records) == {}


async def test_a_dead_end_gives_its_reason_and_can_be_corrected(talk):
    reply = await talk.send(cancel("W15"))
    assert reply.text == "Order #W15 is not pending, so it can't be changed."
    assert (await talk.send(Supply(values=order("W12")))).questions


async def test_a_failed_route_says_why_and_the_next_is_asked_for(talk):
    reply = await talk.send(cancel("W12", {"Login": {"email": "nobody@example.com"}}))

    assert reply.needs == ["NameAndZip"]
    assert reply.text.startswith("No account has that e-mail address.")
    assert (await talk.send(Supply(values=ADA))).questions


async def test_another_way_than_the_one_asked_for_will_do(talk):
    await talk.send(Pursue(goal="list_orders"))
    reply = await talk.send(supply(NameAndZip={"first_name": "Ada", "zip": "10001"}))

    assert reply.text == "Please tell me: your last name."
    assert "#W12 is pending" in (await talk.send("Marsh")).text


async def test_a_new_request_sets_the_open_one_aside_and_what_it_learns_is_not_asked_again(talk):
    await talk.send(Pursue(goal="cancel_order", values=order("W12")))
    reply = await talk.send(Pursue(goal="list_orders", values=ADA))

    assert "#W13 is pending" in reply.text
    assert "Back to your earlier request: Cancel an order." in reply.text
    assert reply.needs == ["Cancellation"]


async def test_a_sign_in_is_tried_at_once_though_the_plan_would_put_it_off(talk):
    await talk.send(Pursue(goal="change_address"))
    assert (await talk.send("nobody@example.com")).text.startswith("No account has that e-mail")
    for text in ("No", "Body"):
        assert (await talk.send(text)).needs == ["NameAndZip"]
    reply = await talk.send("00000")
    assert reply.text.endswith("\n\nPlease tell me: your e-mail address.")

    assert (await talk.send("ada@example.com")).needs == ["Address"]
    reply = await talk.send(Pursue(goal="list_orders"))
    assert ("#W12" in reply.text, "Back to" in reply.text, reply.needs) == (True, True, ["Address"])
    for text in ("1 Elm Road", "Oslo", "Viken", "Norway", "0150"):
        await talk.send(text)
    assert (await talk.send("yes")).text == "Your address is now 1 Elm Road, Oslo."


async def test_two_requests_in_a_message_are_taken_in_order_with_a_yes_each(talk, records):
    assert "#W12?" in (await talk.send([cancel("W12"), cancel("W13")])).text
    reply = await talk.send([Approve(), Approve()])

    assert statuses(records) == {"#W12": "cancelled"}
    assert reply.questions[0].message == "Cancel order #W13?"


async def test_a_request_can_be_dropped(talk):
    await talk.send(cancel("W12"))
    reply = await talk.send("Never mind.")

    assert (reply.runs[0].status, reply.questions) == (Status.CANCELLED, [])
    assert (await talk.send(Drop())).ignored == ["Drop: no request is open"]


async def test_values_that_come_first_wait_for_their_request(talk):
    await talk.send(Supply(values=ADA | order("W14")))
    reply = await talk.send(Clarify(goals=["return_items", "exchange_items", "steal"]))

    assert reply.choices == ["return_items", "exchange_items"]
    assert reply.ignored == ["Clarify: there is no goal 'steal'"]
    assert (await talk.send("1")).needs == ["Returned", "Payment"]


async def test_only_so_many_requests_may_be_open(talk):
    reply = await talk.send([Pursue(goal="cancel_order", values=order(f"W{n}")) for n in range(9)])

    assert reply.ignored == ["Pursue: too many requests are open"]


class City(BaseModel):
    name: str


class Nights(BaseModel):
    count: int = Field(gt=0)
    price: float = 1


class Room(BaseModel):
    city: str


@pytest.mark.parametrize(("cost", "needs"), [(1, ["City"]), (9, [])])
async def test_the_cheapest_plan_decides_what_is_asked(cost, needs):
    @action(cost=5)
    def locate() -> City:
        return City(name="Oslo")

    @goal
    def forecast(city: City) -> str:
        return f"Rain in {city.name}."

    desk = Assistant("Desk", [Agent("Weather", [locate, forecast])], asks={City: cost})
    async with talking(desk) as (talk, _):
        assert (await talk.send(Pursue(goal="forecast"))).needs == needs


def hotel(log, **options):
    @action(**options)
    def hold(city: City) -> Room:
        log.append(f"hold {city.name}")
        return Room(city=city.name)

    @goal(confirm="Book {nights.count} nights?")
    def book(room: Room, nights: Nights) -> str:
        return f"{nights.count} nights in {room.city}"

    return Assistant("Desk", [Agent("Hotel", [hold, book])], asks=[City, Nights])


BOOK = Pursue(goal="book", values={"City": {"name": "Oslo"}, "Nights": {"count": 2}})


async def test_a_correction_repeats_only_the_steps_that_used_the_old_value():
    async with talking(hotel(log := [])) as (talk, _):
        await talk.send(BOOK)
        await talk.send(supply(Nights={"count": 3}))
        await talk.send(supply(City={"name": "Rome"}))

        assert (await talk.send("yes")).text == "3 nights in Rome"
        assert log == ["hold Oslo", "hold Rome"]


async def test_a_correction_and_a_drop_undo_what_was_held():
    def release(room: Room) -> None:
        log.append(f"release {room.city}")

    async with talking(hotel(log := [], undo=release)) as (talk, _):
        for command in (BOOK, supply(City={"name": "Rome"}), Drop()):
            await talk.send(command)

        assert log == ["hold Oslo", "release Oslo", "hold Rome", "release Rome"]


async def test_what_a_guarded_step_has_used_cannot_be_corrected():
    async with talking(hotel(log := [], at_most_once=True)) as (talk, _):
        await talk.send(BOOK)
        reply = await talk.send(supply(City={"name": "Rome"}))

        assert reply.text.startswith("That can no longer be changed.")
        assert "Rome" not in reply.text
        assert "already been done" in (await talk.send("no")).text
        assert log == ["hold Oslo"]


@pytest.mark.parametrize("price", ["inf", "nan", "a lot", [1]])
async def test_a_wrong_optional_field_is_asked_for_and_not_left_to_its_default(price):
    async with talking(hotel([])) as (talk, _):
        await talk.send(BOOK)
        reply = await talk.send(supply(Nights={"price": price}))

        assert (reply.needs, reply.questions) == (["Nights"], [])


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Place:
    street: str
    floor: int


@dataclass
class Delivery:
    to: Place
    is_gift: bool
    tags: list[int]


class Filter(BaseModel):
    colour: str | None = None
    brand: str | None = None


async def test_enums_dataclasses_nested_objects_and_optional_fields_can_be_typed_in():
    @goal
    def send(size: Size, delivery: Delivery, wanted: Filter) -> str:
        return repr((size.value, delivery, wanted))

    desk = Assistant("Desk", [Agent("Post", [send])], asks=[Size, Delivery, Filter])
    async with talking(desk) as (talk, _):
        for text in ("send", "2", "Mill Lane", "third", "3", "no", "4, 5", "skip"):
            assert (await talk.send(text)).needs

        expected = "large", Delivery(Place("Mill Lane", 3), False, [4, 5]), Filter(brand="Acme")
        assert (await talk.send("Acme")).text == repr(expected)


async def test_a_subagents_form_and_approval_are_the_persons_too():
    @action
    def where() -> WaitFor[City]:
        return WaitFor.form(City, "Where to?")

    @goal
    def find(city: City) -> WaitFor[Room]:
        return WaitFor.confirm(Room(city=city.name.upper()), "Will this do?")

    @goal
    def tell(room: Room) -> Room:
        return room

    finder = Subagent(Agent("Finder", [where, find]))
    desk = Assistant("Desk", [Agent("Hotel", [tell], subagents=[finder])], asks=[City])
    async with talking(desk) as (talk, _):
        assert (await talk.send(Pursue(goal="tell"))).needs == ["City"]
        assert (await talk.send("Oslo")).text.startswith(
            "Will this do?\n- city: OSLO\n- name: Oslo"
        )
        assert (await talk.send("yes")).text == "city: OSLO"


class Cart(BaseModel):
    cities: list[str]
    since: datetime


async def test_a_kept_value_is_exact_and_a_steps_revision_of_it_is_kept(tmp_path):
    since = datetime(2030, 1, 1, tzinfo=ZoneInfo("Europe/Oslo"))

    @agent(read_only=True)
    class Tour:
        def __init__(self, greeting):
            self.greeting = greeting

        @goal
        def add(self, city: City, cart: Cart) -> Cart:
            return Cart(cities=[*cart.cities, city.name], since=cart.since)

        @goal
        def show(self, cart: Cart) -> str:
            return f"{self.greeting} {cart.cities} {cart.since.tzinfo}"

    desk = Assistant("Desk", [Tour("Hi")], asks=[City], keeps=[Cart])
    given, store = [Cart(cities=[], since=since)], tmp_path / "runs.db"
    for name in ("Oslo", "Rome"):
        async with talking(desk, given, store=store) as (talk, _):
            await talk.send(Pursue(goal="add", values={"City": {"name": name}}))
    async with talking(desk, store=store) as (talk, _):
        assert (await talk.send(Pursue(goal="show"))).text == "Hi ['Oslo', 'Rome'] Europe/Oslo"


async def test_one_agent_gets_a_kept_value_that_only_another_can_make():
    @goal
    def choose(city: City) -> Room:
        return Room(city=city.name)

    @goal
    def clean(room: Room) -> str:
        return f"Cleaned in {room.city}."

    agents = [Agent("Front", [choose]), Agent("Staff", [clean])]
    async with talking(Assistant("Desk", agents, asks=[City], keeps=[Room])) as (talk, _):
        assert (await talk.send(Pursue(goal="clean"))).needs == ["City"]
        assert (await talk.send("Oslo")).text == "Cleaned in Oslo."
        assert (await talk.send(Clarify())).choices == ["clean"]


async def test_the_words_are_an_option():
    @goal(confirm="Sicher?")
    def wipe() -> str:
        return "weg"

    wording = Wording(yes_or_no="Ja oder nein?")
    desk = Assistant("Desk", [Agent("A", [wipe])], yes=["ja"], no=["nein"], wording=wording)
    async with talking(desk) as (talk, _):
        assert (await talk.send(Pursue(goal="wipe"))).text == "Sicher?\nJa oder nein?"
        assert (await talk.send("yes")).questions
        assert (await talk.send("Ja!")).text == "weg"


async def test_a_yes_sent_before_a_correction_was_shown_does_not_count_though_the_question_stays():
    async with talking(hotel(log := [], confirm="Hold it?", read_only=True)) as (talk, _):
        question = (await talk.send(BOOK)).questions
        _, reply = await asyncio.gather(talk.send(supply(Nights={"count": 9})), talk.send("yes"))

    assert (reply.questions, log) == (question, [])
