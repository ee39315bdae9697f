"""Wrote runs.db, which stands for every store of format 1 and is therefore never written again.

python -m tests.core.store.format_1.write PATH
"""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.core.store.refunds import CLAIM, Log, answer_all, platform_for


class Stalling(Log):
    """Holds the run still at one piece of work, for its platform to be closed there."""

    def __init__(self, path, line):
        super().__init__(path)
        self._line, self.reached = line, asyncio.Event()

    async def work(self, line):
        if line == self._line:
            self.reached.set()
            await asyncio.Event().wait()


async def write(store, log_path):
    log = Log(log_path)
    async with platform_for(store, log) as platform:
        await answer_all(platform, await platform.run("Desk", CLAIM, id="finished"), log)
        await platform.run("Desk", CLAIM, id="waiting")

    async def see_through(platform, id):
        await answer_all(platform, await platform.run("Desk", CLAIM, id=id), log)

    for id, line in [("cut-off", "model rate 3"), ("in-doubt", "step pay")]:
        stalling = Stalling(log_path, line)
        async with platform_for(store, stalling) as platform:
            going = asyncio.create_task(see_through(platform, id))
            await stalling.reached.wait()
            going.cancel()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(write(sys.argv[1], Path(folder, "log")))
