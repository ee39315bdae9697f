"""Whatever is entered in the form of a random type is exactly what the run gets."""

import os
import random
import runpy

import pytest
from playwright.async_api import expect

from tests.plugins.ui.browser.generated import Types, module_for
from tests.plugins.ui.browser.tab import MARKS, button, field, status
from tests.plugins.ui.served import serving

pytestmark = MARKS

SEED = int(os.environ.get("FORM_SEED", "7"))
COUNT = int(os.environ.get("FORM_COUNT", "12"))


@pytest.fixture(scope="module")
def generated(browser, tmp_path_factory):
    folder, types = tmp_path_factory.mktemp("generated"), Types(random.Random(SEED))
    wholes = [types.record(depth=3, size=4) for _ in range(COUNT)]
    (path := folder / "generated.py").write_text(module_for(types, wholes), "utf-8")
    with serving(folder, str(path)) as url:
        yield url, wholes, path


@pytest.mark.parametrize("number", range(COUNT))
async def test_the_run_gets_what_was_entered(page, generated, number):
    url, wholes, path = generated
    whole, is_asked = wholes[number], number % 2
    python, enter = whole.sample(random.Random(SEED + number))
    (expected := path.with_name(f"expected{number}.py")).write_text(f"value = {python}", "utf-8")
    value = runpy.run_path(str(expected), runpy.run_path(str(path)))["value"]

    await page.goto(f"{url}#agent?name={'Ask' if is_asked else 'Take'}{whole.source}")
    await button(page, "Start a run").click()
    if is_asked:
        await field(page, "content").fill("Ask me")
        await button(page, "Start").click()
    await enter(page.locator("article" if is_asked else "dialog"), "given", is_asked)
    await button(page, "Send" if is_asked else "Start").click()

    await expect(
        page.locator(".result, .problem, dialog .notice.bad:visible").first
    ).to_be_visible()
    assert await page.locator(".result, .problem").all_text_contents() == [repr(value)]
    await expect(status(page)).to_have_text("Completed")
