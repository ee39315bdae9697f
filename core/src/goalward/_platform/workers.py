"""A platform at work for a plugin's engine."""

from collections.abc import Callable

from pydantic_core import from_json

from goalward._declarations.errors import GoalwardError
from goalward._engine.remote.client import EngineClient
from goalward._engine.remote.interface import Engine
from goalward._engine.remote.worker import Terms, work
from goalward._platform.platform import Platform


class Worker:
    """Does jobs with a platform's agents, models and tool groups, for its store's `engine`.

    `on_rest` is called with `True` when a job begins to wait for its subagents, and with `False`
    when it no longer does. While `takes_on` is set, a step's job goes on to its run's next step.
    """

    def __init__(self, platform: Platform) -> None:
        host, client = platform._host, platform._runner
        if not isinstance(client, EngineClient):
            raise GoalwardError(
                "This store's runs are driven by the process that starts them, so it has no use "
                "for a worker. Set the store to a URL, such as temporal://localhost:7233/default."
            )
        self._mirrors, host.does_the_work = client.mirrors, True
        self.engine: Engine = client.engine
        self.on_rest: Callable[[bool], None] = lambda _: None
        self.takes_on = True

    async def perform(self, order: bytes, attempt: int) -> bytes | None:
        """Do a job, and give any message that is left for its keeper. A step sends all its own.

        It never raises an action's errors. If it does raise, try again with a higher `attempt`,
        which counts from 1. Cancel it to cut the job off.
        """
        job = from_json(order)
        terms = Terms(self.engine.largest_event, lambda: self.takes_on, self.on_rest)
        return await work(self._mirrors.of(job["root"]), job, attempt, terms)
