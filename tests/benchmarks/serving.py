"""Whether `goalward serve` loses a call when many clients call at once."""

import asyncio
import ssl
import time
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from goalward import Platform, Status
from tests.benchmarks.timing import duration
from tests.plugins.mcp.http.servers import serving

CLIENTS, CALLS, PATIENCE = 200, 5, 120
HEADING = (
    "| Protocol | Calls | Lost | Runs stored | Calls a second | Median | 99th percentile |\n"
    "|---|--:|--:|--:|--:|--:|--:|"
)
WAYS = {
    "2026-07-28": ("--http", "auto"),
    "2025-11-25, sessions": ("--http", "legacy"),
    "2025-11-25, stateless": ("--stateless", "legacy"),
}
ECHO = """
from goalward import UserInput, action, agent, goal

@agent
class Echo:
    @action(output="heard")
    async def hear(self, said: UserInput) -> str:
        return said.content

    @goal(export=True)
    async def echo(self, heard: str) -> str:
        return heard
"""


async def crowd(url, mode):
    """When each rightly answered call began and ended. All the clients connect before any calls."""
    everyone, answered = asyncio.Barrier(CLIENTS), []
    unused_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Each client would load its own.

    async def client(number):
        async with (
            asyncio.timeout(PATIENCE),
            httpx2.AsyncClient(timeout=PATIENCE, verify=unused_tls) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as connection,
        ):
            await connection.list_tools()
            await everyone.wait()
            for text in (f"{number}.{call}" for call in range(CALLS)):
                began = time.perf_counter()
                result = await connection.call_tool("echo", {"content": text})
                if not result.is_error and list(result.structured_content.values()) == [text]:
                    answered.append((began, time.perf_counter()))

    ends = await asyncio.gather(*map(client, range(CLIENTS)), return_exceptions=True)
    for problem in {repr(end) for end in ends if end}:
        print(f"A client failed: {problem}")
    return answered


async def stored(path):
    async with Platform(store=path) as platform:
        return len(await platform.runs(Status.COMPLETED))


def measure():
    """The table's rows, and whether every call was answered and run exactly once."""
    rows, is_whole, calls = [], True, CLIENTS * CALLS
    for name, (flag, mode) in WAYS.items():
        with TemporaryDirectory() as folder:
            Path(folder, "echo.py").write_text(ECHO)
            with serving(folder, "echo.py", flag, "--store", "runs.db") as served:
                answered = asyncio.run(crowd(f"{served.base}/mcp", mode))
            runs = asyncio.run(stored(Path(folder, "runs.db")))
        is_whole &= len(answered) == runs == calls
        rows.append(f"| {name} | {calls} | {calls - len(answered)} | {runs} | {speed(answered)} |")
    return rows, is_whole


def speed(answered):
    if len(answered) < 2:
        return " | | "
    starts, ends = zip(*answered, strict=True)
    cuts = quantiles([end - start for start, end in answered], n=100)
    rate = len(answered) / (max(ends) - min(starts))
    return f"{rate:.0f} | {duration(cuts[49])} | {duration(cuts[98])}"
