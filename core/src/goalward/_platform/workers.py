"""A platform at work for a plugin's engine."""

from goalward._declarations.errors import GoalwardError
from goalward._engine.remote.client import EngineClient
from goalward._engine.remote.interface import Engine
from goalward._engine.remote.worker import do_job, read_order
from goalward._platform.platform import Platform


class Worker:
    """Does jobs with a platform's agents, models and tool groups, for its store's `engine`."""

    def __init__(self, platform: Platform) -> None:
        self._host, client = platform._host, platform._runner
        if not isinstance(client, EngineClient):
            raise GoalwardError(
                "This store's runs are driven by the process that starts them, so it has no use "
                "for a worker. Set the store to a URL, such as temporal://localhost:7233/default."
            )
        self._mirrors, self._host.does_the_work = client.mirrors, True
        self.engine: Engine = client.engine

    async def perform(self, order: bytes, attempt: int) -> bytes | None:
        """Do a job, and give any message that is left for its keeper. A step sends all its own.

        It never raises an action's errors. If it does raise, try again with a higher `attempt`,
        which counts from 1. Cancel it to cut the job off.
        """
        job = read_order(order)
        mirror = self._mirrors.of(job["root"])
        return await do_job(self._host, mirror, job, attempt, self.engine.largest_event)
