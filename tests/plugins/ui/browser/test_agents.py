"""What an agent's page says of signatures, effects and costs, and its address."""

import re

from playwright.async_api import expect

from tests.plugins.ui.books import Bill, Sorter
from tests.plugins.ui.browser.tab import MARKS, button, group, node, region

pytestmark = MARKS


async def test_effects_and_the_point_of_no_return_are_on_the_graph(page, examples):
    await page.goto(f"{examples}#agent?name=Travel")

    for step, tag in (("quote", "read-only"), ("car", "undoable"), ("pay", "guarded, no return")):
        await expect(node(page, f"step:{step}").locator(".tag")).to_have_text(tag)
    await expect(page.locator(".verdict .chip:has(.soon)")).to_have_text("pay · no return")


async def test_a_signature_reads_as_it_was_written(page, url):
    await page.goto(f"{url}#agent?name=Sorter&node=step:sort")
    selected = region(page, "Selected")

    await expect(selected.locator("dt")).to_have_text(
        ["Takes", "Returns", "Only if not", "Effect", "Cost"]
    )
    await expect(selected.locator("dd")).to_contain_text(
        ["bill: Billpostal: Postal optional", "Charge | Refund", "is_late", "Read-only", "0.333"]
    )
    await node(page, "step:split").click()
    await expect(selected).to_contain_text("tuple[Cleared, Paid]")
    await node(page, "condition:is_late").click()
    await expect(selected).to_contain_text("Must be false forsort")
    await expect(page.locator("main")).not_to_contain_text("0.3333")


async def test_what_if_choices_outlast_a_reload(page, url):
    await page.goto(f"{url}#agent?name=Shop")
    await group(page, "Fails").get_by_label("by_post").check()
    await page.get_by_label("in_stock", exact=True).uncheck()
    await node(page, "step:by_van").click()

    await page.reload()

    await expect(page.locator(".node.cause .name")).to_have_text(["in_stock"])
    await expect(region(page, "Selected").locator("h3")).to_contain_text("by_van")
    await page.get_by_label("in_stock", exact=True).check()
    await expect(page.locator(".verdict .chip").first).to_have_text("by_van")


async def test_on_a_phone_a_what_ifs_result_and_a_node_are_in_view(phone, url):
    await phone.goto(f"{url}#agent?name=Shop")

    await group(phone, "Fails").get_by_label("by_post").check()
    await expect(phone.get_by_text("Cost 5: by_van → charge")).to_be_in_viewport()
    await node(phone, "step:by_van").click()

    await expect(region(phone, "Selected").locator("h3")).to_be_in_viewport()


async def test_measured_costs_stand_beside_declared_ones(page, url, platform):
    for cents in (1, 2, -3):
        await platform.run(Sorter, Bill(payee="a", cents=cents))
    await page.goto(f"{url}#agent?name=Sorter")

    await button(page, "Measure its runs").click()
    await page.reload()

    cells = region(page, "Costs").get_by_role("row", name="sort").get_by_role("cell")
    time = re.compile(r"^[\d.]+ m?s$")
    await expect(cells).to_have_text(
        ["0.333", "3", time, time, "0", "$0.00", re.compile("Charge .2")]
    )


async def test_agents_are_listed_in_order(page, url):
    await page.goto(f"{url}#agents")

    await expect(page.locator(".tile h2").first).to_be_visible()
    names = await page.locator(".tile h2").all_text_contents()

    assert len(names) > 10
    assert names == sorted(names)
