"""Servers on loopback, in this process and in others."""

import asyncio
import re
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic, sleep
from typing import NamedTuple

import uvicorn
from mcp.types import ElicitResult

BANK = str(Path(__file__).parents[4] / "examples/bank.py")
GOALWARD = [sys.executable, "-m", "goalward"]
ORDER = {"order": {"amount": "200", "source": "savings", "destination": "holiday"}}
PATIENCE = 60


class Served(NamedTuple):
    process: subprocess.Popen
    base: str
    said: str


@asynccontextmanager
async def in_process(app, listener=None):
    """The base URL of an ASGI app."""
    with listener or socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        config.load()
        server.lifespan = config.lifespan_class(config)
        await server.startup([listener])
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            await asyncio.wait_for(server.shutdown([listener]), PATIENCE)


@contextmanager
def serving(folder, *arguments):
    """`goalward serve` on a free port."""
    with TemporaryFile("a+") as log:
        command = [*GOALWARD, "serve", *arguments, "--port", "0"]
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            deadline, said = monotonic() + PATIENCE, ""
            while not (found := re.search(r"Serving (http://\S+)/mcp.*\n", said)):
                assert process.poll() is None, said
                assert monotonic() < deadline, said
                sleep(0.05)
                log.seek(0)
                said = log.read()
            yield Served(process, found[1], said)
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


def approver(asked):
    """An elicitation callback that says yes, and notes what it was asked."""

    async def approve(_context, params):
        asked.append(params.message)
        fields = params.requested_schema["properties"]
        return ElicitResult(action="accept", content=dict.fromkeys(fields, True))

    return approve
