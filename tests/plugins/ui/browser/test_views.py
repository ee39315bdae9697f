"""The page in Chromium."""

import asyncio
import re

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from playwright.async_api import expect

from goalward import Agent, All, Budget, Context, Platform, Retry, ToolGroup, action, goal
from goalward.testing import ScriptedModel
from goalward_patterns import Parallel
from tests.plugins.ui.browser.tab import MARKS, button, node, region, status
from tests.plugins.ui.large import large_agent
from tests.plugins.ui.served import serving
from tests.plugins.ui.shop import (
    Leaflet,
    Order,
    Parcel,
    Publisher,
    Scholar,
    Shop,
)

pytestmark = MARKS

MARKUP = "<img src=x onerror=\"document.title='taken'\"><b>bold</b>"


async def test_ticks_replan_and_findings_are_on_the_graph(page, url):
    await page.goto(f"{url}#agents")
    await page.get_by_role("link", name="Shop").click()
    plan, fails = page.locator(".verdict .chip"), page.get_by_role("group", name="Fails")

    await expect(plan).to_have_text(["by_post", "charge · no return"])
    await expect(node(page, "step:advertise")).to_have_accessible_name(re.compile("is unused"))
    await fails.get_by_label("by_post").check()
    await expect(plan).to_have_text(["by_van", "charge · no return"])
    await expect(page.locator(".node.action.lit .name")).to_have_text(["by_van"])
    await page.get_by_label("Quote", exact=True).check()
    await expect(plan).to_have_text(["charge · no return"])
    await page.get_by_label("in_stock", exact=True).uncheck()
    await expect(page.locator(".node.cause .name")).to_have_text(["in_stock"])


async def test_an_agent_that_lacks_its_model_still_shows_its_plan(page, url):
    await page.goto(f"{url}#agent?name=Writer")

    await expect(page.locator(".verdict .chip")).to_have_text(["write"])
    await expect(page.locator(".verdict")).to_contain_text("would leave out write: no model")
    await expect(page.get_by_role("checkbox", name="write")).not_to_be_checked()


async def test_a_long_list_of_ticks_can_be_searched(page, tmp_path):
    (tmp_path / "large.py").write_text(large_agent(), "utf-8")
    with serving(tmp_path, "large.py") as url:
        await page.goto(f"{url}#agent?name=Large")
        await page.get_by_role("searchbox").fill("a57")

        await expect(page.locator(".ticks label:visible")).to_have_text(["a57"])
        await page.get_by_role("checkbox").check()
        await expect(page.locator(".verdict")).to_contain_text("101 steps · cost 101")


async def test_a_subagents_text_is_watched_as_other_processes_stream_it(page, unworked, id):
    url, folder = unworked
    gate = asyncio.Event()

    def publisher(opening):
        class Halting(ScriptedModel):
            async def _astream(self, *_, **__):
                yield ChatGenerationChunk(message=AIMessageChunk(content=opening))
                await gate.wait()
                yield ChatGenerationChunk(message=AIMessageChunk(content=" upon a time"))

        return Platform(agents=[Publisher], models={"default": Halting()}, store=folder / "runs.db")

    async with publisher("Long ago") as platform:
        await platform.start(Publisher, "Tell a tale", id=id)
        await page.goto(f"{url}#run?id={id}")
        await expect(page.locator(".streaming .text")).to_have_text("Long ago")
    await expect(status(page)).to_have_text("Cut off")
    await expect(region(page, "Step")).to_contain_text("broken off")

    async with publisher(f"Once {MARKUP}") as platform:
        await platform.resume(id, wait=False)
        await expect(page.locator(".streaming .text")).to_have_text(f"Once {MARKUP}")
        await expect(status(page)).to_have_text("Running")
        gate.set()
        await expect(status(page)).to_have_text("Completed")

    await region(page, "Subagents").get_by_role("link", name="Writer").click()
    said = region(page, "Step").locator(".said .text")
    await expect(said).to_have_text(["Tell a tale", f"Once {MARKUP} upon a time"])
    await expect(region(page, "Timeline").locator(".label")).to_have_text(["publish", "write"])
    await expect(region(page, "Timeline").locator("i.model")).to_have_count(1)


async def test_tool_calls_and_tokens_are_shown_as_text(page, url, folder):
    call = {"name": "look_up", "args": {"word": MARKUP}, "id": "1"}
    used = {"input_tokens": 1200, "output_tokens": 34, "total_tokens": 1234}
    model = ScriptedModel(AIMessage("", tool_calls=[call], usage_metadata=used), MARKUP)
    async with Platform(models={"default": model}, store=folder / "runs.db") as platform:
        run = await platform.run(Scholar, "Define it")

    await page.goto(f"{url}#run?id={run.id}")

    await expect(region(page, "Step")).to_contain_text(f"Result<i>{MARKUP}</i> is a word")
    await expect(page.locator(".totals")).to_contain_text("Tokens1,234")
    await expect(page.locator("main :is(img, b)")).to_have_count(0)


