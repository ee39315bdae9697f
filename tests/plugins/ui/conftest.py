import os
from uuid import uuid4

import pytest

from goalward import Platform
from tests.plugins.ui import shop
from tests.plugins.ui.served import SHOP, client_for, serving


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ui")


@pytest.fixture(scope="session")
def url(folder):
    with serving(folder, SHOP) as address:
        yield address


@pytest.fixture(scope="session")
def bare_url(folder, url):
    """A page over the same store, with no target."""
    with serving(folder) as address:
        yield address


@pytest.fixture
def id():
    return uuid4().hex


@pytest.fixture
async def platform(folder, url):
    """To the server, this is another process."""
    agents = [shop.Shop, shop.Courier, shop.Labeller, shop.Waiter, shop.Writer]
    async with Platform(agents=agents, store=folder / "runs.db") as opened:
        yield opened


@pytest.fixture
async def api(url):
    async with client_for(url) as client:
        yield client


@pytest.fixture
async def bare_api(bare_url):
    async with client_for(bare_url) as client:
        yield client


@pytest.fixture
async def page():
    """A tab that fails its test on any script error, or any request that leaves the machine."""
    if not os.environ.get("CHROMIUM"):
        pytest.skip("needs Chromium: run it under .ci/with-chromium")
    from playwright.async_api import async_playwright, expect

    expect.set_options(timeout=15_000)
    faults, requests = [], []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])
        tab = await browser.new_page()
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        tab.on("request", lambda request: requests.append(request.url))
        yield tab
        await browser.close()
    assert faults == []
    assert [url for url in requests if not url.startswith("http://127.0.0.1:")] == []
