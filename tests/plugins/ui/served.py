"""`goalward ui` in a process of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2

SHOP = str(Path(__file__).with_name("shop.py"))


def launch(folder, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "goalward", *arguments, "--store", "runs.db"],
        cwd=folder,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@contextmanager
def serving(folder, *targets):
    """Gives the page's address. The server must stop cleanly, having logged no fault."""
    with launch(folder, "ui", *targets) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield url
        finally:
            process.terminate()
            complaints = process.communicate(timeout=30)[1]
        assert (process.returncode, complaints.splitlines()[1:]) == (0, []), complaints


def client_for(url):
    origin = url.rsplit("/", 2)[0]
    return httpx2.AsyncClient(
        base_url=f"{url}api/", headers={"origin": origin}, trust_env=False, timeout=30
    )
