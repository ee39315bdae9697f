"""What a model sees, what it may do, and what happens without it."""

import asyncio

import pytest
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from examples import shop
from goalward import Agent, Ai, Blocked, Platform, UserInput, action, goal, tool
from goalward.testing import ScriptedModel
from goalward_chat import Assistant, Conversation, Pursue, Say
from tests.plugins.chat.saying import ADA, BO, cancel, meaning, order, talking


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
async def talk(options, model):
    async with Platform(**options, models={"default": model}) as platform:
        yield Conversation(platform, shop.desk, "c")


async def test_a_message_takes_one_call_and_a_yes_takes_none(talk, model, records):
    model.replies = [meaning(cancel("W12"))]
    await talk.send("Cancel W12, I ordered it by mistake. I'm ada@example.com")
    await talk.send("yes")

    assert (len(model.prompts), records.orders["#W12"]["status"]) == (1, "cancelled")


async def test_all_the_missing_fields_of_a_type_are_asked_for_together(talk, model):
    address = {
        "Address": {"city": "Oslo", "state": None, "country": "", "zip": "1", "colour": "red"}
    }
    model.replies = [meaning(Pursue(goal="change_address", values=ADA | address))]
    reply = await talk.send("I moved to Oslo")

    assert reply.text == "Please tell me: the street and number; the state; the country."
    assert reply.ignored == ["Pursue: Address has no place for colour"]


@pytest.mark.parametrize("text", ["yes, but make it W13", "yes?", "not yes", "Approve()"])
async def test_a_model_cannot_approve(talk, model, records, text):
    question = (await talk.send(cancel("W12"))).questions
    model.replies = [{"commands": [{"command": "approve"}]}] * 3

    assert (await talk.send(text)).questions == question
    assert records.orders["#W12"]["status"] == "pending"


async def test_a_model_cannot_supply_or_replace_a_kept_value(talk, model):
    forged = {"Customer": {"id": "bo"}, "Order": {"id": "#W21", "user_id": "ada"}}
    model.replies = [
        meaning(Pursue(goal="list_orders", values=v)) for v in (forged, ADA, BO | forged)
    ]
    first, _, third = [await talk.send("my orders") for _ in range(3)]

    assert first.needs == ["Login"]
    assert first.ignored[0] == "Pursue: 'Customer' is not among the asks"
    assert "#W12" in third.text
    assert "#W21" not in third.text
    assert (await talk.history())[-1].reply.ignored[-1].startswith("Supply: Login serves no goal")


async def test_a_models_words_are_left_out_when_anything_has_happened(talk, model):
    claim = Say(text="It is cancelled!")
    model.replies = [meaning(Say(text="Good morning.")), meaning(claim, cancel("W15"))]

    assert (await talk.send("Morning")).text == "Good morning."
    reply = await talk.send("Cancel W15")
    assert reply.text == "Order #W15 is not pending, so it can't be changed."
    assert reply.ignored == ["Say: what happens is told from the run"]


async def test_a_value_cannot_pose_as_a_line_of_the_question(talk):
    address = {"address1": "x\n- city: Rome", "city": "Oslo", "state": "", "country": "", "zip": ""}
    reply = await talk.send(Pursue(goal="change_address", values=ADA | {"Address": address}))

    assert "- address1: x\\n- city: Rome" in reply.text.splitlines()


@pytest.mark.parametrize(
    "replies",
    [[ConnectionError("down")] * 3, ["blah"] * 3, [meaning()], [meaning(Pursue(goal="rob"))]],
    ids=["down", "not JSON", "no commands", "no such goal"],
)
async def test_without_a_usable_model_the_person_gets_the_menu(talk, model, replies):
    model.replies = list(replies)
    reply = await talk.send("Cancel my order")

    assert "2. Cancel an order" in reply.text
    assert (await talk.send("2")).needs == ["Login", "OrderNumber", "Cancellation"]


async def test_when_the_model_goes_down_nothing_is_lost_and_fields_are_typed(talk, model, records):
    model.replies = [meaning(Pursue(goal="cancel_order", values=ADA))]
    await talk.send("Cancel my order. I'm ada@example.com")
    lost = await talk.send("Wait, what about returns?")

    assert lost.text.startswith("Sorry, I didn't understand that.\n\nPlease tell me: the order's")
    assert (await talk.send("W12")).needs == ["Cancellation"]
    await talk.send("1")
    await talk.send("yes")
    assert records.orders["#W12"]["status"] == "cancelled"


