"""One browser serves every test, so they share an event loop. Each has a fresh profile."""

import os
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio

from tests.plugins.ui.served import EXAMPLES, platform_on, serving

shared = pytest_asyncio.fixture(loop_scope="session")


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    if not os.environ.get("CHROMIUM"):
        pytest.skip("needs Chromium: run it under .ci/with-chromium")
    from playwright.async_api import async_playwright, expect

    expect.set_options(timeout=20_000)
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])
        yield launched
        await launched.close()


@shared
async def new_page(browser):
    """A tab fails its test on any script error, or any request that leaves the machine."""
    faults, requests = [], []

    async def new_page(**options):
        context = await stack.enter_async_context(await browser.new_context(**options))
        tab = await context.new_page()
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        tab.on("request", lambda request: requests.append(request.url))
        return tab

    async with AsyncExitStack() as stack:
        yield new_page
    assert faults == []
    assert [url for url in requests if not url.startswith("http://127.0.0.1:")] == []


@shared
async def page(new_page):
    return await new_page()


@shared
async def phone(new_page):
    return await new_page(viewport={"width": 390, "height": 760}, has_touch=True)


@shared
async def platform(browser, folder, url):
    async with platform_on(folder) as opened:
        yield opened


@pytest.fixture(autouse=True)
def no_drafts(browser, folder):
    """The server outlives a test, and would offer the next one its half-filled forms."""
    for draft in (folder / "runs.db-drafts").glob("*.json"):
        draft.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def unworked(browser, tmp_path_factory):
    """A page and its folder. It has no code, so a run that is cut off stays so."""
    folder = tmp_path_factory.mktemp("unworked")
    with serving(folder) as address:
        yield address, folder


@pytest.fixture(scope="session")
def examples(browser, tmp_path_factory):
    names = ("bank", "support_desk", "trip", "intake", "shop")
    folder = tmp_path_factory.mktemp("examples")
    targets = [str(EXAMPLES / f"{name}.py") for name in names]
    with serving(folder, *targets, prints=r"(Booked|Released|Charged) .*") as address:
        yield address
