"""The contract of a planner."""

import asyncio
import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isclose
from typing import Any, cast

from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import NoPlan
from goalward._declarations.vocabulary import Budget, Status, lifted
from goalward._execution.openings import faults_of_setup
from goalward._execution.snapshot import Run
from goalward._platform.platform import Platform
from goalward._registry.registry import Registry
from goalward._registry.settings import Settings
from goalward.planning import Plan
from goalward.testing._contract import Clause, Contract
from goalward.testing._follower import Follower
from goalward.testing._scripted import ScriptedModel
from goalward.testing._trials import CHAIN, FORK, NO_GOAL, NO_ROUTE, TRIALS, Order, Parcel, Trial

_SHAPE = Clause(
    "It fits the Planner protocol.",
    "Give it `needs_goals`, a bool, and `async def decide(situation)`. Any `plan` is async too.",
)
_ACCEPTS = Clause(
    "Any `check` that it has accepts one of the suite's agents, and never raises.",
    "Have it give a sentence for each fault, and give the planner no steps' names here.",
)
_LEGAL = Clause(
    "It makes only legal decisions, and never raises.",
    "Start only what is in situation.runnable, Wait only while a step is running, keep the memo "
    "to JSON, and expect steps that fail or return None.",
)
_ENDS = Clause("Every run ends.", "Return from `decide` at once; it is asked after every step.")
_ARRIVES = Clause(
    "It completes a run in which nothing goes wrong.",
    "Wait while a step is running, and stop only at a goal or when no step is runnable.",
)
_HONEST = Clause(
    "It never reports success short of its goal.",
    "Give Finish a result only once situation.reached has a goal. Otherwise GiveUp.",
)
_REASONS = Clause("It says why it starts a step.", "Give every Start a reason=.")
_STATELESS = Clause(
    "It keeps no state but its memo.",
    "One instance serves every run. Put what it must remember in memo=, and read situation.memo.",
)
_PLANS = Clause(
    "Its plan can be followed to a goal, at the cost that it states.",
    "List each step after those that it needs, and raise NoPlan where there is no route.",
)


def check_planner(
    planner: object,
    *,
    plugins: Iterable[object] = (),
    models: Mapping[str, Any] | None = None,
    timeout: float = 30,
) -> None:
    """Assert that a planner, given by name or as an instance, keeps the planner contract.

    It is tried on small agents whose steps fail, return `None`, repeat and run side by side, less
    any that its own `check` refuses. It gets only the `models` given here, never those of the
    settings. `timeout` is for each run.
    """
    __tracebackhide__ = True
    settings = Settings()
    name = getattr(planner, "__name__", type(planner).__name__)
    if isinstance(planner, str):
        name, planner = planner, Registry(settings, plugins).find("planner", planner.lower())()
    elif isinstance(planner, type):
        planner = planner()
    roles = {role: ScriptedModel() for role in settings._core.models} | dict(models or {})
    with Contract(f"The planner {name}", timeout, _ENDS) as contract:
        for fault in (faults := _faults_of_shape(planner)):
            contract.breach(_SHAPE, fault)
        if not faults:
            _Examination(contract, planner, roles).conduct()


def _faults_of_shape(planner: object) -> list[str]:
    methods = ["decide", *["plan"] * (getattr(planner, "plan", None) is not None)]
    faults = [
        f"{name} is not an async method"
        for name in methods
        if not inspect.iscoroutinefunction(getattr(planner, name, None))
    ]
    if not isinstance(getattr(planner, "needs_goals", None), bool):
        faults.append("needs_goals is not True or False")
    return faults


