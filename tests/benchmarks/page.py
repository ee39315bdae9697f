"""Times the web page in Chromium, over a store of 100 open questions and one of 10,000.

uv run bash .ci/with-chromium python -m tests.benchmarks.page
"""

import asyncio
import os
import runpy
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.async_api import async_playwright

from goalward import Platform
from tests.benchmarks.timing import duration
from tests.plugins.ui.books import Bill, Payer
from tests.plugins.ui.large import large_agent
from tests.plugins.ui.served import BOOKS, client_for, serving

SIZES, ROUNDS = (100, 10_000), 7

# A title, an address, what shows that it is ready, and perhaps a click with what shows its end.
CASES = [
    ("The inbox", "questions", ".question"),
    ("The inbox, searched for one payee", "questions?search=%22payee-77%22", ".question"),
    (
        "The inbox, by deadline for one approver",
        "questions?approver=finance&order=deadline",
        ".question",
    ),
    ("An approval, until its outcome", "questions", ".question", ".question .primary", ".is-good"),
    ("The list of runs", "runs", "tbody a"),
    ("An agent of 200 actions", "agent?name=Large", ".node.lit"),
    (
        "A what-if on it",
        "agent?name=Large",
        ".node.lit",
        "[value='step:a1']",
        "[data-node='step:b1'].lit",
    ),
    ("Its run", "run?id=large", "[data-node='step:end'].is-good"),
]

# From going to a view, or clicking an element, to the frame after a selector first matches.
TIMER = """async ([act, test]) => {
    const began = performance.now();
    if (act.startsWith("#")) location.hash = act;
    else document.querySelector(act).click();
    const frame = () => new Promise(requestAnimationFrame);
    while (!document.querySelector(test)) await frame();
    await frame();
    return performance.now() - began;
}"""


async def fill(folder, size):
    folder.mkdir()
    (folder / "large.py").write_text(large_agent(), "utf-8")
    large = runpy.run_path(str(folder / "large.py"))
    async with Platform(store=folder / "runs.db") as platform:
        await platform.run(large["Large"], large["T0"](), id="large")
        for first in range(0, size, 100):
            bills = (Bill(payee=f"payee-{n}", cents=5) for n in range(first, first + 100))
            await asyncio.gather(*(platform.run(Payer, bill) for bill in bills))


async def seconds_to_read(url, size):
    began = time.perf_counter()
    async with client_for(url) as api:
        while (await api.get("waiting")).json() != {"open": size, "unread": 0}:
            pass
    return time.perf_counter() - began


async def seconds_to_show(page, view, ready, *click):
    await page.evaluate(TIMER, ["#agents", ".tile"])
    took = await page.evaluate(TIMER, [f"#{view}", ready])
    return (await page.evaluate(TIMER, list(click)) if click else took) / 1000


def row(title, small, large):
    print(f"| {title} | {duration(small)} | {duration(large)} | {large / small:.1f} |", flush=True)


async def measure(root, servers):
    urls, reading = [], []
    for size in SIZES:
        await fill(folder := root / str(size), size)
        urls.append(servers.enter_context(serving(folder, BOOKS, "large.py")))
        reading.append(await seconds_to_read(urls[-1], size))
    print("| | 100 questions | 10,000 | Ratio |\n|---|--:|--:|--:|")
    row("Reading every question, once at start-up", *reading)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])
        pages = [await browser.new_page() for _ in urls]
        for page, url in zip(pages, urls, strict=True):
            await page.goto(url)
        for title, *case in CASES:
            rounds = [[await seconds_to_show(p, *case) for p in pages] for _ in range(1 + ROUNDS)]
            row(title, *map(median, zip(*rounds[1:], strict=True)))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary, ExitStack() as stack:
        asyncio.run(measure(Path(temporary), stack))
