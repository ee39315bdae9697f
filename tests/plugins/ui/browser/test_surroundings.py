"""The page with a model, with a conversation, and over a Temporal store."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.plugins.providers.mock_servers import Call, OpenAIServer, Text
from tests.plugins.temporal.stores import STORE, on_a_new_queue
from tests.plugins.ui.browser.tab import MARKS, button, field, region, status
from tests.plugins.ui.served import BOOKS, SHOP, launch, serving

pytestmark = MARKS


async def test_a_run_is_started_with_a_model(page, tmp_path):
    with OpenAIServer() as model:
        model.will_reply(Call("look_up", {"word": "plan"}), Text("A list of steps."))
        role = "\n".join(f"{name} = {json.dumps(value)}" for name, value in model.role().items())
        (tmp_path / "goalward.toml").write_text(f"[models.default]\n{role}\n", "utf-8")
        with serving(tmp_path, SHOP) as url:
            await page.goto(f"{url}#agent?name=Scholar")
            await button(page, "Start a run").click()
            await field(page, "content").fill("What is a plan?")
            await button(page, "Start").click()

            await expect(page.locator(".result")).to_have_text("A list of steps.")
            await expect(region(page, "Step")).to_contain_text("<i>plan</i> is a word")

    assert model.requests[0].body["messages"][-1]["content"] == "What is a plan?"


async def test_a_conversation_is_held_beside_its_plan(page, examples):
    await page.goto(examples)
    await page.get_by_role("link", name="Chat").click()
    replies, plan = page.locator(".reply"), region(page, "Plan")

    await page.get_by_role("button", name=re.compile("^Cancel")).click()
    await expect(plan).to_contain_text("ask_for_Login")
    for turn, message in enumerate(["ada@example.com", "#W12", "ordered by mistake"], 2):
        await field(page, "Message").fill(message)
        await page.keyboard.press("Enter")
        await expect(replies).to_have_count(turn)
    await field(page, "Message").fill("<b>half a thought")
    await page.reload()
    await expect(field(page, "Message")).to_have_value("<b>half a thought")
    await button(page, "Approve").click()

    await expect(plan.locator("header .badge")).to_have_text("Completed")
    await expect(page.locator(".sent").last).to_have_text("Approved")
    await expect(button(page, "Approve")).to_have_count(0)


@pytest.fixture
def on_temporal(browser, tmp_path):
    """A page, and a worker that outlasts it."""
    environment = {f"GOALWARD_TEMPORAL__{k.upper()}": str(v) for k, v in on_a_new_queue().items()}
    options = {"store": STORE, "environment": environment}
    with launch(tmp_path, "worker", BOOKS, **options) as worker:
        try:
            with serving(tmp_path, BOOKS, **options) as url:
                yield url
        finally:
            worker.kill()


@pytest.mark.temporal
async def test_a_run_is_started_approved_and_followed_on_temporal(page, on_temporal):
    await page.goto(f"{on_temporal}#agent?name=TwoKeys")
    await button(page, "Start a run").click()
    await field(page, "payee").fill("a supplier")
    await field(page, "cents").fill("5")
    await button(page, "Start").click()
    await button(page, "Approve").click()
    await expect(page.locator(".message").last).to_have_text("Release 5?")
    await page.get_by_role("link", name="Questions").click()
    await expect(page.locator(".message")).to_have_text(["Release 5?"])
    await button(page, "Approve").click()
    await expect(page.locator(".outcome")).to_contain_text("TwoKeys completed.")
    await page.get_by_role("link", name="Runs").click()
    await page.locator("tbody a").click()

    await expect(status(page)).to_have_text("Completed")
    await expect(page.locator(".result")).to_contain_text("P-2")
