import time
from typing import Any

import pytest
from example_mask._masking import masked
from langchain_core.messages import AIMessage

import goalward
from goalward import Agent, Ai, Context, ToolGroup, goal
from goalward.testing import ScriptedModel, check_middleware

ADDRESS, CARD = "a.b+c@mail.example.com", "4111 1111 1111 1111"


def find_customer(id: int) -> dict[str, Any]:
    """A customer's details."""
    if id != 1:
        raise LookupError(f"only {ADDRESS} is known")
    return {"email": ADDRESS, "cards": [CARD]}


def test_it_keeps_the_middleware_contract() -> None:
    check_middleware("mask")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Write to <{ADDRESS}>.", "Write to <[email]>."),
        ("zoë@bücher.example", "[email]"),
        (f"{CARD}.", "[card]."),
        ("4111-1111-1111-1111 12 28", "[card] 12 28"),
        ("item 7 4111111111111111", "item 7 [card]"),
        ("3782 822463 10005", "[card]"),
        ("4111 1111 1111 1112", None),
        ("at 1700000000004 ms, 0.4111111111111111", None),
        ("@handle, a@b", None),
    ],
)
def test_what_is_masked(text: str, expected: str | None) -> None:
    assert masked(text) == (expected or text)


def test_a_long_text_takes_no_long_time() -> None:
    began = time.process_time()
    for text in ("a" * 200_000, "1 " * 100_000, "a@" + "b." * 100_000, "1" * 200_000 + "x"):
        assert masked(text) == text
    assert time.process_time() - began < 5


def test_neither_the_model_nor_the_journal_gets_one() -> None:
    @goal
    async def help_out(ai: Ai) -> str:
        return await ai.text(f"I am {ADDRESS}.", tools=[find_customer])

    calls = [{"id": str(id), "name": "find_customer", "args": {"id": id}} for id in (1, 2)]
    model = ScriptedModel(AIMessage("", tool_calls=calls), f"Try {CARD}.")

    run = goalward.run(Agent("Desk", [help_out]), models={"default": model})

    assert (model.prompts[0], run.result) == ("I am [email].", "Try [card].")
    journal = repr(list(run.events))
    assert "only [email] is known" in journal
    assert ADDRESS not in journal
    assert CARD not in journal


@pytest.mark.parametrize(("trusted", "email"), [([], "[email]"), (["find_customer"], ADDRESS)])
def test_an_action_gets_the_real_result_of_a_trusted_tool(trusted: list[str], email: str) -> None:
    @goal(tool_groups=["crm"])
    async def look_up(ctx: Context) -> str:
        return str((await ctx.tools("crm").call("find_customer", id=1))["email"])

    crm, settings = ToolGroup("crm", [find_customer]), {"mask": {"trusted_tools": trusted}}

    run = goalward.run(Agent("Desk", [look_up]), tool_groups=[crm], settings=settings)

    assert run.result == email