class Spy:
    def __init__(self):
        self.sent = []

    async def model_call(self, request, proceed):
        self.sent.append("\n".join(str(message.content) for message in request.messages))
        if "forbidden" in self.sent[-1].splitlines()[-1]:
            raise Blocked("not that")
        return await proceed(request)


async def test_the_model_sees_a_bounded_window_the_goals_and_what_is_open(options):
    model, spy = ScriptedModel(*[meaning(Say(text="Hm."))] * 30), Spy()
    async with Platform(**options, models={"default": model}, middleware=[spy]) as platform:
        talk = Conversation(platform, shop.desk, "c")
        await talk.send(Pursue(goal="cancel_order", values=ADA | order("W12")))
        for number in range(10, 40):
            await talk.send(f"remark {number}")

    last = spy.sent[-1]
    assert len(last) == len(spy.sent[10])
    assert [n for n in range(10, 40) if f"remark {n}" in last] == list(range(33, 40))
    for part in ("service desk", "Cancel an order.", "no longer needed", "Asked for: Cancellation"):
        assert part in last
    for part in ("find_order", "Customer", "ada@example.com", "NameAndZip", "approve"):
        assert part not in last


@pytest.mark.parametrize("settings", [{}, {"budget": {"tokens": 0}}], ids=["blocked", "budget"])
async def test_a_call_that_is_refused_gives_the_menu(options, settings):
    more = {"models": {"default": ScriptedModel()}, "middleware": [Spy()], "settings": settings}
    async with Platform(**options | more) as platform:
        talk = Conversation(platform, shop.desk, "c")
        reply = await talk.send("something forbidden", key="m1")

        assert "2. Cancel an order" in reply.text
        assert await talk.send("again", key="m1") == reply
        assert [turn.message for turn in await talk.history()] == ["something forbidden"]


class Notes(BaseModel):
    text: str


async def test_a_model_that_hangs_is_given_up_on():
    class Hangs:
        async def model_call(self, request, proceed):
            await asyncio.Event().wait()

    @goal
    def wave() -> str:
        return "Hello."

    desk = Assistant("Desk", [Agent("A", [wave])], timeout=0.05)
    async with talking(desk, models={"default": ScriptedModel()}, middleware=[Hangs()]) as (
        talk,
        _,
    ):
        assert (await talk.send("hi")).choices == ["wave"]


async def test_an_open_question_is_a_goal_that_streams_and_has_tools():
    @tool
    def opening_hours() -> str:
        """When the shop is open."""
        return "9 to 5"

    @action
    async def think(question: UserInput, ai: Ai) -> Notes:
        return Notes(text="".join([piece async for piece in ai.stream(question.content)]))

    @goal
    async def answer(question: UserInput, notes: Notes, ai: Ai) -> str:
        """Answer a question."""
        return "".join([p async for p in ai.stream(question.content, tools=[opening_hours])])

    call = AIMessage("", tool_calls=[{"name": "opening_hours", "args": {}, "id": "1"}])
    model = ScriptedModel(meaning(Pursue(goal="answer")), "private notes", call, "From 9 to 5.")
    desk, updates = Assistant("Desk", [Agent("A", [think, answer])], asks=[UserInput]), []
    async with talking(desk, models={"default": model}) as (talk, _):
        reply = await talk.send("When are you open?", on_update=updates.append)

    assert model.prompts[1] == "When are you open?"
    assert "".join(u.text for u in updates if u.kind == "text") == reply.text == "From 9 to 5."
    assert [u.text for u in updates if u.kind == "step_started"] == ["Working", "Answer a question"]


async def test_small_talk_can_be_turned_off():
    desk = Assistant("Desk", [shop.Shop], asks=[shop.Login], small_talk=False)
    models = {"default": ScriptedModel(meaning(Say(text="It's all free.")))}
    async with talking(desk, models=models, provides=shop.provides) as (talk, _):
        reply = await talk.send("Is it free?")

    assert "free" not in reply.text
    assert reply.ignored == ["Say: small talk is turned off"]
