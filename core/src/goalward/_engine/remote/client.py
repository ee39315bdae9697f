"""A platform's side of a plugin's engine."""

import secrets
from collections.abc import AsyncIterator, Sequence, Set
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from contextvars import copy_context
from datetime import datetime
from time import monotonic
from typing import Any

from pydantic_core import to_json

from goalward._declarations.agents import declaration_of
from goalward._declarations.errors import DefinitionError, GoalwardError, NotFound
from goalward._declarations.vocabulary import Status
from goalward._engine import changes
from goalward._engine.remote.interface import Engine, Refused
from goalward._engine.remote.messages import Change
from goalward._engine.remote.mirror import Mirror, Mirrors
from goalward._engine.remote.replica import refuse_oversize
from goalward._engine.runner import Runner, events_within
from goalward._execution.host import BoundAgent, Host
from goalward._execution.secrecy import refuse_secrets, refuse_unreadable
from goalward._execution.snapshot import Run
from goalward._journal.events import Event, root_of
from goalward._journal.payloads import RunStarted
from goalward._stores.protocol import Selection, Summary, summary_of

# How long an engine's lists may lag behind what this process has seen for itself.
_LAG_SECONDS = 3
# Even for a lively run, a follower asks no more often than if it had been quiet for this long.
_LIVELY = 1


class EngineClient(Runner):
    """A runner that drives nothing. It checks each change, and the keeper settles any race."""

    has_workers = True

    def __init__(self, host: Host, engine: Engine) -> None:
        self._host, self.engine = host, engine
        self.mirrors = Mirrors(host, engine)
        self._is_closed = host.does_the_work = False

    async def start(self, id: str | None, agent: BoundAgent, opening: RunStarted) -> Run[Any]:
        refuse_secrets(self._host.secrets, id, "The id")
        refuse_unreadable(opening, "What the run is given")
        if (
            agent.token
            and agent.instance is not declaration_of(agent.source)
            and not self._host.does_the_work
        ):
            raise DefinitionError(
                f"Workers can't reach this instance of {opening['agent']}, and would use their "
                "own. Pass its class or name, and take what is the caller's as Provided."
            )
        refuse_oversize(opening, self.engine.largest_event, "The input")
        mirror = self.mirrors.of(id or secrets.token_hex(8))
        mirror.offer(opening, agent, copy_context())
        opening = opening | {"models": []}  # Those of this process are never used.
        first = Change(change=(mirror.root, "run_started", opening), after=0)
        await self.engine.start(mirror.root, to_json(first))
        try:
            await mirror.refresh()
        except NotFound:
            raise
        except GoalwardError as error:  # Without its id, a caller could only start it twice.
            raise GoalwardError(f"The run {mirror.root} has been started. {error}") from error
        changes.starting(mirror.root, opening, tree := mirror.tree, is_driven=True)
        return tree.snapshot(mirror.root)

    async def supply(self, id: str, agent: BoundAgent) -> None:
        tree = (await self._fresh(id)).tree
        tree.agents.offer(tree.state.top, agent)

    async def wait(self, id: str) -> Run[Any]:
        mirror, began = await self._fresh(id), monotonic()
        while not mirror.is_settled:
            await self._look_again(mirror, began)
        return mirror.tree.snapshot(id)

    async def get(self, id: str) -> Run[Any]:
        return (await self._fresh(id)).tree.snapshot(id)

    async def summaries(self, wanted: Selection) -> list[Summary]:
        seen = {m.root: summary_of(m.journal.state) for m in self.mirrors.seen_within(_LAG_SECONDS)}
        end = None if wanted.limit is None else wanted.offset + wanted.limit
        reach = wanted._replace(offset=0, limit=None if end is None else end + len(seen))
        listed = {run.id: run for run in await self._listed(reach)}
        for root, own in seen.items():
            if root not in listed or listed[root].updated_at <= own.updated_at:
                listed[root] = own
        found = sorted(filter(wanted.admits, listed.values()), key=lambda run: run.updated_at)
        return found[::-1][wanted.offset : end]

    async def deadlines(self, until: datetime) -> list[tuple[datetime, str]]:
        """The engine has its own timers. Only a test's clock needs this, which reads each run."""
        found = []
        for status in (Status.WAITING, Status.RUNNING):
            for run in await self.summaries(Selection(status)):
                due = (await self._fresh(run.id)).journal.state.due
                found += [(due, run.id)] if due and due <= until else []
        return sorted(found)

    def working(self, platform: Any) -> AbstractAsyncContextManager[None]:
        own = getattr(self.engine, "working", None)
        return own(platform) if own else nullcontext()

    async def events(self, id: str, after: int) -> AsyncIterator[Event]:
        (mirror := await self._fresh(id)).tree.snapshot(id)
        async for event in events_within(self._follow(mirror), id, after):
            yield event

    async def _remove(
        self, statuses: Sequence[Status], before: datetime, but: Set[str]
    ) -> list[str]:
        runs = [run for status in statuses for run in await self.summaries(Selection(status))]
        pruned = []
        for listed in (run for run in runs if run.updated_at <= before and run.id not in but):
            # One that could be resumed may have been, since it was listed.
            if listed.status is Status.COMPLETED or await self._is_still(listed, before):
                await self.engine.delete(listed.id)
                self.mirrors.forget(listed.id)
                pruned.append(listed.id)
        return pruned

    async def close(self) -> None:
        self._is_closed = True
        await self.engine.close()

    async def _listed(self, wanted: Selection) -> list[Summary]:
        """A run whose caller the engine doesn't know has to be read."""
        found = await self.engine.summaries(wanted)
        if wanted.caller_key is None or all(run.caller_key for run in found):
            return found
        known = []
        for run in await self.engine.summaries(wanted._replace(limit=None)):
            with suppress(NotFound):
                known.append(run if run.caller_key else await self._summary(run.id))
        return known

    async def _is_still(self, listed: Summary, before: datetime) -> bool:
        try:
            now = await self._summary(listed.id)
        except NotFound:  # Lists lag behind another process's pruning.
            return False
        return now.status is listed.status and now.updated_at <= before

    async def _summary(self, id: str) -> Summary:
        return summary_of((await self._fresh(id)).journal.state)

    async def _fresh(self, id: str, what: str = "run") -> Mirror:
        mirror = self.mirrors.of(root_of(id))
        try:
            await mirror.refresh()
        except NotFound:
            self.mirrors.forget(mirror.root)
            raise NotFound(f"There is no {what} {id}.") from None
        return mirror

    async def _look_again(self, mirror: Mirror, since: float) -> None:
        await mirror.look_again(since)
        if self._is_closed:
            raise GoalwardError(f"The platform was closed while the run {mirror.root} was going.")

    async def _follow(self, mirror: Mirror) -> AsyncIterator[Event]:
        position, heard_at = 0, monotonic()
        while True:
            while position < mirror.journal.state.seq:
                position, heard_at = position + 1, monotonic()
                yield mirror.journal.events[position - 1]
            if mirror.is_settled:
                return
            await self._look_again(mirror, heard_at - _LIVELY)

    async def _change(self, id: str, change: changes.Change, what: str = "run") -> None:
        while True:
            tree = (mirror := await self._fresh(id, what)).tree
            if (write := change(tree, not tree.state.top.stop)) is None:
                return
            payload = write.payload
            if payload[0] == "run_resumed":
                payload[1]["models"] = []
            refuse_unreadable(payload[1], "What the run is given")
            refuse_oversize(write, self.engine.largest_event, "What the run is given")
            try:
                await mirror.change(Change(change=write.as_row(), after=tree.state.seq))
            except Refused:
                continue
            return
