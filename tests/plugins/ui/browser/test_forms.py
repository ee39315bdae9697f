"""What is shown in a form is what is sent, and what is typed there is not lost."""

import re
from datetime import date
from decimal import Decimal

import pytest
from playwright.async_api import expect

from tests.plugins.ui.books import (
    Box,
    Charge,
    Clerk,
    Defaults,
    Invoice,
    Line,
    Needy,
    Office,
    Refund,
    Speed,
)
from tests.plugins.ui.browser.tab import (
    MARKS,
    button,
    card_of,
    field,
    group,
    region,
    shown_id,
    status,
)
from tests.plugins.ui.served import BOOKS, platform_on, serving
from tests.plugins.ui.shop import Courier, Label, Labeller, Packing

pytestmark = MARKS


async def start_dialog(page, url, agent):
    await page.goto(f"{url}#agent?name={agent}")
    await button(page, "Start a run").click()
    return page.get_by_role("dialog")


async def asked(page, url, platform, goal, agent=Clerk):
    run = await platform.run(agent, "Go", goal=goal)
    await page.goto(f"{url}#run?id={run.id}")
    return run


async def result_of(page, platform, run):
    await expect(status(page)).to_have_text("Completed")
    return (await platform.get(run.id)).result


def says(text):
    return re.compile(re.escape(text))


async def test_the_chosen_twin_is_started_and_named_in_its_approval(page, url):
    dialog = await start_dialog(page, url, "Ledger")

    await field(dialog, "Kind of entry").select_option("Refund")
    await field(dialog, "amount").fill("100")
    await field(dialog, "amount").hover()
    await page.mouse.wheel(0, 240)
    await page.keyboard.press("ArrowDown")
    await button(dialog, "Start").click()
    await expect(page.locator(".exact dt").first).to_have_text("entry: Refund")
    await button(page, "Approve").click()

    await expect(page.locator(".result")).to_have_text("Refund(amount=100.0)")


async def test_twins_in_a_list_are_told_apart(page, url, platform):
    run = await asked(page, url, platform, "entries")

    for row, kind in enumerate(["Charge", "Charge", "Refund"], 1):
        await button(page, "Add to Answer").click()
        await field(page, f"Kind of Answer {row}").select_option(kind)
        await field(group(page, f"Answer {row}"), "amount").fill(str(row))
    await button(page, "Remove Answer 1").click()
    await button(page, "Send").click()

    assert await result_of(page, platform, run) == [Charge(amount=2), Refund(amount=3)]


@pytest.mark.parametrize(
    ("locale", "refused", "advice"),
    [
        ("en-GB", "12,50", "with a point"),
        ("de-DE", "12,50", "with a point"),
        ("de-DE", "1.250", "Write 1250 if the point marks thousands"),
        ("en-GB", "0.10000000000000000001", "would be rounded"),
    ],
)
async def test_a_doubtful_number_gets_a_message(new_page, url, platform, locale, refused, advice):
    page = await new_page(locale=locale)
    dialog = await start_dialog(page, url, "Ledger")
    await field(dialog, "Kind of entry").select_option("Charge")

    await field(dialog, "amount").press_sequentially(refused)
    await button(dialog, "Start").click()
    await expect(field(dialog, "amount")).to_have_accessible_description(says(advice))
    await field(dialog, "amount").fill("12.50")
    await button(dialog, "Start").click()

    assert (await platform.get(await shown_id(page))).get(Charge) == Charge(amount=12.5)


async def test_any_goal_starts_the_plan_that_is_drawn(page, examples):
    dialog = await start_dialog(page, examples, "Bank")

    await expect(page.locator(".verdict .chip").last).to_contain_text("transfer")
    await field(dialog, "content").fill("Move 200 from savings to holiday")
    await button(dialog, "Start").click()

    await expect(page.locator(".message")).to_have_text("Move $200 from savings to holiday?")


async def test_a_stuck_run_is_offered_the_value_that_it_lacks(page, examples):
    dialog = await start_dialog(page, examples, "SupportDesk")
    await field(dialog, "content").fill("Any news on order 1003?")
    await button(dialog, "Start").click()
    await button(page, "Resume…").click()

    await expect(dialog.get_by_role("checkbox", checked=True)).to_have_accessible_name(
        "Give it OrderId"
    )
    await field(dialog, "number").fill("A-1003")
    await button(dialog, "Resume").click()
    await expect(field(dialog, "number")).to_have_accessible_description(says("whole number"))
    await field(dialog, "number").fill("1003")
    await button(dialog, "Resume").click()

    await expect(page.locator(".result")).to_contain_text("Order A-1003 (")


