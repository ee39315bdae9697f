"""What callers are told of deadlines, signals and undo, and the questions that aren't theirs."""

import pytest

from goalward import Agent, Status, WaitFor
from tests.core.kit import aim, function, models, step
from tests.plugins.mcp.server.serving import FORMS, TASKS, Wire, serving

Room, Code, Paid = models("Room Code Paid")


def hotel(wait):
    steps = [
        step("book", [], Room, undo=function("free", [], None, lambda: None)),
        step("ask", [Room], WaitFor[Code], lambda _: wait, read_only=True),
        aim("stay", [Code], WaitFor[Paid], lambda _: WaitFor.signal(Paid, expires=99), export=True),
    ]
    return Agent("Hotel", steps)


@pytest.mark.parametrize(
    ("wait", "answer"),
    [
        (WaitFor.form(Code, "Which?", approver="finance", expires=99), {"n": 1}),
        (WaitFor.confirm(Code(), "Which?", approver="finance", expires=99), True),
    ],
)
async def test_no_caller_answers_an_approvers_question(wait, answer):
    async with serving(hotel(wait), task_after=30) as (url, platform):
        plain, tasks = Wire(url, FORMS), Wire(url, TASKS | FORMS)
        assert "This is for finance to answer until 20" in str(await plain.call("stay"))
        [question] = await platform.questions()
        about = {"run_id": question.run_id, "question_id": question.id}
        for reply in ({"answer": answer}, {"decline": True}):
            assert "Only finance can" in str(await plain.call("goalward_answer", about | reply))
        await tasks.update(question.run_id, code={"n": 1}, approval={"confirm": True})
        assert "finance" in (await tasks.task(question.run_id, "working"))["statusMessage"]
        assert await platform.questions() == [question]

        await platform.answer(question.id, answer)
        message = (await tasks.task(question.run_id, "working"))["statusMessage"]
        assert message.startswith("stay waits for Paid until 20")
        await tasks.request("tasks/cancel", taskId=question.run_id)
        message = (await tasks.task(question.run_id, "cancelled"))["statusMessage"]
        assert message == f"The run is {Status.CANCELLED}.\nUndone: book."