@dataclass
class _Examination:
    contract: Contract
    planner: Any
    models: Mapping[str, Any]

    def conduct(self) -> None:
        trials = [*TRIALS, *[NO_GOAL] * (not self.planner.needs_goals)]
        trials = [trial for trial in trials if self._is_accepted(trial)]
        plain = [trial for trial in trials if trial.is_plain and trial is not NO_GOAL]
        if not plain:
            self.contract.breach(_ACCEPTS, "its check finds fault with every plain agent")
            return
        # This comes first, while the planner can have no state left from another run.
        self._check_sharing(plain[0])
        for trial in trials:
            [run] = self._runs(self.planner, trial)
            self._judge(trial, run)
        if getattr(self.planner, "plan", None):
            for trial in filter(trials.__contains__, (CHAIN, FORK, NO_ROUTE)):
                if fault := self._fault_of_plan(trial):
                    self.contract.breach(_PLANS, f"{trial.case}: {fault}")

    def _is_accepted(self, trial: Trial) -> bool:
        """An agent that the planner's own `check` refuses is never run under it."""
        try:
            blueprint = blueprint_of(trial.agent, self.planner)
            return not faults_of_setup(self.planner, blueprint, blueprint.goals)
        except Exception as error:
            self.contract.breach(_ACCEPTS, f"{trial.case}: {type(error).__name__}: {error}")
            return False

    def _judge(self, trial: Trial, run: Run[Any]) -> None:
        def breach(clause: Clause, what: str) -> None:
            self.contract.breach(clause, f"{trial.case}: {what}")

        is_complete = run.status is Status.COMPLETED
        if fault := _planners_fault(run):
            breach(_LEGAL, fault)
        elif is_complete and trial is not NO_GOAL and not _has_reached_a_goal(run):
            breach(_HONEST, _outcome(run))
        elif trial.is_plain and not (is_complete and run.actions):
            breach(_ARRIVES, _outcome(run))
        for data in (event.data for event in run.events if event.kind == "decided"):
            if data.get("steps") and not data["reason"].strip():
                self.contract.breach(_REASONS, f"no reason for {', '.join(data['steps'])}")

    def _check_sharing(self, plain: Trial) -> None:
        [alone] = self._runs(self.planner, plain)
        if alone.status is not Status.COMPLETED or not _has_reached_a_goal(alone):
            return  # Another clause says what is wrong.
        [again] = self._runs(self.planner, plain)
        if again.status is not Status.COMPLETED:
            self.contract.breach(_STATELESS, f"a second run of one agent: {_outcome(again)}")
        trials = [plain._replace(case="runs side by side", item=item) for item in "abcd"]
        for trial, run in zip(trials, self._runs(self.planner, *trials), strict=True):
            if run.status is not Status.COMPLETED or not _has_reached_a_goal(run):
                self.contract.breach(_STATELESS, f"{trial.case}: {_outcome(run)}")
            elif run.get(Parcel) != Parcel(trial.item) or (
                isinstance(run.result, Parcel) and run.result != Parcel(trial.item)
            ):
                self.contract.breach(_STATELESS, f"{trial.case}: one got another's values")

    def _fault_of_plan(self, trial: Trial) -> str | None:
        plan = self.contract.wait(self._plan(trial), f"the plan for {trial.case}")
        if isinstance(plan, Exception):
            is_right = isinstance(plan, NoPlan) and not trial.is_plain
            return None if is_right else f"plan raised {type(plan).__name__}: {plan}"
        if len(plan.after) != len(plan.actions) or any(
            not 0 <= earlier < at for at, waits in enumerate(plan.after) for earlier in waits
        ):
            return f"`after` doesn't list earlier positions for each step of {plan}"
        for order in (plan.actions, _latest_first(plan)):
            [run] = self._runs(Follower(order), trial)
            if run.status is not Status.COMPLETED:
                return f"{' → '.join(order) or 'doing nothing'} doesn't reach a goal"
        steps = blueprint_of(trial.agent).steps
        cost = sum(cast("float", steps[name].cost) for name in plan.actions)
        return None if isclose(cost, plan.cost) else f"{plan} really costs {cost:g}"

    async def _plan(self, trial: Trial) -> Plan | Exception:
        async with self._platform(trial) as platform:
            try:
                return await platform.plan(trial.agent, Order(trial.item), planner=self.planner)
            except Exception as error:
                return error

    def _runs(self, planner: object, *trials: Trial) -> list[Run[Any]]:
        async def side_by_side() -> list[Run[Any]]:
            async with self._platform(trials[0]) as platform:
                return await asyncio.gather(
                    *(
                        platform.run(
                            t.agent, Order(t.item), planner=planner, budget=lifted(Budget())
                        )
                        for t in trials
                    )
                )

        return self.contract.wait(side_by_side(), trials[0].case)

    def _platform(self, trial: Trial) -> Platform:
        return Platform(models=self.models, concurrency=trial.concurrency, store="")


def _latest_first(plan: Plan) -> list[str]:
    """Another order that `after` allows, which shows up a step that waits for too little."""
    order: list[int] = []
    while left := set(range(len(plan.actions))).difference(order):
        order.append(max(at for at in left if left.isdisjoint(plan.after[at])))
    return [plan.actions[at] for at in order]


def _planners_fault(run: Run[Any]) -> str | None:
    for error in (event.data["error"] for event in run.events if event.kind == "planner_failed"):
        return (
            f"{error['message']} ({error['where']})" if "where" in error else str(error["message"])
        )
    return None


def _has_reached_a_goal(run: Run[Any]) -> bool:
    goals = run.events[0].data["goals"]
    ended = (event.data for event in run.events if event.kind == "step_finished")
    return any(data["step"] in goals and not data.get("empty") for data in ended)


def _outcome(run: Run[Any]) -> str:
    return _planners_fault(run) or f"{run.status} after {', '.join(run.actions) or 'no step'}"