async def test_an_approval_shows_exact_values_as_text(page, url, platform):
    order = Order(item=f"{MARKUP}\u202e", cents=2**53 + 1)
    run = await platform.run(Shop, order, id=f"{MARKUP}/?#&")
    await page.goto(f"{url}#questions")
    card = page.get_by_role("article", name=run.questions[0].id)

    await expect(card.locator(".exact .text")).to_have_text(
        [f"{MARKUP}\\u202e", "9007199254740993", "post"]
    )
    await button(card, "Approve").press("Enter")
    await expect(card.get_by_role("status")).to_contain_text("Shop completed.")
    await card.get_by_role("link").click()

    await expect(status(page)).to_have_text("Completed")
    await expect(page.locator(".result")).to_contain_text(MARKUP)
    await expect(page.locator("main :is(img, b)")).to_have_count(0)
    await expect(page).to_have_title("Shop · Goalward")


async def test_a_run_is_started_gets_stuck_is_resumed_and_is_cancelled(page, url):
    await page.goto(f"{url}#agent?name=Shop")
    dialog = page.get_by_role("dialog")

    async def submit(item, verb):
        await dialog.get_by_label("item").fill(item)
        await dialog.get_by_label("cents").fill("5")
        await button(dialog, verb).click()

    await button(page, "Start a run").click()
    await submit("unicorn", "Start")
    await expect(status(page)).to_have_text("Stuck")
    await expect(page.locator(".node.cause .name")).to_have_text(["in_stock"])

    await button(page, "Resume…").click()
    await submit("piano", "Resume")
    await expect(page.locator(".message")).to_have_text("Charge for piano?")
    await expect(page.locator(".node.cause")).to_have_count(0)
    await expect(region(page, "Plan")).to_contain_text("Changed the plan after by_post failed")
    await expect(region(page, "Plan").locator("ins").last).to_have_text("by_van")
    await node(page, "step:by_post").click()
    await expect(region(page, "Step")).to_contain_text("too heavy: piano")
    await expect(region(page, "Blackboard")).not_to_contain_text("Quote")

    await button(page, "Cancel…").click()
    await button(dialog, "Cancel the run").click()
    await expect(status(page)).to_have_text("Cancelled")
    await expect(page.locator(".question")).to_contain_text("Withdrawn, with no answer.")


async def test_a_budget_is_raised_and_another_process_answers(page, url, platform):
    run = await platform.run(Shop, Order(item="pen", cents=5), budget=Budget(actions=1, usd=3))
    await page.goto(f"{url}#run?id={run.id}")

    await button(page, "Resume…").click()
    await expect(page.get_by_label("usd")).to_have_value("3")
    await page.get_by_label("actions").fill("5")
    await page.keyboard.press("Control+Enter")
    await expect(status(page)).to_have_text("Waiting")
    await platform.answer((await platform.get(run.id)).questions[0].id, False, by="Finance")

    await expect(status(page)).to_have_text("Declined")
    await expect(page.locator(".causes")).to_contain_text("Finance said no")


async def test_a_failed_run_is_found_by_keyboard_with_no_target(page, bare_url, platform, id):
    await platform.run(Shop, Order(item="house", cents=5), id=id)
    await platform.run(Shop, Order(item="pen", cents=5))
    await page.goto(bare_url)
    await expect(page.get_by_role("table")).to_be_visible()

    await page.keyboard.press("/")
    await page.keyboard.type(id)
    await expect(page.locator("tbody a")).to_have_text([id])
    await page.locator("tbody a").press("Enter")

    await expect(page.locator(".node.cause .name")).to_have_text(["by_post", "by_van"])
    await expect(region(page, "Graph")).to_contain_text("goalward ui TARGET")
    await node(page, "value:Order").press("ArrowDown")
    await expect(page.locator(".node.action:focus")).to_have_count(1)
    name = await page.locator(".node:focus .name").text_content()
    await page.keyboard.press("Enter")
    await expect(region(page, "Step").locator("h3")).to_have_text(f"{name} Failed")


async def test_empty_views_say_what_to_do(page, tmp_path):
    advice = {
        "agents": "goalward ui research.py",
        "runs": "goalward run TARGET",
        "questions": "Nothing is waiting",
        "run?id=absent": "There is no run absent",
    }
    with serving(tmp_path) as url:
        for view, text in advice.items():
            await page.goto(f"{url}#{view}")
            await expect(page.locator(".empty")).to_contain_text(text)

    await expect(page.get_by_role("alert")).to_contain_text("The server doesn't answer")


async def test_hidden_characters_are_spelt_out(page, url, platform):
    run = await platform.run(Shop, Order(item="a\u061cb\xadc\rd\U000e0041", cents=5))
    await page.goto(f"{url}#run?id={run.id}")

    shown = page.locator(".exact .text").first
    await expect(shown).to_have_text(r"a\u061cb\u00adc\u000dd\u{e0041}")


