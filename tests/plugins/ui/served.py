"""`goalward ui` in a process of its own."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2

from goalward import Platform
from tests.plugins.ui import books, shop

SHOP = str(Path(__file__).with_name("shop.py"))
BOOKS = str(Path(__file__).with_name("books.py"))
EXAMPLES = Path(__file__).parents[3] / "examples"


def platform_on(folder, **options):
    agents = [shop.Shop, shop.Courier, shop.Labeller, shop.Waiter, shop.Writer, *books.AGENTS]
    return Platform(agents=agents, store=folder / "runs.db", **options)


def launch(folder, *arguments, store="runs.db", environment=None):
    return subprocess.Popen(
        [sys.executable, "-m", "goalward", *arguments, "--store", store],
        cwd=folder,
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@contextmanager
def serving(folder, *targets, prints="", **options):
    """Gives the page's address. The server must stop cleanly, having logged no fault.

    `prints` matches the lines that the agents themselves write.
    """
    with launch(folder, "ui", *targets, **options) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield url
        finally:
            process.terminate()
            complaints = process.communicate(timeout=30)[1]
        faults = [line for line in complaints.splitlines()[1:] if not re.fullmatch(prints, line)]
        assert (process.returncode, faults) == (0, []), complaints


def client_for(url):
    origin = url.rsplit("/", 2)[0]
    return httpx2.AsyncClient(
        base_url=f"{url}api/", headers={"origin": origin}, trust_env=False, timeout=30
    )