async def test_five_missing_values_take_one_resume(page, url, platform):
    run = await platform.run(Needy)
    await page.goto(f"{url}#run?id={run.id}")

    await button(page, "Resume…").click()
    for number, name in enumerate("abcde", 1):
        await field(page.get_by_role("dialog"), name).fill(str(number))
    await button(page, "Resume").click()

    assert await result_of(page, platform, run) == 15


async def test_a_stuck_child_does_not_advise_what_resume_cannot_give(page, url, platform):
    run = await platform.run(Office, "Post it")
    await page.goto(f"{url}#run?id={run.id}")

    await region(page, "Subagents").get_by_role("link", name="Poster").click()

    await expect(page.locator("main .notice.bad").first).to_contain_text(
        "Its inputs come from Office"
    )
    await expect(page.locator("main")).not_to_contain_text("Give the run a Postal")


async def test_each_problem_is_at_its_field_and_the_first_has_the_focus(page, url, platform):
    run = await asked(page, url, platform, "invoice")
    first, second = group(page, "lines 1"), group(page, "lines 2")
    await field(page, "code").focus()
    await page.keyboard.insert_text("123456789")
    await field(page, "total").fill("0.10000000000000000001")
    for row, sku in ((first, "ab"), (second, "ZZ-9")):
        await button(page, "Add to lines").click()
        await field(row, "sku").fill(sku)
    await field(first, "Kind of entry").select_option("Refund")

    await button(page, "Send").click()

    await expect(page.locator(".problem p")).to_have_text(
        [
            "Fill this in.",
            "This should have at most 5 characters.",
            "Choose one.",
            "This is not written in the way that is expected.",
            "Fill this in.",
            "Its check raised KeyError: 'ZZ-9'.",
            "Choose which kind.",
        ]
    )
    await expect(field(page, "Customer's name")).to_be_focused()
    await expect(field(page, "Customer's name")).to_be_in_viewport()
    await expect(field(page, "code")).to_have_value("123456789")
    await expect(field(second, "sku")).to_have_accessible_description(says("KeyError"))

    await page.get_by_role("checkbox", name="Empty text").first.check()
    await field(page, "code").fill("12345")
    await field(page, "speed").select_option(label="FAST (2)")
    await button(page, "Remove lines 1").click()
    await field(page, "sku").fill("AB-1")
    await field(page, "Kind of entry").select_option("Date")
    await field(page, "entry").fill("2030-01-31")
    await button(page, "Send").click()

    assert await result_of(page, platform, run) == Invoice(
        name="",
        code="12345",
        total=Decimal("0.10000000000000000001"),
        speed=Speed.FAST,
        lines=[Line(sku="AB-1", entry=date(2030, 1, 31))],
    )


async def test_enter_moves_on_and_sends_nothing(page, url, platform):
    await asked(page, url, platform, "invoice")
    sent = []
    page.on("request", lambda request: request.url.endswith("/answer") and sent.append(request))

    await field(page, "Customer's name").press_sequentially("Acme\nA1\n9\n")

    await expect(field(page, "speed")).to_be_focused()
    await expect(field(page, "Customer's name")).to_have_value("Acme")
    await expect(field(page, "pin")).to_have_attribute("type", "password")
    assert sent == []


async def test_defaults_are_shown_and_sent_as_they_are(page, url, platform):
    run = await asked(page, url, platform, "defaults")

    await expect(field(page, "tags 1")).to_have_count(2)
    shown = [
        await each.input_value()
        for each in await page.locator(".field :is(input[type=text], textarea)").all()
    ]
    await expect(field(page, "Kind of entry").locator(":checked")).to_have_text("Refund")
    await expect(field(page, "id")).to_have_attribute("placeholder", "Filled in for you")
    await button(page, "Send").click()

    result = await result_of(page, platform, run)
    assert shown == ["new", "4", "oak", "5", "09:30:15", "Fragile", "3.0", "9007199254740993", ""]
    assert result == Defaults(id=result.id)
    assert "limit" not in result.model_fields_set


async def test_defaults_can_be_emptied(page, url, platform):
    run = await asked(page, url, platform, "defaults")

    await button(group(page, "box"), "Remove tags 1").click()
    await button(page, "Remove tags 1").click()
    await field(page, "limit").fill("")
    await field(page, "footer").fill("")
    await button(page, "Send").click()

    result = await result_of(page, platform, run)
    assert result == Defaults(tags=[], box=Box(4, []), limit=None, footer="", id=result.id)


async def test_large_numbers_and_mixed_unions_keep_their_types(page, url, platform):
    run = await asked(page, url, platform, "pack", Labeller)

    await field(page, "Kind of width").select_option("Number")
    await field(page, "width").fill("1.5")
    await field(page, "lot").select_option(label="9007199254740995")
    await button(page, "Send").click()

    assert await result_of(page, platform, run) == Packing(width=1.5, lot=2**53 + 3)


