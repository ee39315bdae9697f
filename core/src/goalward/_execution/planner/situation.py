"""The `Situation` that a planner is shown: a lazy view of a run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from goalward._ai.client import REQUESTS_A_TURN
from goalward._declarations.codec import copy_json
from goalward._declarations.errors import DefinitionError, NotFound, suggest
from goalward._declarations.interfaces import Ai
from goalward._declarations.options import Claim, Options
from goalward._declarations.outline import Outline, outline_of
from goalward._declarations.type_names import flag_key, is_flag_key
from goalward._execution.arguments import newest
from goalward._execution.context import model_client
from goalward._execution.host import BoundAgent
from goalward._execution.planner.census import Census, census_of
from goalward._execution.planner.decisions import handed_values
from goalward._execution.planner.history import History, Returns, entries
from goalward._execution.planner.problems import problem_of
from goalward._execution.planner.step_views import view_of
from goalward._execution.scope import Scope
from goalward._kernel.board import ids_in
from goalward._kernel.commitments import reached_goal
from goalward._kernel.foresight import is_harmless, plan_in_force
from goalward._kernel.obstacles import inputs_or_obstacle
from goalward._kernel.preconditions import (
    bind,
    holds,
    is_left_out,
    runs_left,
    seeing,
    supposing,
    verdict,
)
from goalward._kernel.scheduling import must_wait
from goalward._kernel.state import RunState
from goalward.planning import Entry, Outcome, Plan, Problem, Situation, Step

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


class RunSituation(Situation):
    """Each member is worked out when it is read, so a planner pays only for what it uses."""

    def __init__(self, scope: Scope, run: RunState, agent: BoundAgent) -> None:
        self._scope, self._run, self._agent = scope, run, agent
        self._setup, self._is_whole = agent.setup, run is scope.run
        self._blueprint = agent.setup.blueprint

    @property
    def outline(self) -> Outline:
        return outline_of(self._blueprint, self._run.target.steps)

    @property
    def steps(self) -> Sequence[Step]:
        return self._views(self._blueprint.steps)

    @property
    def runnable(self) -> Sequence[Step]:
        run, setup = self._run, self._setup
        queued = dict.fromkeys(request.step for request in run.queue)
        busy = {*queued, *run.by_step}
        return [
            view_of(run, self._agent, step)
            for step in self._census.fed
            if step.name not in busy
            and not (busy and must_wait(run, setup, step, ahead=queued))
            and not isinstance(inputs_or_obstacle(run, setup, step), str)
        ]

    @property
    def supplied(self) -> Sequence[Step]:
        run = self._run
        ready = (s for s in self._census.fed if bind(s.call.needs, run.board) is not None)
        return [view_of(run, self._agent, step) for step in ready if runs_left(run, step)]

    @property
    def running(self) -> Sequence[Step]:
        run = self._run
        if not run.attempts and not run.queue:
            return []
        return self._views([*(a.step for a in run.attempts.values()), *(r.step for r in run.queue)])

    @property
    def left_out(self) -> Sequence[Step]:
        run, setup = self._run, self._setup
        suspects = self._census.set_back({*setup.unavailable})
        return self._views(name for name in suspects if is_left_out(run, setup, name))

    @property
    def slots(self) -> int:
        free = self._setup.concurrency - len(self._run.working) - len(self._run.queue)
        return max(0, free)

    @property
    def goals(self) -> Sequence[Step]:
        return self._views(self._run.target.steps)

    @property
    def reached(self) -> Sequence[Step]:
        run, blueprint = self._run, self._blueprint
        return self._views(goal for goal in run.target.steps if reached_goal(run, blueprint, goal))

    @property
    def history(self) -> Sequence[Outcome]:
        return History(self._run, self._blueprint.types, self._run.history)

    @property
    def returns(self) -> Mapping[str, Sequence[Outcome]]:
        return Returns(self._census.returns, self._run, self._blueprint.types)

    @property
    def undone(self) -> int:
        return self._census.undone

    @property
    def given(self) -> Sequence[Entry]:
        board = self._run.board
        fresh = (value for value in self._census.given if value.id not in board.retired)
        return entries(v for v in fresh if self._is_whole or v in board.fresh.get(v.keys[0], ()))

    @property
    def blackboard(self) -> Sequence[Entry]:
        board = self._run.board
        return entries(board.matching(tuple(key for key in board.fresh if not is_flag_key(key))))

    @property
    def memo(self) -> Any:
        return copy_json(self._run.memo)

    @property
    def plan(self) -> Plan | None:
        run = self._run
        return plan_in_force(run, self._blueprint) if run.unchecked else run.plan

    @property
    def followed(self) -> list[str]:
        return [*self._run.followed]

    @property
    def ai(self) -> Ai:
        return model_client(self._scope, Options(), {})

    def ai_for(
        self, model: "str | BaseChatModel" = "default", *, requests: int = REQUESTS_A_TURN
    ) -> Ai:
        if not (isinstance(model, str) or hasattr(model, "ainvoke")):
            kind = type(model).__name__
            raise DefinitionError(
                f'A model is a role, a "provider:name" or a chat model, not a {kind}.'
            )
        if not isinstance(requests, int) or requests < 1:
            raise DefinitionError(f"`requests` is a whole number from 1 up, not {requests!r}.")
        return model_client(self._scope, Options(), {}, model, requests)

    def get(self, key: Any) -> Any:
        return newest(self._run.board, key, self._blueprint.types)

    def holds(self, condition: str) -> bool:
        return holds(self._run, self._blueprint, self._claim(condition))

    def error_of(self, condition: str) -> str | None:
        found = verdict(self._run, self._blueprint, self._claim(condition).name)
        return found["error"]["message"] if found and "error" in found else None

    def seeing(self, entries: Iterable[Entry]) -> Situation:
        run = seeing(self._run, frozenset(entry.id for entry in entries))
        return RunSituation(self._scope, run, self._agent)

    def obstacle(
        self, step: str | Step, inputs: Iterable[object] = (), *, again: bool = False
    ) -> str | None:
        action = self._blueprint.steps[self._name_of(step)]
        handed = handed_values(inputs, self._run, self._agent)
        found = inputs_or_obstacle(self._run, self._setup, action, handed, again=again)
        return str(found) if isinstance(found, str) else None

    def inputs_for(self, step: str | Step, inputs: Iterable[object] = ()) -> Sequence[Entry] | None:
        action, board = self._blueprint.steps[self._name_of(step)], self._run.board
        handed = {value.id: value for value in handed_values(inputs, self._run, self._agent)}
        if (bound := bind(action.call.needs, board, [*handed.values()])) is None:
            return None
        return entries(handed.get(id) or board.values[id] for id in ids_in(bound))

    def would_wait(self, step: str | Step, behind: Iterable[str | Step]) -> bool:
        run = supposing(self._run, self._blueprint, map(self._name_of, behind))
        action = self._blueprint.steps[self._name_of(step)]
        return must_wait(run, self._setup, action, ahead={r.step for r in run.queue})

    def is_harmless(self, step: str | Step) -> bool:
        return is_harmless(self._blueprint, self._blueprint.steps[self._name_of(step)])

    def problem(
        self,
        goal: str | Step | None = None,
        after: str | Step | Iterable[str | Step] = (),
        *,
        declared: bool = False,
    ) -> Problem:
        run, target = self._run, self._run.target
        if goal is not None:
            name = self._name_of(goal)
            target = (
                target._replace(steps=(name,)) if name in target.steps else type(target)((name,))
            )
        supposed = tuple(map(self._name_of, [after] if isinstance(after, str | Step) else after))
        return problem_of(run, self._agent, target, supposed, None if declared else run.costs)

    @property
    def _census(self) -> Census:
        return census_of(self._run, self._blueprint)

    def _claim(self, condition: str) -> Claim:
        claim, blueprint = Claim.parse(condition), self._blueprint
        if (
            claim.name not in blueprint.conditions
            and flag_key(claim.name) not in blueprint.producers
        ):
            raise NotFound(
                f"{blueprint.name} has no condition or flag named {claim.name}. "
                + suggest(claim.name, blueprint.conditions)
            )
        return claim

    def _name_of(self, step: str | Step) -> str:
        name, steps = step if isinstance(step, str) else step.name, self._blueprint.steps
        if name not in steps:
            raise NotFound(
                f"{self._blueprint.name} has no step named {name}. {suggest(name, steps)}"
            )
        return name

    def _views(self, names: Iterable[str]) -> list[Step]:
        steps = self._blueprint.steps
        known = [name for name in names if name in steps]
        views = {
            name: view_of(self._run, self._agent, steps[name]) for name in dict.fromkeys(known)
        }
        return [views[name] for name in known]
