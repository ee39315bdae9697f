"""What the shell keeps between lines: a platform, a choice of agent, and the last run's id."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from typing import Any, Self

from goalward._cli import stored
from goalward._cli.driving import Session
from goalward._cli.hints import Hints
from goalward._cli.output import Output, say
from goalward._cli.roles import read_roles
from goalward._cli.targets import load
from goalward._declarations.blueprint import Blueprint
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import GoalwardError
from goalward._execution.snapshot import Run
from goalward._platform.platform import Platform
from goalward._registry.settings import Settings
from goalward._tools.threads import any_still_running


class Desk:
    """One event loop serves every run, so tool groups and models' connections stay open."""

    def __init__(
        self, targets: list[str] | None, models: list[str] | None, store: str | None, output: Output
    ) -> None:
        self.output, self.runner = output, asyncio.Runner()
        self.store = stored.store_in_use(store)
        self.hints = _ShellHints(targets, models, store)
        loaded = [load(target) for target in targets or Settings()._core.targets]
        self._contents = stored.contents_of(loaded)
        self._roles = read_roles(models, self._contents["agents"])
        self.platform = self._new_platform()
        self.agents = self.platform._host.served
        if not self.agents:
            raise GoalwardError(
                "There is no agent to run. Name a file, as in `goalward shell agent.py`, "
                "or list it under `targets` in goalward.toml."
            )
        meant = {name for each in loaded for name in each.meant} or set(self.agents)
        self.agent: str | None = meant.pop() if len(meant) == 1 else None
        self.goal: str | None = None
        self.last_run: str | None = None
        if self.store == stored.DEFAULT_STORE:
            stored.prepare_default_store()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.runner:
            self.runner.run(self.platform.close())

    @property
    def blueprint(self) -> Blueprint:
        """The steps and types of the chosen agent."""
        if self.agent is None:
            raise GoalwardError(f"Pick an agent first, with /use: {', '.join(self.agents)}.")
        return blueprint_of(self.agents[self.agent])

    def drive(self, begin: Callable[[Session], Awaitable[object]]) -> int:
        """See a run through, as `goalward run` does. Ctrl-C leaves it to be resumed."""
        session = Session(self.platform, self.hints, self.output)
        session.platform_stays_open = True
        try:
            return session.conclude(session.see_through(self.runner, lambda: begin(session)))
        except KeyboardInterrupt:
            # Closing a platform is what stops its work and leaves its runs resumable.
            interrupted, self.platform = self.platform, self._new_platform()
            self.runner.run(interrupted.close())
            if session.id:
                session.report_interrupt()
            if any_still_running():
                say("A plain function can't be stopped, so one is still running in its thread.")
            raise
        finally:
            self.last_run = session.id or self.last_run

    async def find(self, prefix: str | None) -> str:
        """The whole id of a run or question, or else that of the last run."""
        if prefix is not None:
            return await stored.find_run(self.platform, prefix)
        if self.last_run is None:
            raise GoalwardError("Nothing has been run yet. Type a request, or name one of /runs.")
        return self.last_run

    def run(self, prefix: str | None) -> Run[Any]:
        """A run as its journal has it now."""
        return self.runner.run(self.platform.get(self.runner.run(self.find(prefix))))

    def _new_platform(self) -> Platform:
        return Platform(**self._contents, models=self._roles, store=self.store)


class _ShellHints(Hints):
    def command(self, name: str, id: str, *arguments: str) -> str:
        if "--model" in arguments:  # Models are set when a process starts.
            return super().command(name, id, *arguments)
        return shlex.join([f"/{name}", id, *arguments])