async def test_a_key_that_is_there_twice_is_refused(page, url, platform):
    run = await asked(page, url, platform, "label", Labeller)
    await field(page, "title").fill("T")
    await field(page, "code").fill("C")
    for row in (1, 2):
        await button(page, "Add to counts").click()
        await field(page, f"counts {row} key").fill("a")
        await field(page, f"Kind of counts {row} value").select_option("Decimal")
        await field(page, f"counts {row} value").fill(f"{row}.50")

    await button(page, "Send").click()
    await expect(field(page, "counts 2 key")).to_have_accessible_description(says("earlier row"))
    await field(page, "counts 2 key").fill("b")
    await button(page, "Send").click()

    counts = {"a": Decimal("1.50"), "b": Decimal("2.50")}
    assert await result_of(page, platform, run) == Label(title="T", code="C", counts=counts)


async def test_a_flat_form_chooses_nothing_by_itself(page, url, platform):
    run = await asked(page, url, platform, "survey")

    await field(page, "code").fill("A1")
    await button(page, "Send").click()
    await expect(page.locator(".problem p")).to_contain_text(["Choose one.", "not written in"])
    await field(page, "Size").select_option(label="Large")
    await field(page, "code").fill("")
    await button(page, "Send").click()

    assert await result_of(page, platform, run) == "{'size': 'l', 'on': '2030-01-31'}"


async def test_no_in_a_yes_or_no_form_is_an_answer(page, url, platform):
    run = await asked(page, url, platform, "wrap", Labeller)

    await field(page, "Answer").select_option(label="No")
    await button(page, "Send").click()

    assert await result_of(page, platform, run) is False


async def test_a_type_that_contains_itself_unfolds_on_demand(page, url, platform):
    await asked(page, url, platform, "address", Courier)

    await page.get_by_role("checkbox", name="neighbour").check()

    await expect(field(page, "street")).to_have_count(2)


async def test_a_start_form_outlasts_esc_links_goals_and_kinds(page, url):
    dialog = await start_dialog(page, url, "Ledger")
    for kind, amount in (("Charge", "1"), ("Refund", "2")):
        await field(dialog, "Kind of entry").select_option(kind)
        await field(dialog, "amount").fill(amount)

    await page.keyboard.press("Escape")
    await page.get_by_role("link", name="Its runs").click()
    await button(page.locator(".page:has(.filters)"), "Start a run").click()
    await dialog.get_by_label("Goal").select_option("Clerk: invoice")
    await field(dialog, "content").fill("For all goals")
    await dialog.get_by_label("Goal").select_option("Clerk: survey")
    await expect(field(dialog, "content")).to_have_value("For all goals")
    await page.go_back()
    await expect(page.locator("h1")).to_have_text("Ledger")
    await button(page, "Start a run").click()

    await expect(field(dialog, "amount")).to_have_value("2")
    await field(dialog, "Kind of entry").select_option("Charge")
    await expect(field(dialog, "amount")).to_have_value("1")


async def test_an_answer_outlasts_a_restart_but_for_its_secret(new_page, tmp_path):
    async with platform_on(tmp_path) as platform:
        run = await platform.run(Clerk, "Go", goal="invoice")
    before, after = await new_page(), await new_page()

    with serving(tmp_path, BOOKS) as url:
        await before.goto(f"{url}#questions")
        await field(before, "pin").fill("hunter2")
        async with before.expect_response(lambda r: "Acme" in (r.request.post_data or "")):
            await field(before, "Customer's name").fill("Acme")
    [kept] = (tmp_path / "runs.db-drafts").glob("*.json")
    with serving(tmp_path, BOOKS) as url:
        await after.goto(f"{url}#questions")
        await expect(field(card_of(after, run), "Customer's name")).to_have_value("Acme")

    assert "hunter2" not in kept.read_text()
    assert kept.stat().st_mode & 0o077 == 0


async def test_a_start_whose_reply_is_lost_makes_one_run(page, url, platform):
    async def lose_reply(route):
        await route.fetch()
        await route.abort()

    before = len(await platform.summaries(agent="Needy"))
    dialog = await start_dialog(page, url, "Needy")
    for name in "abcde":
        await field(dialog, name).fill("1")
    await expect(field(dialog, "limit")).to_have_attribute("placeholder", "50, its default")
    await page.route("**/api/start", lose_reply, times=1)

    await button(dialog, "Start").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("safe to send again")
    await button(dialog, "Start").click()

    await expect(status(page)).to_have_text("Completed")
    assert len(await platform.summaries(agent="Needy")) == before + 1
