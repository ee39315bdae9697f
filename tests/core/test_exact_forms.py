"""What a program needs to make a form whose value arrives as it was made."""

import pytest
from pydantic import BaseModel, TypeAdapter

from goalward import Agent, InvalidAnswer, NotFound, Platform, WaitFor, goal
from goalward.commands import Chart, Validated, answer_type, values_of


class Charge(BaseModel):
    amount: int


class Refund(BaseModel):
    amount: int


@goal
def ask() -> WaitFor[list[Charge | Refund]]:
    return WaitFor.form(list[Charge | Refund], "Which?")


@goal(confirm="Book it?")
def book(entry: Charge | Refund) -> Refund:
    raise ConnectionError(type(entry).__name__)


async def test_a_validated_answer_keeps_its_branch_and_is_still_checked():
    async with Platform() as platform:
        [question] = (await platform.run(Agent("A", [ask]))).questions

        assert await answer_type(platform, question.id) == list[Charge | Refund]
        with pytest.raises(InvalidAnswer):
            await platform.answer(question.id, Validated("text"))
        run = await platform.answer(question.id, Validated([Refund(amount=5)]))

    assert run.result == [Refund(amount=5)]


async def test_validated_inputs_keep_their_branch_and_a_doubt_takes_the_steps_result():
    async with Platform(agents=[Agent("A", [book])]) as platform:
        chart = Chart.of(platform)["A"]
        inputs = chart.inputs("book", Validated({"entry": Refund(amount=5)}))
        waiting = await platform.run("A", *inputs)
        assert await answer_type(platform, waiting.questions[0].id) is None
        assert await values_of(platform, waiting.questions[0].id) == {"entry": Refund(amount=5)}
        failed = await platform.answer(waiting.questions[0].id, True)
        [doubt] = (await platform.resume(failed.id)).questions

        assert "ConnectionError: Refund" in failed.explain()
        assert await answer_type(platform, doubt.id) is Refund
        assert TypeAdapter(chart.input_type("book")).json_schema() == chart.input_schema("book")
        assert failed.events_after(len(waiting.events)) == failed.events[len(waiting.events) :]
        with pytest.raises(NotFound, match="no question"):
            await answer_type(platform, f"{failed.id}~q9")
