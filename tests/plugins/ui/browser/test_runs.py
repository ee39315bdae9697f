"""What a run's page says of budgets, subagents, batches, undo and waits, and its address."""

import asyncio
import re
from datetime import UTC, datetime, timedelta

from langchain_core.messages import AIMessage
from playwright.async_api import expect

from goalward import (
    Agent,
    Ai,
    Batch,
    Budget,
    Each,
    Platform,
    RunSubagent,
    UserInput,
    goal,
    tool,
)
from goalward.testing import Clock, ScriptedModel
from tests.plugins.ui.books import Bill, Napper, Paid, Poster
from tests.plugins.ui.browser.tab import MARKS, button, field, node, region, status
from tests.plugins.ui.shop import Order, Shop, Waiter

pytestmark = MARKS


async def start_trip(page, examples):
    await page.goto(f"{examples}#agent?name=Travel")
    await button(page, "Start a run").click()
    await field(page, "traveller").fill("guest")
    await field(page, "city").fill("Lisbon")
    await button(page, "Start").click()


async def test_a_declined_trip_shows_what_was_undone(page, examples):
    await start_trip(page, examples)
    await expect(page.locator(".question header")).to_contain_text("for manager")
    await expect(page.locator("main")).to_contain_text("Held meanwhile")

    await button(page, "Decline").click()

    await expect(status(page)).to_have_text("Declined")
    await expect(region(page, "Timeline").locator("i.undo")).to_have_count(3)
    await expect(node(page, "step:flight").locator(".note")).to_have_text("undone")
    await expect(page.locator(".outcome")).to_contain_text("Undone: ")


async def test_a_paid_trip_shows_the_signal_that_it_waits_for(page, examples):
    await start_trip(page, examples)

    await button(page, "Approve").click()

    await expect(page.locator("main")).to_contain_text("waits for the signal Settled")
    await expect(region(page, "Timeline").locator("i.signal")).to_have_count(1)
    await expect(region(page, "Step")).to_contain_text("Signal Settled · waiting")


async def test_the_page_fires_a_timer_and_shows_it(page, url, platform):
    run = await platform.run(Napper, Bill(payee="a", cents=1))

    await page.goto(f"{url}#run?id={run.id}&step=nap%231")

    await expect(status(page)).to_have_text("Completed")
    await expect(region(page, "Timeline").locator("i.timer")).to_have_count(1)
    await expect(region(page, "Step")).to_contain_text("Timer · fired")


async def test_a_batch_is_one_row_with_its_failures_first(page, bare_url, platform):
    @goal(read_only=True)
    def check(bill: Bill) -> Paid:
        if bill.cents in (17, 29):
            raise ValueError(f"{bill.cents} is odd")
        return Paid(reference="ok")

    @goal
    def report(batch: Batch[Paid]) -> int:
        return len(batch.results)

    intake = Agent("Intake", [report], subagents=[Each(Agent("Check", [check]))])
    run = await platform.run(intake, [Bill(payee="p", cents=n) for n in range(30)])
    await page.goto(f"{bare_url}#run?id={run.id}")
    rows, items = region(page, "Timeline").get_by_role("button"), page.locator(".batch a .label")

    await expect(rows).to_have_count(2)
    await expect(rows.first.locator(".badge")).to_have_text(["2 failed", "28 completed"])
    await expect(items).to_have_count(20)
    assert (await items.all_text_contents())[:3] == ["[17] p, 17", "[29] p, 29", "[0] p, 0"]
    await expect(page.locator(".why").first).to_contain_text("17 is odd")
    await button(page, "Show more of the other 10").click()
    await items.nth(1).click()
    await page.reload()

    await expect(items).to_have_count(30)
    await expect(region(page, "Step")).to_contain_text("29 is odd")