async def test_the_focus_stays_in_the_view_when_its_control_goes(page, url, platform):
    run = await platform.run(Shop, Order(item="pen", cents=5), budget=Budget(actions=1))
    await page.goto(f"{url}#run?id={run.id}")

    await expect(button(page, "Resume…")).to_be_enabled()
    await button(page, "Resume…").press("Enter")
    await expect(page.get_by_label("depth")).to_have_accessible_description(re.compile("always"))
    await page.get_by_label("actions").fill("5")
    await page.keyboard.press("Control+Enter")
    await expect(status(page)).to_have_text("Waiting")
    await expect(page.locator("main")).to_be_focused()

    await button(page, "Approve").press("Enter")
    await expect(status(page)).to_have_text("Completed")
    await expect(page.locator(".question .outcome")).to_be_focused()


async def test_one_failed_item_of_a_parallel_step_is_the_cause(page, bare_url, platform):
    @action(max_runs=3)
    def weigh(parcel: Parcel) -> Leaflet:
        if parcel.kilos == 2:
            raise ValueError("the scales broke")
        return Leaflet(text="light")

    @goal
    def count(leaflets: All[Leaflet]) -> int:
        return len(leaflets)

    depot = Agent("Depot", [weigh, count], planner=Parallel(each="weigh", over=list[Parcel]))
    run = await platform.run(depot, [Parcel(kilos=kilos) for kilos in (1, 2, 3)])
    await page.goto(f"{bare_url}#run?id={run.id}")

    await expect(page.locator(".node.cause .name")).to_have_text(["weigh"])
    await expect(node(page, "step:weigh").locator(".note")).to_have_text("1/3 failed")
    await expect(region(page, "Plan").locator("ul.chips .chip")).to_have_text(["weigh"] * 3)


async def test_a_planner_that_gives_up_as_each_step_ends_is_shown_once(page, bare_url, platform):
    @action
    def broken(order: Order) -> Leaflet:
        raise ValueError("no opinion")

    @action
    async def slow(order: Order) -> Leaflet:
        await gave_up.wait()
        return Leaflet(text="yes")

    gave_up = asyncio.Event()
    jury = Agent("Jury", [broken, slow], planner="voting", read_only=True)
    run = await platform.start(jury, Order(item="pen", cents=5))
    await page.goto(f"{bare_url}#run?id={run.id}")
    entries = region(page, "Plan").locator("strong")
    await expect(entries).to_have_text(["Chose", "Gave up"])
    await node(page, "step:slow").focus()
    gave_up.set()

    await expect(page.locator(".node.cause .name")).to_have_text(["broken"])
    await expect(entries).to_have_text(["Chose", "Gave up"])
    await expect(node(page, "step:slow")).to_be_focused()


async def test_a_subagents_address_opens_at_that_subagent(page, url, folder):
    models = {"default": ScriptedModel("Once")}
    async with Platform(models=models, store=folder / "runs.db") as platform:
        run = await platform.run(Publisher, "Tell a tale")

    await page.goto(f"{url}#run?id={run.id}~1")

    await expect(region(page, "Graph").locator("header")).to_contain_text("of Writer")


async def test_every_try_of_a_step_is_shown_with_its_error(page, bare_url, folder):
    faults = ["second fault", "first fault"]

    @goal(retry=Retry(attempts=2))
    def weigh() -> int:
        if faults:
            raise OSError(faults.pop())
        return 1

    async with Platform(store=folder / "runs.db", settings={"backoff": 0}) as platform:
        run = await platform.resume((await platform.run(Agent("Depot", [weigh]))).id)
    await page.goto(f"{bare_url}#run?id={run.id}")

    step = region(page, "Step")
    await expect(step.locator(".try")).to_have_text(
        ["Try 1 Failed", "Try 2 Failed", "Try 3 Completed"]
    )
    await expect(step.locator(".notice.bad")).to_contain_text(["first fault", "second fault"])
    await expect(region(page, "Timeline").locator("i.code")).to_have_count(3)
    await expect(region(page, "Timeline").locator("i.code.bad")).to_have_count(2)


async def test_a_tool_has_its_own_bar_and_a_dict_keeps_its_order(page, bare_url, folder):
    def sales() -> dict[str, int]:
        """Sales by year."""
        return {"2024": 1, "2019": 2}

    @action(output="years", tool_groups=["books"])
    async def read(ctx: Context) -> dict[str, int]:
        return await ctx.tools("books").call("sales")

    @goal(confirm="File them?")
    def file(years: dict[str, int]) -> str:
        return "filed"

    groups = [ToolGroup("books", [sales])]
    async with Platform(store=folder / "runs.db", tool_groups=groups) as platform:
        run = await platform.run(Agent("Clerk", [read, file]))
    await page.goto(f"{bare_url}#run?id={run.id}")

    await expect(page.locator(".exact dt")).to_have_text(["years: dict[str, int]", "2024", "2019"])
    await expect(region(page, "Blackboard").locator("dt")).to_have_text(["2024", "2019"])
    await expect(region(page, "Timeline").locator("i.tool")).to_have_count(1)
    await node(page, "step:read").click()
    await expect(region(page, "Step").locator(".said dt")).to_have_text(["2024", "2019"])
