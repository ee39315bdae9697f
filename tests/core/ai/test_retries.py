import pytest

from goalward import Agent, Ai, Retry, RunSubagent, Status, goal
from goalward.testing import ScriptedModel
from tests.core.ai.asking import Done, ask, calls, run_with


def refusal(status):
    error = RuntimeError(f"status {status}")
    error.status_code = status
    return error


async def test_only_the_request_that_failed_is_repeated():
    charges = []

    def charge(amount: int) -> str:
        charges.append(amount)
        return "paid"

    model = ScriptedModel(calls(("charge", {"amount": 5})), ConnectionError, "done")
    _, got = await ask(model, lambda ai: ai.text("pay", tools=[charge]))
    assert (got, charges, len(model.prompts)) == (["done"], [5], 3)


async def test_retries_do_not_multiply_across_layers():
    @goal(retry=Retry(attempts=3))
    async def inner(ai: Ai) -> Done:
        return await ai.create(Done, "go")

    child = Agent("Child", [inner])

    @goal(retry=Retry(attempts=3))
    async def outer() -> Done:
        return await RunSubagent(child, Done)

    model = ScriptedModel(*[ConnectionError("down")] * 27)
    run = await run_with(model, Agent("Parent", [outer]))
    assert run.status is Status.FAILED
    assert "down" in run.error
    assert len(model.prompts) == 3


@pytest.mark.parametrize(("status", "requests"), [(400, 1), (401, 1), (429, 3), (503, 3)])
async def test_only_a_passing_failure_is_retried(status, requests):
    model = ScriptedModel(*[refusal(status)] * 4)
    run, _ = await ask(model, lambda ai: ai.text("go"))
    assert f"status {status}" in run.error
    assert len(model.prompts) == requests


async def test_a_client_that_retries_by_itself_is_asked_once():
    class Persistent(ScriptedModel):
        max_retries: int = 2

    model = Persistent(ConnectionError(), "late")
    run, _ = await ask(model, lambda ai: ai.text("go"))
    assert (run.status, len(model.prompts)) == (Status.FAILED, 1)