async def test_children_are_told_apart_and_each_has_a_row_and_a_link(page, bare_url, platform):
    @goal(read_only=True)
    async def fan(text: UserInput) -> int:
        children = (RunSubagent(Poster, "post", town) for town in ("Oslo", "Rome"))
        await asyncio.gather(
            *children, RunSubagent(Shop, "charge", "no order"), return_exceptions=True
        )
        return 1

    run = await platform.run(Agent("Fan", [fan]), "Go")
    await page.goto(f"{bare_url}#run?id={run.id}")
    links = region(page, "Subagents").get_by_role("link")

    await expect(links).to_contain_text(["Fan", "Oslo", "Rome", "no order"])
    await expect(region(page, "Timeline").get_by_role("button", name="Shop")).to_contain_text(
        "Stuck"
    )
    await expect(links.nth(2)).to_have_attribute("href", f"#run?id={run.id}%7E2")
    await links.nth(2).click()
    await node(page, "step:find").click()
    await page.get_by_role("link", name="Agents").click()
    await expect(page.locator("h1")).to_have_text("Agents")
    await page.go_back()

    await expect(links.nth(2)).to_have_attribute("aria-current", "true")
    await expect(region(page, "Timeline").locator("[aria-pressed=true]")).to_contain_text("find")


async def test_a_spent_budget_is_marked_and_must_be_raised(page, url, platform):
    run = await platform.run(Shop, Order(item="pen", cents=5), budget=Budget(actions=1))
    await page.goto(f"{url}#run?id={run.id}")

    await expect(node(page, "step:charge").locator(".note")).to_have_text("over budget")
    await expect(page.locator("main .notice.wait")).to_contain_text("1 used of 1 spent")
    await button(page, "Resume…").click()
    await button(page, "Resume").click()

    await expect(field(page, "actions")).to_have_accessible_description(
        re.compile("used 1 already")
    )
    assert len((await platform.get(run.id)).events) == len(run.events)


async def test_a_tools_own_type_field_is_shown(page, bare_url, folder):
    @tool
    def convert(type: str) -> dict[str, str]:
        """Convert a file."""
        return {"type": type, "size": "large"}

    @goal
    async def work(text: UserInput, ai: Ai) -> str:
        return await ai.text("Go", tools=[convert])

    call = AIMessage("", tool_calls=[{"name": "convert", "args": {"type": "text"}, "id": "1"}])
    models = {"default": ScriptedModel(call, "Done")}
    async with Platform(models=models, store=folder / "runs.db") as platform:
        run = await platform.run(Agent("Converter", [work]), "Go")
    await page.goto(f"{bare_url}#run?id={run.id}")

    await expect(region(page, "Step")).to_contain_text("ArgumentstypetextResulttypetextsizelarge")


async def test_a_cut_off_run_is_found_and_its_idle_time_is_not_work(page, unworked, id):
    url, folder = unworked
    clock = Clock(datetime.now(UTC))
    async with Platform(store=folder / "runs.db", clock=clock) as doomed:
        await doomed.start(Waiter, str(folder / "never"), id=id)
        await doomed.run(Shop, Order(item="pen", cents=5), id=f"{id}-other")
    await page.goto(f"{url}#runs")

    await field(page, "Start of an id").fill(f" {id} ")
    await expect(page.locator("tbody a")).to_have_count(2)
    await field(page, "Agent").fill("wAITER")
    await expect(page.locator("tbody a")).to_have_text([id])
    await field(page, "Agent").fill("")
    await field(page, "Status").select_option("Cut off")
    await expect(page).to_have_url(re.compile("CUT_OFF"))
    await expect(page.locator("tbody .badge")).to_have_text(["Cut off"])
    later = Clock(clock.now() + timedelta(minutes=1))
    async with Platform(store=folder / "runs.db", clock=later) as platform:
        await platform.cancel(id)
    await page.goto(f"{url}#run?id={id}")

    await expect(status(page)).to_have_text("Cancelled")
    await expect(page.locator(".totals")).to_contain_text("Working time0 ms")


async def test_on_a_phone_a_selected_step_comes_into_view(phone, url, platform):
    run = await platform.run(Shop, Order(item="pen", cents=5))
    await phone.goto(f"{url}#run?id={run.id}")

    await node(phone, "step:by_post").click()

    await expect(region(phone, "Step").locator("h3")).to_be_in_viewport()
    assert await phone.evaluate("document.documentElement.scrollWidth") == 390
