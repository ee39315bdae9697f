"""The inbox as a work queue, and what a card says once it has been answered."""

import asyncio
import re
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect
from pydantic import BaseModel

from goalward import Agent, goal
from goalward.testing import Clock
from tests.plugins.ui.books import Auditor, Bill, Charge, Clerk, Payer, Refund, TwoKeys
from tests.plugins.ui.browser.tab import MARKS, button, card_of, field
from tests.plugins.ui.served import BOOKS, platform_on, serving

pytestmark = MARKS


async def test_a_card_tells_a_failed_payment_from_a_paid_one(page, url, platform, id):
    paid = await platform.run(Payer, Bill(payee=id, cents=5))
    failed = await platform.run(Payer, Bill(payee=f"offline {id}", cents=5))
    await page.goto(f"{url}#questions?search={id}")

    for run in (paid, failed):
        await expect(card_of(page, run)).to_contain_text("can't be undone")
        await button(card_of(page, run), "Approve").click()

    await expect(card_of(page, paid).locator(".notice.good")).to_contain_text("pay completed.")
    await expect(card_of(page, failed).locator(".outcome .notice.bad")).to_contain_text(
        "pay failed: ConnectionError: the bank hung up"
    )


async def test_an_approval_names_the_twins_within_its_values(page, url, platform, id):
    await platform.run(Auditor, [Charge(amount=1), Refund(amount=1)], id=id)

    await page.goto(f"{url}#questions?search={id}")

    await expect(page.locator(".exact li > dl > dt")).to_have_text(["Charge", "Refund"])


async def test_a_lost_reply_ends_in_the_outcome_and_a_lost_request_in_a_retry(
    page, url, platform, id
):
    async def lose_reply(route):
        await route.fetch()
        await route.abort()

    await platform.run(Payer, Bill(payee=id, cents=5))
    await page.goto(f"{url}#questions?search={id}")
    outcome = page.locator(".outcome")

    await page.route("**/api/answer", lambda route: route.abort(), times=1)
    await button(page, "Approve").click()
    await expect(outcome).to_contain_text("has not been recorded")
    await page.route("**/api/answer", lose_reply, times=1)
    await button(page, "Approve").click()

    await expect(outcome).to_contain_text("pay completed.")
    await expect(page.get_by_text("doesn't answer")).to_be_hidden()


async def test_an_answer_from_elsewhere_says_who_gave_what(page, url, platform, id):
    run = await platform.run(Clerk, "Go", goal="survey", id=id)
    await page.goto(f"{url}#questions?search={id}")
    await field(page, "code").fill("mine")

    await platform.answer(run.questions[0].id, {"size": "s", "code": "theirs"}, by="finance")

    await expect(page.locator(".outcome")).to_contain_text(
        re.compile("Answered by finance.*theirs")
    )
    await expect(field(page, "code")).to_be_hidden()
    await page.get_by_text("What was typed in this tab").click()
    await expect(field(page, "code")).to_have_value("mine")


async def test_a_doubt_is_answered_with_the_result_that_the_step_had(page, url, platform, id):
    run = await platform.run(Payer, Bill(payee="offline", cents=5), id=id)
    await platform.answer(run.questions[0].id, True)
    await platform.resume(id)
    await page.goto(f"{url}#questions?search={id}")

    await expect(page.locator(".question")).to_contain_text("running it again does it twice")
    await expect(page.locator("button.primary")).to_have_text("Go on with this result")
    await field(page, "reference").fill("B-7")
    await button(page, "Go on with this result").click()

    await expect(page.locator(".outcome")).to_contain_text("Payer completed.")
    assert (await platform.get(id)).result.reference == "B-7"


