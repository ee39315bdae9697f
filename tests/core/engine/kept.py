"""The least engine that `goalward.engines` allows: keepers in a dict, and a task for each job."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime

from goalward import NotFound, Platform, hookimpl
from goalward.engines import Keeper, Refused, Worker


class DictEngine:
    largest_event, largest_journal = 2**25, 2**30

    def __init__(self, keepers):
        self.keepers, self.tasks, self.timers, self.worker = keepers, {}, [], None

    @hookimpl
    def goalward_engines(self):
        return {"dict": lambda store, settings: self}

    async def start(self, root, message):
        if root not in self.keepers:
            self.keepers[root] = Keeper(self.largest_event, self.largest_journal)
            await self.send(root, message)

    async def send(self, root, message):
        reply = self._keeper(root).receive(message, datetime.now(UTC))
        self._carry_on(root)
        await asyncio.sleep(0)
        return reply

    def _carry_on(self, root):
        keeper = self._keeper(root)
        keeper.fire(now := datetime.now(UTC))
        if keeper.due:
            seconds = (keeper.due - now).total_seconds()
            self.timers.append(asyncio.get_running_loop().call_later(seconds, self._carry_on, root))
        jobs, aborted = keeper.take_jobs()
        for number in aborted:
            self.tasks[root, number].cancel()
        for job in jobs:
            self.tasks[root, job.number] = asyncio.create_task(self._do(root, job))

    async def read(self, root, after):
        await asyncio.sleep(0)
        return self._keeper(root).read(after)

    async def summaries(self, wanted):
        found = [k.summary for k in reversed(self.keepers.values()) if wanted.admits(k.summary)]
        return found[wanted.offset :][: wanted.limit]

    async def delete(self, root):
        del self.keepers[root]

    async def close(self):
        for each in (*self.tasks.values(), *self.timers):
            each.cancel()
        ends = await asyncio.gather(*self.tasks.values(), return_exceptions=True)
        assert [end for end in ends if isinstance(end, Exception)] == []

    def _keeper(self, root):
        if root not in self.keepers:
            raise NotFound(root)
        return self.keepers[root]

    async def _do(self, root, job):
        if message := await self.worker.perform(job.order, 1):
            with suppress(Refused):
                await self.send(root, message)


def kept_platform(keepers, plugins=(), **options):
    engine = DictEngine(keepers)
    platform = Platform(store="dict://", plugins=[engine, *plugins], **options)
    engine.worker = Worker(platform)
    return platform
