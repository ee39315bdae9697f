"""Times the page in Chromium, over 10,000 runs and an agent of 200 actions.

uv run bash .ci/with-chromium python -m tests.plugins.ui.measure
"""

import asyncio
import os
import random
import runpy
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.async_api import async_playwright

from goalward import Platform
from tests.plugins.ui.served import SHOP, serving
from tests.plugins.ui.shop import Order, Shop

RUNS, ACTIONS, REPEATS = 10_000, 200, 5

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


def large_agent():
    """Two actions make each of 100 types, each from the last type and a random recent one."""
    choose, last = random.Random(1), ACTIONS // 2
    lines = ["from pydantic import BaseModel", "from goalward import action, agent, goal"]
    lines += [f"class T{n}(BaseModel): ..." for n in range(last + 1)]
    lines += ["@agent", "class Large:"]
    for n in range(1, last + 1):
        for way, cost in (("a", 1), ("b", 2)):
            other = f", y: T{choose.randint(max(0, n - 12), n - 2)}" if n > 1 else ""
            lines.append(f"    @action(cost={cost})")
            lines.append(f"    def {way}{n}(self, x: T{n - 1}{other}) -> T{n}: return T{n}()")
    return "\n".join([*lines, "    @goal", f"    def end(self, x: T{last}) -> int: return 1", ""])


async def fill(folder):
    (folder / "large.py").write_text(large_agent(), "utf-8")
    large = runpy.run_path(str(folder / "large.py"))
    async with Platform(store=folder / "runs.db") as platform:
        await platform.run(large["Large"], large["T0"](), id="large")
        for _ in range(RUNS // 100):
            orders = (Order(item=item, cents=5) for item in ["pen", *["unicorn"] * 9] * 10)
            await asyncio.gather(*(platform.run(Shop, order) for order in orders))


async def measure(url):
    fails = "input[value='step:a1']", "[data-node='step:b1'].lit"
    cases = [
        ("Runs, first page", "runs", "tbody a", None),
        ("Runs, page 200", "runs?page=200", "tbody a", None),
        ("Runs, filtered to the oldest", "runs?agent=Large", "tbody a", None),
        ("Questions, 1,000 open", "questions", ".question", None),
        ("Large agent", "agent?name=Large", ".node.lit", None),
        ("Large agent, a tick", "agent?name=Large", ".node.lit", fails),
        ("Its run", "run?id=large", "[data-node='step:end'].is-good", None),
    ]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])
        page = await browser.new_page()
        await page.goto(url)
        for title, view, ready, tick in cases:
            times = []
            for _ in range(1 + REPEATS):
                await page.evaluate(TIMER, ["#agents", ".tile"])
                took = await page.evaluate(TIMER, [f"#{view}", ready])
                times.append(await page.evaluate(TIMER, tick) if tick else took)
            print(f"{title}: first {times[0]:.0f} ms, then a median of {median(times[1:]):.0f} ms")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        asyncio.run(fill(Path(temporary)))
        with serving(temporary, SHOP, "large.py") as address:
            asyncio.run(measure(address))