async def test_a_next_question_comes_beneath_and_arrivals_move_nothing(page, url, platform, id):
    for name in "ab":
        await platform.run(TwoKeys, Bill(payee=name, cents=5), id=f"{id}{name}")
    await page.goto(f"{url}#questions?search={id}")
    messages = page.locator(".message")

    await button(page, "Approve").first.click()
    await expect(messages).to_have_text(["Clear b?", "Release 5?", "Clear a?"])
    await platform.run(TwoKeys, Bill(payee="c", cents=5), id=f"{id}c")
    await expect(button(page, "1 new question. Show")).to_be_in_viewport()
    await expect(messages).to_have_count(3)
    await button(page, "1 new question. Show").click()

    await expect(messages).to_have_text(["Clear c?", "Release 5?", "Clear a?"])


async def test_filters_order_and_place_are_in_the_address(page, tmp_path):
    yesterday = Clock(datetime.now(UTC) - timedelta(hours=30))
    async with platform_on(tmp_path, clock=yesterday) as platform:
        await platform.run(Payer, Bill(payee="old", cents=77123))
    async with platform_on(tmp_path) as platform:
        await asyncio.gather(*(platform.run(Clerk, "Go", goal="survey") for _ in range(22)))
        await platform.run(TwoKeys, Bill(payee="soon", cents=5))
        await platform.run(Payer, Bill(payee="new", cents=5))
    messages = page.locator(".message")

    async def choose(name, option, shown):
        await field(page, name).select_option(label=option)
        await expect(messages).to_have_text(shown)

    with serving(tmp_path, BOOKS) as url:
        await page.goto(f"{url}#questions")
        await expect(page.locator("#waiting")).to_have_text("25")
        await button(page, "Show more").click()
        await messages.nth(24).scroll_into_view_if_needed()
        await page.get_by_role("link", name="Payer › pay").last.click()  # noqa: RUF001
        await expect(page.locator("h1")).to_have_text("Payer")
        await page.go_back()
        await expect(messages.nth(24)).to_be_in_viewport()

        await choose("Approver", "finance", ["Pay new?", "Pay old?"])
        await choose("Order", "Deadline first", ["Pay old?", "Pay new?"])
        await choose("Age", "Over a day old", ["Pay old?"])
        await page.reload()
        await expect(messages).to_have_text(["Pay old?"])
        await expect(page.locator(".question header")).to_contain_text(
            re.compile("asked 30 hours ago · expires in 4[12] hours")
        )
        await page.goto(f"{url}#questions?due=3600")
        await expect(messages).to_have_text(["Clear soon?"])
        await choose("Agent", "Payer", [])
        await page.goto(f"{url}#questions")
        await page.get_by_role("searchbox").fill(" 77123 PAY ")
        await expect(messages).to_have_text(["Pay old?"])


class Deep(BaseModel):
    beneficiary_account_number: str = "DE89" + "3704004405320130" * 4
    lines: list["Deep"] = []


# The width of the narrowest value, and how far any is beyond its card.
MEASURE = """(card) => {
    const boxes = (css) => [...card.querySelectorAll(css)].map((e) => e.getBoundingClientRect());
    const widths = boxes(".exact .text").map((box) => box.width);
    const rights = boxes(".exact :is(.text, .literal, dt)").map((box) => box.right);
    return [Math.min(...widths), Math.max(...rights) - card.getBoundingClientRect().right];
}"""


async def test_on_a_phone_every_value_of_an_approval_can_be_read(phone, bare_url, platform, id):
    @goal(confirm="Send it?")
    def send(deep: Deep) -> int:
        return 1

    deep = Deep(lines=[Deep(lines=[Deep(lines=[Deep()])])])
    await platform.run(Agent("Wire", [send]), deep, id=id)
    await phone.goto(f"{bare_url}#questions?search={id}")

    narrowest, overhang = await phone.get_by_role("article").evaluate(MEASURE)
    yes, no = [await button(phone, name).bounding_box() for name in ("Approve", "Decline")]

    assert narrowest > 160  # About twenty characters, seven levels down.
    assert overhang < 0
    assert await phone.evaluate("document.documentElement.scrollWidth") == 390
    assert min(yes["height"], no["height"]) >= 44
    assert no["x"] - yes["x"] - yes["width"] >= 24
