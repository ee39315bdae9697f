"""The one object through which a program runs agents."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from typing import Any, Self, TypeVar, overload
from weakref import ref

from typing_extensions import TypeForm

from goalward._analysis.checking import check_agent
from goalward._analysis.exports import Export, exports_of
from goalward._analysis.inspection import Finding
from goalward._analysis.measuring.stats import StepStats, Tally
from goalward._analysis.measuring.tuning import Tuning, tuning_of
from goalward._analysis.reasons import Reasons
from goalward._analysis.rehearsal import rehearse
from goalward._analysis.subplans import with_subplans
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError, GoalwardError, NotFound
from goalward._declarations.inputs import run_inputs
from goalward._declarations.times import SystemClock, TellsTime
from goalward._declarations.vocabulary import Budget, Status
from goalward._engine.runner import Runner
from goalward._execution.host import BoundAgent, Host
from goalward._execution.loggers import logger
from goalward._execution.openings import opening
from goalward._execution.questions import DECLINE
from goalward._execution.secrecy import refuse_secrets, refuse_unreadable
from goalward._execution.snapshot import Question, Run
from goalward._journal.events import Event, root_of
from goalward._journal.payloads import RunStarted
from goalward._platform.addressing import addressed
from goalward._platform.arguments import (
    ANYONE,
    budget_data,
    caller_data,
    check_page,
    checked_budget,
    checked_id,
    checked_key,
)
from goalward._platform.engines import open_runner
from goalward._platform.measuring import LEAST_RUNS, RUNS_READ, checked_unit, stats_in, tallies
from goalward._registry.loading import Plugin
from goalward._registry.middleware import checked_middleware
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward._stores.protocol import Selection, Summary, Unreadable, caller_key
from goalward._tools.groups import ToolGroup
from goalward.planning import Plan

_T = TypeVar("_T")


class Platform:
    """Runs agents. Use it in `async with`; closing it leaves unfinished runs resumable.

    `agents` are those that it serves and, with any that it has run itself, can resume. `models`
    maps roles to `"provider:name"` or to chat models. `provides` maps the type of each service
    to a function of a run's caller that makes one. `plugins` adds plugin objects to those
    installed. Unset options come from `settings`, `GOALWARD_*` variables and `goalward.toml`.
    `middleware` wraps every call of a model or a tool, the first outermost. `clock` is for tests.
    """

    def __init__(
        self,
        *,
        agents: Iterable[object] = (),
        models: Mapping[str, Any] | None = None,
        tool_groups: Iterable[ToolGroup] = (),
        provides: Mapping[Any, Callable[[Any], Any]] | None = None,
        plugins: Iterable[object] = (),
        middleware: Iterable[object] = (),
        store: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        concurrency: int | None = None,
        clock: TellsTime | None = None,
    ) -> None:
        if not isinstance(models, Mapping | None):
            raise GoalwardError(
                f'models maps roles to models: models={{"default": {models!r:.60}}}.'
            )
        given = {"concurrency": concurrency, "store": store and os.fspath(store)}
        read = Settings(settings, _overrides=given)
        registry = Registry(read, plugins)
        clock = clock or SystemClock()
        self._host = Host(read, registry, agents, models or {}, tool_groups, provides or {}, clock)
        # It is held weakly, so that a platform is freed as soon as it is dropped.
        self._host.providers = {Platform: partial(_Lent, ref(self)), **self._host.providers}
        if follow := getattr(clock, "_follow", None):
            follow(self)
        self._host.own_middleware = checked_middleware(middleware)
        self._open_runner: Runner | None = None
        self._is_closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stop the work in this process, and close the store and the tool groups."""
        self._is_closed = True
        try:
            if self._open_runner:
                await self._open_runner.close()
        finally:
            for name, error in (await self._host.groups.close()).items():
                logger(group=name).error(
                    "tool group didn't close", error=self._host.redact(repr(error))
                )

    @property
    def plugins(self) -> list[Plugin]:
        """Every plugin, whether it loaded, failed or is disabled."""
        return self._host.registry.plugins

    @property
    def planners(self) -> list[str]:
        """The names of the installed planners."""
        return self._host.registry.names("planner")

    @property
    def agents(self) -> list[str]:
        """The names of the agents that it serves."""
        return list(self._host.served)

    @property
    def goals(self) -> list[str]:
        """Every goal of the agents that it serves, as `"Agent.goal"`."""
        served = map(blueprint_of, self._host.served.values())
        return [f"{agent.name}.{goal}" for agent in served for goal in agent.goals.steps]

    @property
    def exports(self) -> list[Export]:
        """Those of its goals that have `export`. Two under one name are a `DefinitionError`."""
        return exports_of(self._host.served.values())

    @overload
    async def run(
        self,
        agent: object,
        *inputs: object,
        goal: str | None = None,
        planner: object = None,
        budget: Budget | None = None,
        caller: Any = None,
        id: str | None = None,
    ) -> Run[Any]: ...

    @overload
    async def run(
        self,
        agent: object,
        *inputs: object,
        goal: TypeForm[_T],
        planner: object = None,
        budget: Budget | None = None,
        caller: Any = None,
        id: str | None = None,
    ) -> Run[_T]: ...

    async def run(self, agent: object, *inputs: object, **options: Any) -> Run[Any]:
        """Run an agent until it can go no further. The same request and `id` give the same run."""
        return await self.wait((await self.start(agent, *inputs, **options)).id)

    async def start(
        self,
        agent: object,
        *inputs: object,
        goal: Any = None,
        planner: object = None,
        budget: Budget | None = None,
        caller: Any = None,
        id: str | None = None,
    ) -> Run[Any]:
        """Set a run going, and return once it is recorded."""
        bound, data = self._opening(agent, inputs, goal, planner)
        runner = self._runner
        if bound.unprovided and self._host.does_the_work:
            raise DefinitionError("\n".join(bound.unprovided))
        data |= {
            "budget": budget_data(budget, self._host.settings._core.budget),
            "caller": caller_data(caller),
            "models": self._host.models.roles,
        }
        if bound.token:
            data["instance"] = bound.token
        if caller is not None:
            refuse_unreadable(data["caller"], "The caller")
        refuse_secrets(bound.secrets, data, "An input")
        if self._host.carrying:
            data = self._host.carrying.with_carried(data)
        return await runner.start(None if id is None else checked_id(id), bound, data)

    async def wait(self, id: str) -> Run[Any]:
        """A run, once it can go no further."""
        return await self._runner.wait(id)

    def events(self, id: str, after: int = 0) -> AsyncIterator[Event]:
        """The events of a run and its descendants, past and live, until it can go no further."""
        return self._runner.events(id, after)

    async def answer(
        self, question_id: str, value: Any, *, by: str | None = None, wait: bool = True
    ) -> Run[Any]:
        """Answer a question, and return the root run. `False` declines, unless a bool is asked."""
        await self._runner.answer(question_id, value, by)
        return await (self.wait if wait else self.get)(root_of(question_id))

    async def decline(
        self, question_id: str, *, by: str | None = None, wait: bool = True
    ) -> Run[Any]:
        """Decline any question, and return the root run."""
        return await self.answer(question_id, DECLINE, by=by, wait=wait)

    async def resume(
        self,
        id: str,
        *inputs: object,
        budget: Budget | None = None,
        agent: object = None,
        wait: bool = True,
    ) -> Run[Any]:
        """Go on with a run that is stuck, failed or over budget, or whose process died.

        `agent` takes the place of an instance that the run was started with, and that has gone.
        """
        limits = (
            None if budget is None else checked_budget(budget, self._host.settings._core.budget)
        )
        if agent is not None:
            state = (await self.get(root_of(id)))._state
            await self._runner.supply(state.id, self._host.bind_again(state, agent))
        await self._runner.resume(id, inputs, limits)
        return await (self.wait if wait else self.get)(id)

    async def correct(self, id: str, *inputs: object, wait: bool = True) -> Run[Any]:
        """Resume a run with what a person has added or put right, and have it planned afresh.

        Plain steps that the inputs outdate run again too. The open forms of read-only steps
        close, so that the run asks only for what it still needs.
        """
        await self._runner.correct(id, inputs)
        return await (self.wait if wait else self.get)(id)

    async def cancel(self, id: str) -> Run[Any]:
        """End a run and its descendants, and undo their steps. One that has ended stays so."""
        return await self._runner.cancel(id, self._host.settings._core.cancel_grace)

    async def signal(
        self, id: str, value: object, *, key: str | None = None, wait: bool = True
    ) -> Run[Any]:
        """Give a value to a step of a run, or of its descendants, that waits for its type.

        One that comes early is kept. One whose `key` has been used is ignored. Returns the root.
        """
        await self._runner.signal(id, value, None if key is None else checked_key(key))
        return await (self.wait if wait else self.get)(root_of(id))

    def working(self, *, remote: bool = True) -> AbstractAsyncContextManager[None]:
        """For an `async with` block, fire timers and take up the runs whose process has died.

        On a store whose runs are done by workers, this is one, unless `remote` is false.
        """
        runner = self._runner
        return nullcontext() if runner.has_workers and not remote else runner.working(self)

    async def get(self, id: str) -> Run[Any]:
        """A run as it stands."""
        return await self._runner.get(id)

    async def runs(
        self, status: Status | str | None = None, *, caller: Any = ANYONE, limit: int | None = None
    ) -> list[Run[Any]]:
        """The root runs, newest first. One whose journal is damaged is logged, and left out."""
        listed = await self.summaries(status, caller=caller, limit=limit)
        return [run async for run in self._each(listed)]

    async def summaries(
        self,
        status: Status | str | None = None,
        *,
        agent: str | None = None,
        caller: Any = ANYONE,
        prefix: str = "",
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Summary]:
        """A page of the root runs, newest first. It is quick, as it reads no journal."""
        check_page(offset, limit)
        wanted = Status(status.upper()) if status else None
        key = None if caller is ANYONE else caller_key(caller_data(caller))
        return await self._runner.summaries(Selection(wanted, agent, prefix, offset, limit, key))

    async def questions(
        self, *, caller: Any = ANYONE, approver: Any = ANYONE, limit: int | None = None
    ) -> list[Question]:
        """The open questions, those of the newest runs first."""
        check_page(0, limit)
        key = None if caller is ANYONE else caller_key(caller_data(caller))
        found: dict[str, Question] = {}
        for status in (Status.RUNNING, Status.WAITING):
            wanted = Selection(status, limit=limit, caller_key=key, is_asking=True)
            while limit is None or len(found) < limit:
                listed, now = await self._runner.summaries(wanted), self._host.now()
                async for run in self._each(listed):
                    still_open = (
                        q for q in run.questions if not q.expires_at or q.expires_at > now
                    )
                    found |= {q.id: q for q in still_open if approver in (ANYONE, q.approver)}
                if wanted.limit is None or len(listed) < wanted.limit:
                    break
                wanted = wanted._replace(offset=wanted.offset + len(listed), limit=2 * len(listed))
        return list(found.values())[:limit]

    async def plan(
        self, agent: object, *inputs: object, goal: Any = None, planner: object = None
    ) -> Plan:
        """The plan that a run would start on. It evaluates conditions, but runs no action."""
        bound, data = self._opening(agent, inputs, goal, planner)
        return await with_subplans(self._host, bound, await rehearse(self._host, bound, data))

    async def _why(
        self, step: str, agent: object, *inputs: object, goal: Any, planner: object
    ) -> str:
        opened = self._opening(agent, inputs, goal, planner)
        return await Reasons(self._host, *opened).why(step, await rehearse(self._host, *opened))

    def check(
        self, agent: object, *inputs: object, goal: Any = None, planner: object = None
    ) -> list[Finding]:
        """What is wrong or odd about an agent and its subagents, and about any inputs for it."""
        agent, goal = addressed(self._host, agent, goal)
        return check_agent(self._host, agent, inputs, goal, planner)

    async def stats(self, agent: object, *, limit: int | None = RUNS_READ) -> dict[str, StepStats]:
        """What each step of an agent has done, within the newest `limit` root runs."""
        [tally] = await self._tallies([agent], limit)
        return stats_in(tally, self._host.costs_of(tally.blueprint))

    async def tune(
        self, agent: object, unit: str, *, min_runs: int = LEAST_RUNS, limit: int | None = RUNS_READ
    ) -> Tuning:
        """Measure an agent's costs in `"usd"` or `"seconds"`. It writes and changes nothing."""
        measure, bound = checked_unit(unit, min_runs), self._host.bind(agent)
        [tally] = await self._tallies([agent], limit)
        now = self._host.costs.get(bound.blueprint.name)
        return await tuning_of(self._host, bound, tally, measure, min_runs, now)

    async def _tallies(self, agents: Iterable[object], limit: int | None) -> list[Tally]:
        bound = [self._host.bind(agent) for agent in agents]
        return await tallies(self._each(await self.summaries(limit=limit)), bound)

    @property
    def _runner(self) -> Runner:
        if self._is_closed:
            raise GoalwardError("This platform is closed. Use it inside its `async with` block.")
        if self._open_runner is None:
            self._open_runner = open_runner(self._host)
        return self._open_runner

    async def _each(self, listed: list[Summary]) -> AsyncIterator[Run[Any]]:
        for summary in listed:
            try:
                yield await self.get(summary.id)
            except NotFound:  # It has been pruned or forgotten since it was listed.
                continue
            except Unreadable as error:
                logger(run=summary.id).error("run can't be read", error=str(error))

    def _opening(
        self, agent: object, inputs: Iterable[object], goal: Any, planner: object
    ) -> tuple[BoundAgent, RunStarted]:
        agent, goal = addressed(self._host, agent, goal)
        bound = self._host.bind(agent, planner, is_root=True)
        data = opening(bound, goal, run_inputs(bound.blueprint, inputs))
        if costs := self._host.costs_of(bound.blueprint):
            data["costs"] = costs
        return bound, data


class _Lent:
    """The service `Platform`: a context manager that gives a platform, and leaves it open."""

    def __init__(self, platform: "ref[Platform]", _caller: object) -> None:
        self._platform = platform()
        self._host = self._platform and self._platform._host

    def __enter__(self) -> Platform | None:
        return self._platform

    def __exit__(self, *_: object) -> None:
        pass
