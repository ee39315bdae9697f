"""Stores on the server that .ci/with-temporal starts. Each task queue is one of its own."""

import os
from contextlib import AsyncExitStack
from uuid import uuid4

from goalward import Platform
from goalward_temporal import working

SERVER = os.environ.get("TEMPORAL_TEST_SERVER")
STORE = f"temporal://{SERVER}/default"


def on_a_new_queue(**more):
    return {"task_queue": f"test-{uuid4().hex}", "grace": 0, **more}


class WorkingPlatform(Platform):
    """It is its own worker, so that a test's agents need be in no file."""

    async def __aenter__(self):
        self.worker = AsyncExitStack()
        await self.worker.enter_async_context(working(self))
        return self

    async def close(self):
        await self.worker.aclose()
        await super().close()


def platforms_on_a_new_queue(**temporal):
    own = on_a_new_queue(**temporal)

    def new_platform(settings=None, **options):
        settings = {"backoff": 0, "temporal": own} | (settings or {})
        platform = WorkingPlatform(store=STORE, settings=settings, **options)
        platform.queue = own["task_queue"]
        return platform

    return new_platform
